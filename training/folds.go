package training

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/turnout-router/turnout/classifier"
	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/internal/parallel"
)

// A fold fits on some rows and scores others: rows of intents that it knows,
// and strangers, whose whole intent was left out to stand for out-of-scope requests.
type fold struct{ train, known, strangers []int }

// heldOut holds scores by example row. Values is nil for a row that no fold scored.
type heldOut struct{ known, stranger []classifier.Scores }

func (c *corpus) newHeldOut() heldOut {
	return heldOut{make([]classifier.Scores, len(c.examples)), make([]classifier.Scores, len(c.examples))}
}

// rowFolds cuts the rows into k parts, near-duplicates together, and holds out
// one after another until enough rows are scored.
func (c *corpus) rowFolds(rows []int, k, enough int, seed uint64) []fold {
	hints, _ := slices.BinarySearch(rows, len(c.examples))
	parts := datasets.Folds(classifier.Pick(c.examples, rows[:hints]), renumber(classifier.Pick(c.groups, rows[:hints])), k, seed)
	var folds []fold
	for part, scored := 0, 0; part < k && scored < enough; part++ {
		var f fold
		for i, row := range rows {
			if i >= hints || parts[i] != part {
				f.train = append(f.train, row)
			} else if c.scorable(row) {
				f.known = append(f.known, row)
			}
		}
		if len(f.known) > 0 && c.hasIntent(f.train) {
			folds, scored = append(folds, f), scored+len(f.known)
		}
	}
	return folds
}

// renumber makes group numbers count from 0.
func renumber(groups []int) []int {
	numbers := map[int]int{}
	for i, group := range groups {
		if _, seen := numbers[group]; !seen {
			numbers[group] = len(numbers)
		}
		groups[i] = numbers[group]
	}
	return groups
}

func (c *corpus) hasIntent(rows []int) bool {
	return slices.ContainsFunc(rows, func(row int) bool { return len(c.labels[row]) > 0 })
}

// intentFolds leaves out one of k parts of the intents after another, until there are enough strangers.
func (c *corpus) intentFolds(rows []int, k, enough int, seed uint64) []fold {
	order := rand.New(rand.NewPCG(seed, 1)).Perm(len(c.names))
	var folds []fold
	for part, scored := 0, 0; part < k && scored < enough; part++ {
		f := c.without(fold{train: rows}, func(intent int) bool { return order[intent]%k == part })
		if len(f.strangers) > 0 && c.hasIntent(f.train) {
			folds, scored = append(folds, f), scored+len(f.strangers)
		}
	}
	return folds
}

// without takes intents out of a fold, hints included. An example with no other intent becomes a stranger.
func (c *corpus) without(f fold, leftOut func(intent int) bool) fold {
	kept := func(intent int) bool { return !leftOut(intent) }
	var out fold
	sort := func(rows []int) (remaining []int) {
		for _, row := range rows {
			if !slices.ContainsFunc(c.labels[row], leftOut) {
				remaining = append(remaining, row)
			} else if row < len(c.examples) && !slices.ContainsFunc(c.labels[row], kept) {
				out.strangers = append(out.strangers, row)
			}
		}
		return remaining
	}
	out.train, out.known = sort(f.train), sort(f.known)
	return out
}

// A learner fits a head to some rows.
type learner func(ctx context.Context, d classifier.Data) (*classifier.Head, error)

// crossValidate scores each fold's rows with a head fitted to its training rows.
// A fold that scores nothing is the final fit, whose head is returned.
func (t *trainer) crossValidate(ctx context.Context, stage string, d classifier.Data, folds []fold, learn learner) (final *classifier.Head, scores heldOut, err error) {
	scores = t.newHeldOut()
	errs, advance := make([]error, len(folds)), t.stage(stage, len(folds))
	parallel.For(len(folds), func(i int) {
		defer advance(1)
		var head *classifier.Head
		if head, errs[i] = learn(ctx, d.Subset(folds[i].train)); errs[i] != nil {
			return
		}
		if folds[i].known == nil && folds[i].strangers == nil {
			final = head
		}
		scores.record(folds[i], head, d)
	})
	return final, scores, cmp.Or(errs...)
}

func (h heldOut) record(f fold, head *classifier.Head, d classifier.Data) {
	place(h.known, f.known, head.Score(classifier.Pick(d.Inputs, f.known)))
	place(h.stranger, f.strangers, head.Score(classifier.Pick(d.Inputs, f.strangers)))
}

func place[T any](into []T, positions []int, items []T) {
	for i, at := range positions {
		into[at] = items[i]
	}
}

func span(n int) []int {
	rows := make([]int, n)
	for i := range rows {
		rows[i] = i
	}
	return rows
}
