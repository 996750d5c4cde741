package encoder

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/turnout-router/turnout/internal/kernels"
)

const (
	// maxCrew is the most threads on one batch.
	maxCrew = 8
	// minRows is the smallest part: with fewer rows, a thread only waits for the weights.
	minRows = 3
	// patience is how long a thread spins, beyond the length of its own part, before it gives up its core.
	patience = 100 * time.Microsecond
	// After time is lost to a thread that had no core, passes work alone for restFactor times as long.
	restFactor = 30
	maxRest    = time.Second
)

// A job can be done in parts. Parts that run at once have different members.
type job interface{ do(member, lo, hi int) }

// A crew lends idle threads to one job at a time. Waking a thread takes longer
// than a short job, so helpers spin between jobs and end when none comes. The caller
// does every part that no helper has claimed, and so never waits for one to arrive.
type crew struct {
	// busy counts the passes that are running.
	busy      atomic.Int32
	helpers   atomic.Int32
	threads   atomic.Int32
	restUntil atomic.Int64
	wake      chan struct{}
	_         [128]byte

	hired sync.Mutex
	_     [128]byte

	// The job in hand, on a cache line of its own. Helpers read it only once they hold a part.
	unclaimed, unfinished atomic.Int32
	parked                atomic.Bool
	job                   job
	rows, parts           int
	_                     [128]byte
}

// theCrew serves every encoder, as they share the machine's cores.
var theCrew = crew{wake: make(chan struct{}, 1)}

var epoch = time.Now()

func now() time.Duration { return time.Since(epoch) }

// enter counts a pass in.
func (c *crew) enter() {
	c.busy.Add(1)
	c.threads.Store(int32(min(runtime.GOMAXPROCS(0), runtime.NumCPU())))
}

func (c *crew) leave() { c.busy.Add(-1) }

// room returns the number of helpers that would take no core from a pass.
func (c *crew) room() int32 { return c.threads.Load() - c.busy.Load() }

// share does a job over [0, rows), with help if there are idle threads.
func (c *crew) share(j job, rows int) {
	start, wanted := now(), min(c.room(), int32(min(rows/minRows, maxCrew))-1)
	if wanted < 1 || int64(start) < c.restUntil.Load() || !c.hired.TryLock() {
		j.do(0, 0, rows)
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
	c.job.do(part, edge(part), edge(part+1))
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
	c.restUntil.Store(int64(now() + min(restFactor*lost, maxRest)))
}

func (c *crew) help() {
	defer c.helpers.Add(-1)
	var part int
	var worked time.Duration
	for yielded := now(); c.helpers.Load() <= c.room(); {
		if !spin(patience+worked, func() bool { part = c.claim(); return part > 0 }) {
			// A pass that brings no more work has lost its core, often to this helper.
			if c.busy.Load() > 0 {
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
			kernels.Pause()
		}
	}
	return done()
}
