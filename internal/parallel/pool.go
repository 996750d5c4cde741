package parallel

import (
	"runtime"
	"sync"
)

// A Pool holds large scratch values, at most one for each thread. A sync.Pool drops them
// whenever two collections pass between uses, and making them anew brings on the next two.
type Pool[T any] struct {
	mu   sync.Mutex
	idle []*T
}

// Get returns a value that was put back, or else a zero one.
func (p *Pool[T]) Get() *T {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.idle) - 1
	if last < 0 {
		return new(T)
	}
	value := p.idle[last]
	p.idle[last], p.idle = nil, p.idle[:last]
	return value
}

// Put keeps a value for a later Get, if there is room.
func (p *Pool[T]) Put(value *T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) < runtime.NumCPU() {
		p.idle = append(p.idle, value)
	}
}
