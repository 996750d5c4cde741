package audit

import (
	"context"
	"errors"
	"slices"

	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/embedding"
	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/training"
)

// Leakage tells how far the test rows repeat training rows, and what that does to the score.
type Leakage struct {
	TestRows int    `json:"test_rows"`
	Leaks    []Leak `json:"leaks"`
	// Before is over all in-scope test rows, and After over those that do not leak.
	Before Score `json:"before"`
	After  Score `json:"after"`
}

// A Leak is a test row, and a training row that it nearly duplicates.
type Leak struct {
	Row
	Train Row `json:"train"`
}

// A Score is how often the best guess is right. Accuracy is nil with no rows.
type Score struct {
	Rows     int      `json:"rows"`
	Right    int      `json:"right"`
	Accuracy *float64 `json:"accuracy"`
}

func (s *Score) add(right bool) {
	if s.Rows++; right {
		s.Right++
	}
	s.Accuracy = new(float64(s.Right) / float64(s.Rows))
}

func findLeakage(ctx context.Context, r *router.Router, examples, test []datasets.Example, s training.Settings) (*Leakage, error) {
	options := []router.Option{router.WithThreshold(0)}
	if encoder := r.Model().Encoder; encoder != nil {
		s.Embedder = encoder // Training may have chosen a variant of the one that it was given.
	}
	if s.Cached != nil && s.Embedder.Identity().Backend != embedding.Ngram {
		options = append(options, router.WithEmbedder(s.Cached(s.Embedder)))
	}
	r, err := r.With(options...)
	if err != nil {
		return nil, err
	}
	if s.Progress != nil {
		s.Progress("Scoring the test rows", 0, 1)
	}
	texts := datasets.Texts(test)
	decisions, err := r.RouteAll(ctx, texts)
	if err != nil {
		return nil, err
	}
	l, respell := &Leakage{TestRows: len(test), Leaks: []Leak{}}, datasets.Respeller(r.Intents())
	for i, twin := range datasets.Overlap(datasets.Texts(examples), texts) {
		d := decisions[i]
		if d.Status == router.Failed {
			return nil, errors.New(d.Error)
		}
		if twin >= 0 {
			l.Leaks = append(l.Leaks, Leak{rowOf(test[i]), rowOf(examples[twin])})
		}
		if len(test[i].Intents) == 0 {
			continue
		}
		guess := []string{d.Guess}
		if r.Model().MultiLabel() && len(d.Intents) > 0 {
			guess = slices.Sorted(slices.Values(d.Intents))
		}
		right := slices.Equal(guess, respell(test[i].Intents))
		if l.Before.add(right); twin < 0 {
			l.After.add(right)
		}
	}
	return l, nil
}
