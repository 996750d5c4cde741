package server

import (
	"sync/atomic"
	"time"
)

// DefaultQueue is the most requests that the local rungs hold at once, unless Options.Queue is set.
const DefaultQueue = 256

// These bound the server's memory and its patience. docs/limits.md states them for users.
const (
	maxBodyBytes   = 4 << 20
	maxHeaderBytes = 16 << 10
	maxBatch       = 1000
	maxConnections = 4096
	// maxQueuedTexts counts the texts of all the batches in the queue.
	maxQueuedTexts = 16 * maxBatch
	// maxLLMQueue is the most requests that wait for the LLM.
	maxLLMQueue = 64
	// maxHeldBytes counts the bodies in hand, past the first freeBodyBytes of
	// each, so that large bodies never crowd out ordinary requests.
	maxHeldBytes  = 8 * maxBodyBytes
	freeBodyBytes = 4 << 10

	// readTimeout is for a whole request, and writeTimeout for each write of its answer.
	readTimeout  = 10 * time.Second
	writeTimeout = 10 * time.Second
	// idleTimeout outlasts the minute of common load balancers, so that they are the ones to close.
	idleTimeout     = 75 * time.Second
	shutdownTimeout = 25 * time.Second
)

// A gate admits up to a limit and never waits. Unlike a semaphore, it tells how much it holds.
type gate struct {
	limit int64
	held  atomic.Int64
}

func (g *gate) enter(n int) bool {
	for {
		held := g.held.Load()
		if held+int64(n) > g.limit {
			return false
		}
		if g.held.CompareAndSwap(held, held+int64(n)) {
			return true
		}
	}
}

func (g *gate) leave(n int) { g.held.Add(-int64(n)) }
