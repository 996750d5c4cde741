package server

import (
	"context"
	"errors"
	"time"

	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/router/model"
)

// A loaded model stays alive for as long as a request holds it.
type loaded struct {
	// withLLM is nil without an LLM.
	local, withLLM *router.Router
	at             time.Time
}

func (s *Server) load(ctx context.Context) error {
	r, err := s.options.Load(ctx)
	if err != nil {
		return err
	}
	if err := tryOut(ctx, r); err != nil {
		return err
	}
	next := &loaded{local: r, at: time.Now()}
	if s.options.LLM != nil {
		if next.withLLM, err = r.With(router.WithLLM(meteredChat{s.options.LLM, s.options.Price, s.metrics})); err != nil {
			return err
		}
	}
	s.current.Store(next)
	return nil
}

// tryOut runs every local rung once, which finds a remote embedder that is down or has changed.
func tryOut(ctx context.Context, r *router.Router) error {
	traced, err := r.With(router.WithTrace())
	if err != nil {
		return err
	}
	d, err := traced.Route(ctx, model.ProbeText)
	if d.Status == router.Failed {
		return errors.New(d.Reason + ": " + d.Error)
	}
	return err
}

// Reload calls Options.Load again. Requests in hand finish on the old router,
// and after a failure it goes on serving.
func (s *Server) Reload(ctx context.Context) error {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	if err := s.load(ctx); err != nil {
		s.metrics.reloads.WithLabelValues("failed").Inc()
		s.options.Say("Warning: the old model still serves, as the reload failed: %v", err)
		return err
	}
	s.metrics.reloads.WithLabelValues("ok").Inc()
	s.options.Say("Reloaded the model")
	return nil
}
