package server

import (
	"context"
	"runtime"
	"sync"

	"github.com/turnout-router/turnout/router"
)

// turnTexts is the most texts that one request routes before others get a turn.
const turnTexts = 128

// A coalescer joins the texts that arrive during one RouteAll into the next,
// which fills the encoder's batches. An idle one adds no wait. It also keeps
// the backlog where the server can count it: handlers that each routed their own
// text would hold every thread, and leave the rest unread in the sockets.
type coalescer struct {
	mu      sync.Mutex
	waiting []*job
	running bool
}

type job struct {
	router    *router.Router
	texts     []string
	decisions []router.Decision
	err       error
	done      sync.WaitGroup
}

// route takes no context, since a turn is brief and shared with other callers.
func (c *coalescer) route(r *router.Router, texts []string) ([]router.Decision, error) {
	j := &job{router: r, texts: texts}
	j.done.Add(1)
	c.mu.Lock()
	c.waiting = append(c.waiting, j)
	idle := !c.running
	c.running = true
	c.mu.Unlock()
	if idle {
		go c.drain()
	}
	j.done.Wait()
	return j.decisions, j.err
}

func (c *coalescer) drain() {
	for {
		// Handlers that are ready to run go first, to answer or to join this round.
		runtime.Gosched()
		jobs := c.take()
		if len(jobs) == 0 {
			return
		}
		var texts []string
		for _, j := range jobs {
			texts = append(texts, j.texts...)
		}
		decisions, err := jobs[0].router.RouteAll(context.Background(), texts)
		for _, j := range jobs {
			if j.err = err; err == nil {
				j.decisions, decisions = decisions[:len(j.texts)], decisions[len(j.texts):]
			}
			j.done.Done()
		}
	}
}

// take returns the oldest jobs that share a router. With none, the drain is over.
func (c *coalescer) take() []*job {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := 0
	for n < len(c.waiting) && c.waiting[n].router == c.waiting[0].router {
		n++
	}
	jobs := c.waiting[:n]
	c.waiting, c.running = append([]*job(nil), c.waiting[n:]...), n > 0
	return jobs
}
