// Package server answers routing requests over HTTP or MCP, with the decisions
// that the router itself gives. docs/serve.md describes both for callers.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/turnout-router/turnout/llm"
	"github.com/turnout-router/turnout/router"
)

// Options set a Server up. Only Load is required.
type Options struct {
	// Load returns the router, at the start and on every reload.
	Load func(context.Context) (*router.Router, error)
	// LLM is asked about what no local rung takes. Give it here and not to the
	// router, so that requests which wait for it have a queue of their own.
	LLM llm.Chat
	// Price turns the LLM's tokens into the spend that the metrics show.
	Price llm.Price
	// Queue is the most requests that the local rungs hold at once. The default is DefaultQueue.
	Queue int
	// Token is the bearer token that HTTP callers must send. Without one the server stays on loopback.
	Token string
	// Drain is how long HTTP is still served, though not ready, once the server is told to stop.
	Drain time.Duration
	// Log receives every valid request. Nothing else records their text.
	Log *RequestLog
	// Say receives lines for the operator, from any goroutine.
	Say func(format string, args ...any)
	// Version is shown to callers.
	Version string
}

// A Server decides requests by a router that can be replaced while it runs.
type Server struct {
	options Options
	metrics *metrics

	current   atomic.Pointer[loaded]
	reloading sync.Mutex
	stopping  atomic.Bool

	coalescer  coalescer
	logFailing atomic.Bool

	queue, llmQueue, batchTexts, bodyBytes, connections gate
	readTimeout, writeTimeout                           time.Duration
}

// New loads the router.
func New(ctx context.Context, options Options) (*Server, error) {
	options.Version = cmp.Or(options.Version, "unknown")
	if options.Say == nil {
		options.Say = func(string, ...any) {}
	}
	s := &Server{
		options:     options,
		queue:       gate{limit: int64(cmp.Or(options.Queue, DefaultQueue))},
		llmQueue:    gate{limit: maxLLMQueue},
		batchTexts:  gate{limit: maxQueuedTexts},
		bodyBytes:   gate{limit: maxHeldBytes},
		connections: gate{limit: maxConnections},
		readTimeout: readTimeout, writeTimeout: writeTimeout,
	}
	s.metrics = newMetrics(s)
	if err := s.load(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

var (
	errBusy    = errors.New("the queue is full: try again shortly")
	errLLMBusy = fmt.Errorf("this request needs the LLM, and %w", errBusy)
)

// decide answers every request by one model, even if another is loaded meanwhile.
func (s *Server) decide(ctx context.Context, requests []request) ([]router.Decision, error) {
	texts := make([]string, len(requests))
	for i, r := range requests {
		texts[i] = r.Text
	}
	model := s.current.Load()
	decisions, err := s.decideLocally(ctx, model.local, texts)
	if err == nil && model.withLLM != nil {
		err = s.askLLM(ctx, model.withLLM, decisions)
	}
	if err != nil {
		return nil, err
	}
	for i, r := range requests {
		decisions[i].ID = r.ID
	}
	s.metrics.count(decisions)
	s.record(decisions)
	return decisions, nil
}

func (s *Server) decideLocally(ctx context.Context, r *router.Router, texts []string) ([]router.Decision, error) {
	if !s.queue.enter(1) {
		return nil, errBusy
	}
	defer s.queue.leave(1)
	if len(texts) > 1 {
		if !s.batchTexts.enter(len(texts)) {
			return nil, errBusy
		}
		defer s.batchTexts.leave(len(texts))
	}
	// Callers must not wait in line for a remote embedder, nor share its failures.
	if r.Model().Embedder.Remote() {
		return r.RouteAll(ctx, texts)
	}
	decisions := make([]router.Decision, 0, len(texts))
	for turn := range slices.Chunk(texts, turnTexts) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		decided, err := s.coalescer.route(r, turn)
		if err != nil {
			return nil, err
		}
		decisions = append(decisions, decided...)
	}
	return decisions, nil
}

// askLLM sends the abstentions up the whole ladder. Climbing the local rungs
// again costs little beside an LLM call, and leaves the decision to the router.
func (s *Server) askLLM(ctx context.Context, r *router.Router, decisions []router.Decision) error {
	var open []int
	var texts []string
	for i, d := range decisions {
		if d.Status == router.Unsure || d.Status == router.OutOfScope {
			open, texts = append(open, i), append(texts, d.Text)
		}
	}
	if open == nil {
		return nil
	}
	if !s.llmQueue.enter(1) {
		return errLLMBusy
	}
	defer s.llmQueue.leave(1)
	answers, err := r.RouteAll(ctx, texts)
	for i, answer := range answers {
		decisions[open[i]] = answer
	}
	return err
}

// record keeps serving when the log cannot be written, and says so once for each spell.
func (s *Server) record(decisions []router.Decision) {
	if s.options.Log == nil {
		return
	}
	err := s.options.Log.append(decisions)
	if err != nil {
		s.metrics.logFailures.Inc()
	}
	if wasFailing := s.logFailing.Swap(err != nil); err != nil && !wasFailing {
		s.options.Say("Warning: requests are not being logged: %v", err)
	}
}
