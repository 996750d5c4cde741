package benchmark

import (
	"context"
	"slices"

	"github.com/turnout-router/turnout/classifier"
	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/training"
)

// The curves train on at most curveTrainRows, and score at most curveTestRows.
const curveTrainRows, curveTestRows = 5000, 2000

// Curves shows the accuracy of models trained on part of the data. Each ends with the whole model, untuned.
type Curves struct {
	Learning []CurvePoint `json:"learning"`
	// LastGain is the accuracy that the last step of Learning added.
	LastGain *Difference  `json:"last_gain"`
	Intents  []CurvePoint `json:"intents"`
}

// A CurvePoint is one model of a curve.
type CurvePoint struct {
	TrainRows int     `json:"train_rows"`
	Intents   int     `json:"intents"`
	Accuracy  *Figure `json:"accuracy"`
}

func (b *run) measureCurves(ctx context.Context) error {
	at := slices.IndexFunc(b.locals, func(l *local) bool {
		return l.Entry.Kind == Model && l.settings != nil && (l == b.lead || b.lead.settings != nil && l.settings.Embedder == b.lead.settings.Embedder)
	})
	sample := b.inScopeSample(curveTestRows)
	if at < 0 || len(sample) == 0 {
		return nil
	}
	base, names := b.locals[at], datasets.IntentNames(b.Train)
	rows, whole := classifier.Pick(b.result.Rows, sample), classifier.Pick(base.trials, sample)
	b.random(3).Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	c := &Curves{}
	for _, parts := range []int{8, 4, 2} {
		examples := b.thinned(b.Train, min(len(b.Train), 2*curveTrainRows)/parts)
		trials, err := b.retrain(ctx, base, examples, rows, &c.Learning)
		if err != nil {
			return err
		} else if trials != nil {
			c.LastGain = accuracyGain(whole, trials)
		}
		kept := names[:len(names)/parts]
		within := func(intents []string) bool {
			return len(intents) > 0 && !slices.ContainsFunc(intents, func(name string) bool { return !slices.Contains(kept, name) })
		}
		examples = filter(b.Train, func(e datasets.Example) bool { return within(e.Intents) })
		// Thinning would mix the effect of fewer rows with that of fewer intents.
		if len(kept) >= 2 && len(examples) <= 2*curveTrainRows {
			if _, err = b.retrain(ctx, base, examples, filter(rows, func(row Row) bool { return within(row.Intents) }), &c.Intents); err != nil {
				return err
			}
		}
	}
	end := CurvePoint{len(b.Train), len(names), accuracyOf(whole)}
	c.Learning, c.Intents = append(c.Learning, end), append(c.Intents, end)
	b.result.Curves = c
	return nil
}

// thinned returns about n examples: the same share of each label, and at least one. Smaller sets are within larger ones.
func (b *run) thinned(examples []datasets.Example, n int) (kept []datasets.Example) {
	total, taken := map[string]int{}, map[string]int{}
	for _, e := range examples {
		total[datasets.Label(e.Intents)]++
	}
	for _, i := range b.random(4).Perm(len(examples)) {
		if label := datasets.Label(examples[i].Intents); taken[label]*len(examples) < total[label]*n {
			taken[label], kept = taken[label]+1, append(kept, examples[i])
		}
	}
	return kept
}

// retrain adds a point to a curve, if the examples can train and there are rows to score.
func (b *run) retrain(ctx context.Context, base *local, examples []datasets.Example, rows []Row, curve *[]CurvePoint) ([]trial, error) {
	s, names := *base.settings, datasets.IntentNames(examples)
	s.Intents = filter(s.Intents, func(intent datasets.Intent) bool { return slices.Contains(names, intent.Name) })
	repeats := len(examples) == len(b.Train) || len(*curve) > 0 && (*curve)[len(*curve)-1].TrainRows == len(examples)
	if usable := len(rows) > 0 && !repeats && training.CheckData(examples, s.Intents) == nil; !usable {
		return nil, nil
	}
	// The guess needs no threshold, so the work of solving one is spared.
	if s.OOSShare, s.Traffic = 0, nil; base.Head != "" {
		s.Head = base.Head
	}
	entry, err := train(ctx, "curves", examples, s)
	if err != nil {
		return nil, err
	}
	r, err := entry.untimed()
	if err != nil {
		return nil, err
	}
	trials, err := b.try(ctx, "Routing (curves)", r, rows)
	*curve = append(*curve, CurvePoint{len(examples), len(names), accuracyOf(trials)})
	return trials, err
}
