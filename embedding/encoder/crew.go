package encoder

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/turnout-router/turnout/internal/kernels"
)

const (
	// maxCrew is the most threads on one batch: its steps last only microseconds.
	maxCrew = 4
	// patience is how long a thread spins before it gives up its core.
	patience = 100 * time.Microsecond
	// After a helper has held a step up, passes work alone for restFactor times as long.
	restFactor = 50
	maxRest    = time.Second
)

// A step does the part [lo, hi) of a pass's work. Parts that run at once have different members.
type step func(p *pass, member, lo, hi int)

// A crew lends idle threads to one step at a time. Waking a thread takes longer
// than a step, so helpers spin between steps and end when none comes. The pass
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

	// The step in hand, on a cache line of its own. Helpers read it only once they hold a part.
	unclaimed, unfinished atomic.Int32
	parked                atomic.Bool
	pass                  *pass
	step                  step
	size, parts           int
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
func (c *crew) room() int32 { return min(c.threads.Load()-c.busy.Load(), maxCrew-1) }

// share runs a step over [0, size), with help if there are idle threads.
func (c *crew) share(p *pass, s step, size int) {
	start, room := now(), c.room()
	if room < 1 || int64(start) < c.restUntil.Load() || !c.hired.TryLock() {
		s(p, 0, 0, size)
		return
	}
	defer c.hired.Unlock()
	for c.helpers.Load() < room {
		c.helpers.Add(1)
		go c.help()
	}
	c.pass, c.step, c.size, c.parts = p, s, size, int(room)+1
	c.unfinished.Store(room)
	c.unclaimed.Store(room)
	s(p, 0, 0, size/(int(room)+1))
	for c.takePart() {
	}
	if c.unfinished.Load() > 0 {
		c.await(start)
	}
}

// takePart does a part of the step in hand, if one is left.
func (c *crew) takePart() bool {
	left := c.unclaimed.Load()
	for left > 0 && !c.unclaimed.CompareAndSwap(left, left-1) {
		left = c.unclaimed.Load()
	}
	if left == 0 {
		return false
	}
	part := int(left)
	c.step(c.pass, part, c.size*part/c.parts, c.size*(part+1)/c.parts)
	if c.unfinished.Add(-1) == 0 && c.parked.Load() {
		select {
		case c.wake <- struct{}{}:
		default:
		}
	}
	return true
}

// await returns when the helpers have finished the step. One that is very late
// has lost its core to another process, and then helpers do more harm than good.
func (c *crew) await(start time.Duration) {
	since := now()
	if spin(patience+since-start, func() bool { return c.unfinished.Load() == 0 }) {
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
	yielded := now()
	for parts := 0; c.helpers.Load() <= c.room(); parts++ {
		if !spin(patience, c.takePart) {
			// A pass that stops as soon as a helper starts has lost its core, often to that helper.
			if parts < maxCrew && c.busy.Load() > 0 {
				c.restAfter(2 * patience)
			}
			return
		}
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
