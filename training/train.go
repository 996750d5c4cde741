// Package training turns labelled examples into a router: it fits the heads,
// decides which rungs earn their place, and solves the threshold for a goal.
// Whatever reads labels is scored only on rows that it never saw.
package training

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/turnout-router/turnout/classifier"
	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/embedding/encoder"
	"github.com/turnout-router/turnout/internal/parallel"
	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/router/model"
)

type trainer struct {
	Settings
	*corpus
	summary Summary
	ngrams  []classifier.Sparse
	model   *model.Model
	// folds starts with the final fit, on all rows.
	folds  []fold
	trials []trial

	reporting sync.Mutex
}

// Train returns a router, whose Model can be saved, and an account of it. A
// goal that cannot be reached is no error: see Summary.Reached.
func Train(ctx context.Context, examples []datasets.Example, s Settings) (*router.Router, *Summary, error) {
	if err := s.Check(); err != nil {
		return nil, nil, err
	}
	if s.Embedder == nil && s.NeedsEmbedder() {
		return nil, nil, errors.New("training needs an embedder")
	}
	s.Intents = respelled(s.Intents, datasets.IntentNames(examples))
	c, err := newCorpus(examples, s.Intents)
	if err != nil {
		return nil, nil, err
	}
	t := &trainer{Settings: s, corpus: c, model: &model.Model{Conjunctions: conjunctions}}
	if err := t.train(ctx); err != nil {
		return nil, nil, err
	}
	t.summary.HeldOut = t.summary.HeldOut[:len(examples)]
	var options []router.Option
	if t.model.Embedder.Remote() {
		options = append(options, router.WithEmbedder(s.Embedder))
	}
	r, err := router.New(t.model, options...)
	return r, &t.summary, err
}

// respelled gives the intents the spelling that the examples use.
func respelled(intents []datasets.Intent, names []string) []datasets.Intent {
	respell := datasets.Respeller(names)
	intents = slices.Clone(intents)
	for i, intent := range intents {
		intents[i].Name = respell([]string{intent.Name})[0]
	}
	return intents
}

func (t *trainer) train(ctx context.Context) error {
	m := t.model
	t.describe(m, t.Intents)
	t.planFolds()
	staticFit, embeddingFit, err := t.fitHeads(ctx)
	if err != nil {
		return err
	}
	t.trials = t.makeTrials(staticFit, embeddingFit)
	static, embedded := t.judge(router.StaticRung, staticFit), t.judge(router.EmbeddingRung, embeddingFit)
	highest := cmp.Or(embedded, static)

	notes := map[string]string{}
	if t.wants(router.RuleRung) {
		if m.Rules, notes[router.RuleRung], err = t.fitRules(highest); err != nil {
			return err
		}
	}
	pastRules := func(i int) bool { return t.trials[i].rule == nil }
	if lowest := cmp.Or(static, embedded); lowest != nil {
		lowest.calibrate(pastRules)
	}
	switch {
	case static != nil && embedded != nil:
		if t.setFloor(static, embedded); !static.Answers() {
			notes[router.StaticRung] = "held-out rows do not show that it keeps the accuracy and the out-of-scope detection"
		}
	case t.multiLabel:
		notes[router.StaticRung] = "it cannot give several intents"
	case static == nil:
		notes[router.StaticRung] = "the ngram embedder is as fast"
	}

	simulated := workload{
		traces: t.traces(static, embedded),
		weight: func(i int) float64 { return t.trials[i].weight },
		right:  func(i int, step router.Step) float64 { return indicator(sameSet(step.Intents, t.trials[i].want)) },
	}
	if err := t.solveThreshold(ctx, m, simulated); err != nil {
		return err
	}
	m.Threshold = t.summary.Threshold
	m.Origin.Seed, m.Origin.Goal, m.Origin.OOSShare, m.Origin.Evidence = t.Seed, t.Precision, t.OOSShare, t.summary.Evidence
	t.summarise(simulated, highest, notes)
	return nil
}

// planFolds bounds the fits: a large set gives enough held-out rows in a few of them.
func (t *trainer) planFolds() {
	const enoughKnown, enoughStrangers = 20_000, 3000
	rows, enough := span(len(t.texts)), enoughKnown
	if t.HoldOutAll {
		enough = len(rows)
	}
	t.folds = append([]fold{{train: rows}}, t.rowFolds(rows, 5, enough, t.Seed)...)
	if t.OOSShare > 0 {
		t.folds = append(t.folds, t.intentFolds(rows, 5, enoughStrangers, t.Seed)...)
	}
}

// fitHeads puts the heads in the model, and returns those of the rungs that may answer.
func (t *trainer) fitHeads(ctx context.Context) (static, embedded *fitted, err error) {
	if !t.NeedsEmbedder() {
		return nil, nil, nil
	}
	if t.multiLabel && !t.wants(router.EmbeddingRung) {
		return nil, nil, errors.New("rows with several intents need the embedding rung")
	}
	m := t.model
	m.Embedder, m.Vocabulary = t.Embedder.Identity(), classifier.FitVocabulary(t.texts, len(t.names))
	if local, ok := t.Embedder.(*encoder.Encoder); ok {
		t.useEncoder(local.WithMiddle(false))
	}
	t.ngrams = make([]classifier.Sparse, len(t.texts))
	parallel.Chunks(len(t.texts), 256, func(lo, hi int) {
		for row := lo; row < hi; row++ {
			t.ngrams[row] = m.Vocabulary.Vector(t.texts[row])
		}
	})
	if m.Embedder.Remote() {
		probe, err := t.Embedder.Embed(ctx, []string{model.ProbeText})
		if err != nil {
			return nil, nil, err
		}
		m.Probe = probe[0].Values
	}
	if t.wants(router.EmbeddingRung) {
		if embedded, err = t.fitEmbeddingRung(ctx); err != nil {
			return nil, nil, err
		}
	}
	if !t.multiLabel {
		if static, err = t.fitStatic(ctx); err != nil {
			return nil, nil, err
		}
		if m.Static = static.Rung; !static.Answers() {
			static = nil
		}
	}
	return static, embedded, nil
}

// stage reports the start of a stage, and returns a function that reports its progress.
func (t *trainer) stage(name string, total int) (advance func(n int)) {
	done := 0
	advance = func(n int) {
		t.reporting.Lock()
		defer t.reporting.Unlock()
		if done += n; t.Progress != nil {
			t.Progress(name, done, total)
		}
	}
	advance(0)
	return advance
}

func (t *trainer) note(format string, args ...any) {
	t.summary.Notes = append(t.summary.Notes, fmt.Sprintf(format, args...))
}
