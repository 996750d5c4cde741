// Package router sends each request up a ladder of rungs (rules, a static head,
// a sentence embedding, an LLM) and stops at the first that is sure enough.
//
// Load a model file that `turnout train` wrote, then call Route or RouteAll.
// Work is spread over GOMAXPROCS threads.
package router

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/turnout-router/turnout/embedding"
	"github.com/turnout-router/turnout/embedding/ngram"
	"github.com/turnout-router/turnout/llm"
	"github.com/turnout-router/turnout/router/model"
	"github.com/turnout-router/turnout/rules"
)

// A Router is immutable and safe for concurrent use. A decision does not depend
// on the other texts of a call or on the number of threads.
type Router struct {
	model     *model.Model
	names     []string
	rules     *rules.Set
	joiners   map[string]bool
	threshold float64
	embedder  embedding.Embedder
	// probed is set once a remote embedder has given the model's probe vector.
	probed *atomic.Bool
	chat   llm.Chat
	trace  bool
}

// An Option changes how a Router is set up.
type Option func(*Router)

// WithEmbedder supplies the service of a model that was trained on a remote
// embedder. It must be the same embedder; any other is refused.
func WithEmbedder(e embedding.Embedder) Option {
	return func(r *Router) { r.embedder, r.probed = e, new(atomic.Bool) }
}

// WithLLM adds the last rung: a chat model is asked about every request that no
// local rung takes. It is sent the request and the nearest training examples.
func WithLLM(chat llm.Chat) Option { return func(r *Router) { r.chat = chat } }

// WithTrace fills in Decision.Trace. Every local rung then runs on every request.
func WithTrace() Option { return func(r *Router) { r.trace = true } }

// WithThreshold replaces the trained threshold, whose evidence then no longer applies.
func WithThreshold(threshold float64) Option { return func(r *Router) { r.threshold = threshold } }

// Load reads a model file.
func Load(path string, options ...Option) (*Router, error) {
	m, err := model.Read(path)
	if err != nil {
		return nil, err
	}
	return New(m, options...)
}

// LoadBytes reads a model file's bytes, such as embedded ones. They must not change afterwards.
func LoadBytes(data []byte, options ...Option) (*Router, error) {
	m, err := model.Parse(data)
	if err != nil {
		return nil, err
	}
	return New(m, options...)
}

// New returns the router of a model, which must not change afterwards.
func New(m *model.Model, options ...Option) (*Router, error) {
	compiled, err := model.CompileRules(m.Rules)
	if err != nil {
		return nil, err
	}
	r := &Router{model: m, names: m.IntentNames(), rules: compiled, joiners: map[string]bool{}, threshold: m.Threshold}
	for _, word := range m.Conjunctions {
		r.joiners[word] = true
	}
	if m.Encoder != nil {
		r.embedder = m.Encoder
	} else if m.Embedder.Backend == embedding.Ngram {
		r.embedder = ngram.Embedder{}
	}
	return r.With(options...)
}

// With returns a router that shares r's model and has further options.
func (r *Router) With(options ...Option) (*Router, error) {
	changed := *r
	for _, option := range options {
		option(&changed)
	}
	want := r.model.Embedder
	switch {
	case r.model.Embedding == nil:
	case changed.embedder == nil:
		return nil, fmt.Errorf("the model was trained on %s: pass that embedder with router.WithEmbedder", want)
	case changed.embedder.Identity() != want:
		got := changed.embedder.Identity()
		return nil, fmt.Errorf("the model was trained on %s (digest %.12q), not on %s (digest %.12q): use that embedder, or retrain", want, want.Digest, got, got.Digest)
	}
	return &changed, nil
}

// Intents returns the names of the intents, sorted.
func (r *Router) Intents() []string { return slices.Clone(r.names) }

// Model returns the router's parts, which must not be changed.
func (r *Router) Model() *model.Model { return r.model }

// Route decides one request. A service that fails gives a Decision with the
// status Failed; the error is for a context that ended or a changed embedder.
func (r *Router) Route(ctx context.Context, text string) (Decision, error) {
	var decision [1]Decision
	err := r.decide(ctx, []string{text}, decision[:])
	return decision[0], err
}

// RouteAll decides many requests, in order, as Route would but faster.
func (r *Router) RouteAll(ctx context.Context, texts []string) ([]Decision, error) {
	// Blocks bound the working memory, yet fill the encoder's batches.
	const block = 1024
	decisions := make([]Decision, len(texts))
	for lo := 0; lo < len(texts); lo += block {
		hi := min(lo+block, len(texts))
		if err := r.decide(ctx, texts[lo:hi], decisions[lo:hi]); err != nil {
			return nil, err
		}
	}
	return decisions, nil
}
