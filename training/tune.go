package training

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/turnout-router/turnout/classifier"
	"github.com/turnout-router/turnout/embedding/encoder"
	"github.com/turnout-router/turnout/embedding/encoder/tune"
	"github.com/turnout-router/turnout/router"
)

const (
	tuneParts, tuneScored = 4, 2500
	// Each fold also leaves out one of tuneIntentParts of the intents, which spares folds of their own.
	tuneIntentParts = 8
	// tunedAUROCAllowance is what tuning may cost in out-of-scope detection.
	tunedAUROCAllowance = 0.01
)

func (t *trainer) tuneFolds() []fold {
	rows := span(len(t.texts))
	folds := t.rowFolds(rows, tuneParts, tuneScored, t.Seed)
	switch {
	case t.OOSShare == 0:
	case len(t.names) < tuneIntentParts:
		folds = append(folds, t.intentFolds(rows, len(t.names), len(rows)/4, t.Seed)...)
	default:
		order := rand.New(rand.NewPCG(t.Seed, 3)).Perm(len(t.names))
		for i := range folds {
			if f := t.without(folds[i], func(intent int) bool { return order[intent]%tuneIntentParts == i }); t.hasIntent(f.train) {
				folds[i] = f
			}
		}
	}
	return folds
}

// tune returns the rung on a tuned encoder if that is better on held-out rows,
// and the frozen one if not. Each fold tunes an encoder of its own, so no row
// is scored by an encoder that has seen its label.
func (t *trainer) tune(ctx context.Context, frozen *fitted) (*fitted, error) {
	folds := t.tuneFolds()
	run := t.tuningRuns(append(folds, t.folds[0]))
	rung := *frozen.Rung
	tuned := &fitted{&rung, t.newHeldOut()}
	for _, f := range folds {
		_, v, err := run(ctx, f)
		if err != nil {
			return nil, err
		}
		_, scores, err := t.quietly().fitFolds(ctx, tuned.Kind, v.Data, []fold{f})
		if err != nil {
			return nil, err
		}
		place(tuned.known, f.known, classifier.Pick(scores.known, f.known))
		place(tuned.stranger, f.strangers, classifier.Pick(scores.stranger, f.strangers))
	}
	if t.summary.Tuning = t.compareTuned(frozen, tuned); !t.summary.Tuning.Kept {
		return frozen, nil
	}
	final, v, err := run(ctx, t.folds[0])
	if err != nil {
		return nil, err
	}
	t.useEncoder(final)
	t.model.Origin.Tuned, tuned.Space = true, v.space
	tuned.Head, _, err = t.fitFolds(ctx, tuned.Kind, v.Data, t.folds[:1])
	return tuned, err
}

// quietly returns a trainer for the same rows that reports no progress, so that one stage can span many fits.
func (t *trainer) quietly() *trainer {
	quiet := &trainer{Settings: t.Settings, corpus: t.corpus, summary: t.summary, ngrams: t.ngrams, model: t.model}
	quiet.Progress = nil
	return quiet
}

// tuningRuns returns a function that tunes on one of the folds and embeds all rows, as part of one stage.
func (t *trainer) tuningRuns(folds []fold) func(context.Context, fold) (*encoder.Encoder, view, error) {
	total := 0
	for _, f := range folds {
		total += len(f.train)
	}
	advance := t.stage("Tuning the encoder", total)
	return func(ctx context.Context, f fold) (*encoder.Encoder, view, error) {
		reported := 0
		progress := func(done, steps int) {
			advance(len(f.train)*done/steps - reported)
			reported = len(f.train) * done / steps
		}
		e, err := t.Tune.Fit(ctx, classifier.Pick(t.texts, f.train), classifier.Pick(t.labels, f.train), tune.Settings{Seed: t.Seed, Progress: progress})
		if err != nil {
			return nil, view{}, err
		}
		middle := t.model.Encoder.Parameters().Middle
		e = e.WithMiddle(middle)
		vectors, err := t.quietly().embed(ctx, e)
		if err != nil {
			return nil, view{}, err
		}
		prepare := t.centred
		if middle {
			prepare = t.folded
		}
		v := prepare(vectors)
		v.Tuned = true
		return e, v, nil
	}
}

func (t *trainer) compareTuned(frozen, tuned *fitted) *Tuning {
	t.trials = t.makeTrials(frozen, tuned)
	measure := func(f *fitted) (accuracy, auroc float64, rows int) {
		j := t.judge(router.EmbeddingRung, f)
		j.calibrate(func(int) bool { return true })
		var outcomes []bool
		for i, tr := range t.trials {
			if tr.inScope() {
				outcomes = append(outcomes, j.readings[i].Right)
			}
		}
		if auroc = t.detection(j.confidence, true); math.IsNaN(auroc) {
			auroc = 0
		}
		return shareTrue(outcomes), auroc, len(outcomes)
	}
	var c Tuning
	c.FrozenAccuracy, c.FrozenAUROC, c.Rows = measure(frozen)
	c.TunedAccuracy, c.TunedAUROC, _ = measure(tuned)
	c.Kept = c.TunedAccuracy > c.FrozenAccuracy && c.TunedAUROC >= c.FrozenAUROC-tunedAUROCAllowance
	return &c
}

// suggestTuning estimates the work of tuning a small set. On a large one it gains nothing.
func (t *trainer) suggestTuning() {
	e := t.model.Encoder
	if e == nil || len(t.examples) > min(3000, 30*len(t.names)) {
		return
	}
	tokens := 0
	for _, text := range t.texts {
		tokens += len(e.Tokenize(text).IDs)
	}
	for _, f := range append(t.tuneFolds(), t.folds[0]) {
		t.summary.TuneWork += tune.Work(e.Parameters().Config, len(f.train), tokens*len(f.train)/len(t.texts))
	}
}
