package benchmark

import (
	"context"
	"fmt"
	"slices"

	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/embedding"
	"github.com/turnout-router/turnout/embedding/ngram"
	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/training"
)

// An Entry is a local router to measure.
type Entry struct {
	Kind   Kind
	Router *router.Router
	// Cached, if set, stands in for the router's embedder wherever time is not taken.
	Cached embedding.Embedder
	// HeldOut is the accuracy on held-out training rows. The model with the best leads, so that test rows choose nothing.
	HeldOut float64

	// settings is set for a router that this package trained.
	settings *training.Settings
	// tuningGain is the held-out accuracy that tuning added.
	tuningGain float64
}

// LineUp trains the rule router and, for each of the settings, the centroid and
// logistic baselines and the model that `turnout train` would write. With
// Settings.Tune that model is there twice, frozen and tuned.
func LineUp(ctx context.Context, examples []datasets.Example, settings []training.Settings) ([]Entry, error) {
	entries, err := trainRules(ctx, examples, settings[0])
	if err != nil {
		return nil, err
	}
	for _, s := range settings {
		heads, err := trainHeads(ctx, examples, s)
		if err != nil {
			return nil, err
		}
		models, err := trainModels(ctx, examples, s)
		if err != nil {
			return nil, err
		}
		entries = slices.Concat(entries, heads, models)
	}
	return entries, nil
}

// Beside lines up a finished model. Given examples, it trains the rule router
// too, and the baselines where the model holds its own untuned embedder.
func Beside(ctx context.Context, r *router.Router, examples []datasets.Example, s training.Settings) ([]Entry, error) {
	m, own := r.Model(), Entry{Kind: Model, Router: r}
	if len(examples) == 0 {
		return []Entry{own}, nil
	}
	switch {
	case m.Embedder.Backend == embedding.Ngram:
		s.Embedder = ngram.Embedder{}
	case m.Encoder != nil && !m.Origin.Tuned: // A tuned encoder has seen the rows that calibration holds out.
		s.Embedder = m.Encoder.WithMiddle(false)
	}
	rules, err := trainRules(ctx, examples, s)
	if err != nil {
		return nil, err
	}
	heads, err := trainHeads(ctx, examples, s)
	return slices.Concat(rules, heads, []Entry{own}), err
}

// trainRules takes the written rules, or else derives some. The router has no
// threshold, since a plain rule router answers whenever its rules agree.
func trainRules(ctx context.Context, examples []datasets.Example, s training.Settings) ([]Entry, error) {
	s = frozen(s)
	s.Embedder, s.Rungs, s.Traffic = nil, []string{router.RuleRung}, nil
	entry, err := train(ctx, Rules, examples, s)
	if err == nil {
		entry.Router, err = entry.Router.With(router.WithThreshold(0))
	}
	return []Entry{entry}, err
}

func trainHeads(ctx context.Context, examples []datasets.Example, s training.Settings) (entries []Entry, err error) {
	if s = frozen(s); s.Embedder == nil {
		return nil, nil
	}
	for _, kind := range []Kind{Centroid, Logistic} {
		s.Head, s.Rungs = string(kind), []string{router.EmbeddingRung}
		entry, err := train(ctx, kind, examples, s)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func trainModels(ctx context.Context, examples []datasets.Example, s training.Settings) ([]Entry, error) {
	plain, err := train(ctx, Model, examples, frozen(s))
	if err != nil || s.Tune == nil {
		return []Entry{plain}, err
	}
	tuned, err := train(ctx, Tuned, examples, s)
	if err != nil {
		return nil, err
	}
	// Training has compared the two on the same rows, and its choice stands.
	if tuned.HeldOut = plain.HeldOut; tuned.Router.Model().Origin.Tuned {
		tuned.HeldOut += max(tuned.tuningGain, 1e-9)
	}
	return []Entry{plain, tuned}, nil
}

func frozen(s training.Settings) training.Settings {
	s.Tune = nil
	return s
}

func train(ctx context.Context, kind Kind, examples []datasets.Example, s training.Settings) (Entry, error) {
	entry, staged := Entry{Kind: kind, settings: &s}, s
	if s.Progress != nil {
		staged.Progress = func(stage string, done, total int) { s.Progress(fmt.Sprintf("%s (%s)", stage, kind), done, total) }
	}
	r, summary, err := training.Train(ctx, examples, staged)
	if err != nil {
		return entry, err
	}
	if entry.Router = r; summary.Accuracy != nil {
		entry.HeldOut = *summary.Accuracy
	}
	if t := summary.Tuning; t != nil {
		entry.tuningGain = t.TunedAccuracy - t.FrozenAccuracy
	}
	switch m := r.Model(); {
	case s.Cached == nil, m.Origin.Tuned: // No later run could use a tuned encoder's vectors.
	case m.Encoder != nil:
		entry.Cached = s.Cached(m.Encoder)
	case m.Embedder.Remote():
		entry.Cached = s.Cached(s.Embedder)
	}
	return entry, nil
}

// untimed returns the entry's router behind the cache, with further options.
func (e Entry) untimed(options ...router.Option) (*router.Router, error) {
	if e.Cached != nil {
		options = append(options, router.WithEmbedder(e.Cached))
	}
	return e.Router.With(options...)
}
