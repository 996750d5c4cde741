package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// MaxCrew is the most threads on one job.
	MaxCrew = 8
	// patience is how long a thread spins, beyond the length of its own part, before it gives up its core.
	patience = 100 * time.Microsecond
	// After time is lost to a thread that had no core, callers work alone for restFactor times as long.
	restFactor = 30
	maxRest    = time.Second
	// Up to this much rest is paid for by time that passed with no loss, so a rare hiccup costs none.
	credit = 50 * time.Millisecond
	// Brief jobs wake a helper once they have followed each other for this long.
	steadyStream = 2 * patience
)

// A Job can be done in parts. Parts that run at once have different members, below MaxCrew.
type Job interface{ Do(member, lo, hi int) }

type jobFunc func(lo, hi int)

func (f jobFunc) Do(_, lo, hi int) { f(lo, hi) }

// Enter counts the caller's thread as busy until Leave. Between the two it may Share.
func Enter() { theCrew.enter() }

// Leave ends Enter.
func Leave() { theCrew.leave() }

// Share does a job over [0, n) with the help of idle threads, in parts of at least the given size.
// The cuts vary from call to call, so the result must not depend on them.
func Share(j Job, n, least int) { theCrew.share(j, n, least, true) }

// ShareBrief is Enter, Share and Leave for work that takes little longer than waking
// a thread. A lone request therefore wakes none, and a stream of them keeps one at hand.
func ShareBrief(n int, work func(lo, hi int)) {
	theCrew.enter()
	defer theCrew.leave()
	theCrew.share(jobFunc(work), n, 1, false)
}

// A crew lends idle threads to one job at a time. Waking a thread takes longer
// than a short job, so helpers spin between jobs and end when none comes. The caller
// does every part that no helper has claimed, and so never waits for one to arrive.
type crew struct {
	// busy counts the callers that have entered.
	busy      atomic.Int32
	helpers   atomic.Int32
	threads   atomic.Int32
	restUntil atomic.Int64
	// lastSeen is when a job last began or ended, and streamFrom when one last began after a lull.
	lastSeen, streamFrom atomic.Int64
	wake                 chan struct{}
	_                    [128]byte

	hired sync.Mutex
	_     [128]byte

	// The job in hand, on a cache line of its own. Helpers read it only once they hold a part.
	unclaimed, unfinished atomic.Int32
	parked                atomic.Bool
	job                   Job
	rows, parts           int
	_                     [128]byte
}

// theCrew serves every caller, as they share the machine's cores.
var theCrew = crew{wake: make(chan struct{}, 1)}

var epoch = time.Now()

func now() time.Duration { return time.Since(epoch) }

func (c *crew) enter() {
	c.busy.Add(1)
	c.threads.Store(int32(min(runtime.GOMAXPROCS(0), runtime.NumCPU())))
}

func (c *crew) leave() { c.busy.Add(-1) }

// room returns the number of helpers that would take no core from a caller.
func (c *crew) room() int32 { return c.threads.Load() - c.busy.Load() }

func (c *crew) share(j Job, rows, least int, worthWaking bool) {
	start, wanted := now(), min(c.room(), int32(min(rows/least, MaxCrew))-1)
	if start-time.Duration(c.lastSeen.Swap(int64(start))) > patience {
		c.streamFrom.Store(int64(start))
	}
	defer func() { c.lastSeen.Store(int64(now())) }()
	if !worthWaking && start-time.Duration(c.streamFrom.Load()) < steadyStream {
		wanted = min(wanted, c.helpers.Load())
	}
	if wanted < 1 || int64(start) < c.restUntil.Load() || !c.hired.TryLock() {
		j.Do(0, 0, rows)
		return
	}
	defer c.hired.Unlock()
	c.job, c.rows, c.parts = j, rows, int(wanted)+1
	c.unfinished.Store(wanted)
	c.unclaimed.Store(wanted)
	for c.helpers.Load() < wanted {
		c.helpers.Add(1)
		go c.help()
	}
	c.doPart(0)
	for part := c.claim(); part > 0; part = c.claim() {
		c.doPart(part)
		c.unfinished.Add(-1)
	}
	c.await(now() - start)
	c.job = nil // It may hold a whole model.
}

// claim returns the number of a part that is still to do, or 0.
func (c *crew) claim() int {
	for {
		if left := c.unclaimed.Load(); left == 0 || c.unclaimed.CompareAndSwap(left, left-1) {
			return int(left)
		}
	}
}

// doPart rounds up, so that the caller, which starts first, has the largest part.
func (c *crew) doPart(part int) {
	edge := func(i int) int { return (c.rows*i + c.parts - 1) / c.parts }
	c.job.Do(part, edge(part), edge(part+1))
}

// await returns when the helpers have finished the job. One that is very late
// has lost its core to another process, and then helpers do more harm than good.
func (c *crew) await(worked time.Duration) {
	since := now()
	if spin(patience+worked, func() bool { return c.unfinished.Load() == 0 }) {
		return
	}
	c.parked.Store(true)
	for c.unfinished.Load() > 0 {
		<-c.wake
	}
	c.parked.Store(false)
	c.restAfter(now() - since)
}

func (c *crew) restAfter(lost time.Duration) {
	from := min(max(time.Duration(c.restUntil.Load()), now()-credit), now())
	c.restUntil.Store(int64(from + min(restFactor*lost, maxRest)))
}

func (c *crew) help() {
	defer c.helpers.Add(-1)
	var part int
	var worked time.Duration
	for yielded := now(); c.helpers.Load() <= c.room(); {
		if !spin(patience+worked, func() bool { part = c.claim(); return part > 0 }) {
			// A caller that brings no more work has lost its core, often to this helper.
			if c.busy.Load() > 0 && now()-time.Duration(c.lastSeen.Load()) > patience {
				c.restAfter(patience + 2*worked)
			}
			return
		}
		start := now()
		c.doPart(part)
		if c.unfinished.Add(-1) == 0 && c.parked.Load() {
			select {
			case c.wake <- struct{}{}:
			default:
			}
		}
		worked = now() - start
		// Other goroutines must not wait long for this thread.
		if now()-yielded > time.Millisecond {
			runtime.Gosched()
			yielded = now()
		}
	}
}

// spin polls until done reports true or the time is up.
func spin(limit time.Duration, done func() bool) bool {
	for deadline := now() + limit; now() < deadline; {
		for range 32 {
			if done() {
				return true
			}
			pause()
		}
	}
	return done()
}
