package training

import (
	"context"
	"slices"

	"github.com/turnout-router/turnout/classifier"
)

// fitKernel fits a rung's head to at most budget rows. It needs no folds: the
// one fit gives exact held-out scores for every group and every intent.
func (t *trainer) fitKernel(ctx context.Context, f *fitted, d classifier.Data, budget int) error {
	rows := classifier.Sample(t.labels, budget)
	fit, err := classifier.FitKernel(ctx, d.Subset(rows))
	if err != nil {
		return err
	}
	f.Head, f.heldOut = fit.Head, t.newHeldOut()
	f.Head.Rows = classifier.Pick(rows, f.Head.Rows)
	if !f.Answers() {
		return nil
	}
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
	for _, part := range t.folds {
		unused.known = append(unused.known, slices.DeleteFunc(slices.Clone(part.known), func(row int) bool { return byGroup[t.groups[row]] != nil })...)
	}
	f.record(unused, f.Head, d)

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
	if err := holdOut(f.known, byGroup, t.scorable); err != nil || t.OOSShare == 0 {
		return err
	}
	return holdOut(f.stranger, byIntent, func(row int) bool { return row < len(t.examples) && len(t.labels[row]) == 1 })
}
