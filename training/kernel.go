package training

import (
	"context"
	"slices"

	"github.com/turnout-router/turnout/classifier"
)

// fitKernel fits a head to at most budget rows. The one fit gives exact held-out
// scores for every group of them and, with strangers, for every intent. Rows
// past the budget are scored too, where the folds hold them out.
func (t *trainer) fitKernel(ctx context.Context, d classifier.Data, budget int, folds []fold, strangers bool) (*classifier.Head, heldOut, error) {
	rows, scores := classifier.Sample(t.labels, budget), t.newHeldOut()
	fit, err := classifier.FitKernel(ctx, d.Subset(rows))
	if err != nil {
		return nil, scores, err
	}
	fit.Head.Rows = classifier.Pick(rows, fit.Head.Rows)
	// Groups and intents hold positions in rows.
	byGroup, byIntent := make([][]int, len(t.examples)), make([][]int, len(t.names))
	for at, row := range rows {
		if row < len(t.examples) {
			byGroup[t.groups[row]] = append(byGroup[t.groups[row]], at)
		}
		for _, intent := range t.labels[row] {
			byIntent[intent] = append(byIntent[intent], at)
		}
	}
	var unused fold
	for _, part := range folds {
		unused.known = append(unused.known, slices.DeleteFunc(slices.Clone(part.known), func(row int) bool { return byGroup[t.groups[row]] != nil })...)
	}
	scores.record(unused, fit.Head, d)

	holdOut := func(into []classifier.Scores, groups [][]int, counts func(row int) bool) error {
		groups = slices.DeleteFunc(groups, func(group []int) bool { return !slices.ContainsFunc(classifier.Pick(rows, group), counts) })
		without, err := fit.Without(ctx, groups)
		for g := range without {
			for i, row := range classifier.Pick(rows, groups[g]) {
				if counts(row) {
					into[row] = without[g][i]
				}
			}
		}
		return err
	}
	if err = holdOut(scores.known, byGroup, t.scorable); err == nil && strangers {
		err = holdOut(scores.stranger, byIntent, func(row int) bool { return row < len(t.examples) && len(t.labels[row]) == 1 })
	}
	return fit.Head, scores, err
}
