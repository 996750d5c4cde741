package training

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/turnout-router/turnout/classifier"
	"github.com/turnout-router/turnout/internal/display"
	"github.com/turnout-router/turnout/router/model"
)

// A fitted rung is a head for the model, and the held-out scores of heads like it.
type fitted struct {
	*model.Rung
	heldOut
}

const (
	// Choices are made on a sample of about choiceRows, of which choiceScored are held out in turn.
	choiceRows   = 3000
	choiceScored = 1500
)

func (c *corpus) choiceSize() int { return min(max(choiceRows, 8*len(c.names)), 4*choiceRows) }

// fitHead fits the kind of head that the embedding rung names.
func (t *trainer) fitHead(ctx context.Context, f *fitted, v view) (err error) {
	d := v.Data
	f.Space = v.space
	switch f.Kind {
	case Kernel:
		budget := classifier.KernelBudget(len(t.names))
		if budget < len(t.texts) {
			t.note("The kernel head was fitted to %s of the rows, the most that it takes; --head logistic uses them all.", display.Number(budget))
		}
	case Logistic:
		folds := t.rowFolds(span(len(t.texts)), 5, choiceScored, t.Seed+1)
		if t.summary.Strength, _, err = t.chooseStrength(ctx, d, folds); err != nil {
			return err
		}
	}
	f.Head, f.heldOut, err = t.fitFolds(ctx, f.Kind, d, t.folds)
	return err
}

// fitFolds returns the head of the final fit, if that is among the folds, and scores for at least the folds' rows.
func (t *trainer) fitFolds(ctx context.Context, kind string, d classifier.Data, folds []fold) (*classifier.Head, heldOut, error) {
	stage, learn := "Fitting the "+kind+" head", fitCentroid
	switch kind {
	case Kernel:
		defer t.stage(stage, 1)(1)
		return t.fitKernel(ctx, d, classifier.KernelBudget(len(t.names)), folds, t.OOSShare > 0)
	case Logistic:
		learn = classifier.Logistic{C: t.summary.Strength}.Fit
	}
	return t.crossValidate(ctx, stage, d, folds, learn)
}

func fitCentroid(_ context.Context, d classifier.Data) (*classifier.Head, error) {
	return classifier.FitCentroid(d), nil
}

// chooseHead compares the heads on the same folds of a sample. The kernel head
// also tells strangers best, so another must be clearly more accurate to replace it.
func (t *trainer) chooseHead(ctx context.Context, d classifier.Data) (string, error) {
	budget := classifier.KernelBudget(len(t.names))
	if t.oneShot() { // There is nothing to compare on, and little for logistic regression to learn.
		if len(t.labels) > budget {
			return Centroid, nil
		}
		return Kernel, nil
	}
	sample := classifier.Sample(t.labels, t.choiceSize())
	folds := t.rowFolds(sample, 5, choiceScored, t.Seed+1)
	heads, results := []string{Centroid, Logistic}, make([]heldOut, 3)
	var err error
	if _, results[0], err = t.crossValidate(ctx, "Trying the centroid head", d, folds, fitCentroid); err != nil {
		return "", err
	}
	if _, results[1], err = t.chooseStrength(ctx, d, folds); err != nil {
		return "", err
	}
	if len(t.labels) <= budget {
		heads = append(heads, Kernel)
		if _, results[2], err = t.crossValidate(ctx, "Trying the kernel head", d, folds, fitKernelHead); err != nil {
			return "", err
		}
	} else {
		t.note("The kernel head was not tried: it takes at most %s for this many intents.", display.Count(budget, "row"))
	}
	outcomes := make([][]bool, len(heads))
	for i, head := range heads {
		if outcomes[i] = t.outcomes(results[i]); len(outcomes[i]) > 0 {
			t.summary.Compared = append(t.summary.Compared, Comparison{head, shareTrue(outcomes[i]), len(outcomes[i])})
		}
	}
	best := len(heads) - 1
	for i := best - 1; i >= 0; i-- {
		if beats(outcomes[i], outcomes[best], 2) {
			best = i
		}
	}
	return heads[best], nil
}

func fitKernelHead(ctx context.Context, d classifier.Data) (*classifier.Head, error) {
	fit, err := classifier.FitKernel(ctx, d)
	if err != nil {
		return nil, err
	}
	return fit.Head, nil
}

// chooseStrength walks from C = 30 in steps of about three, for as long as
// held-out accuracy rises by more than its noise.
func (t *trainer) chooseStrength(ctx context.Context, d classifier.Data, folds []fold) (float64, heldOut, error) {
	strengths := []float64{0.3, 1, 3, 10, 30, 100, 300, 1000}
	try := func(at int) (heldOut, error) {
		_, scores, err := t.crossValidate(ctx, fmt.Sprintf("Trying the logistic head, C=%g", strengths[at]), d, folds, classifier.Logistic{C: strengths[at]}.Fit)
		return scores, err
	}
	const start = 4
	best := start
	bestScores, err := try(best)
	for _, step := range []int{1, -1} {
		for at := start + step; err == nil && best == at-step && at >= 0 && at < len(strengths); at += step {
			var scores heldOut
			if scores, err = try(at); err == nil && beats(t.outcomes(scores), t.outcomes(bestScores), 1) {
				best, bestScores = at, scores
			}
		}
	}
	return strengths[best], bestScores, err
}

// cut returns the score that separates a multi-label answer from the other intents, or nil.
func (c *corpus) cut(h heldOut) *float32 {
	if !c.multiLabel {
		return nil
	}
	rows := c.scoredInScope(h)
	cut := classifier.FitCut(classifier.Pick(h.known, rows), classifier.Pick(c.labels, rows))
	return &cut
}

func (c *corpus) scoredInScope(h heldOut) (rows []int) {
	for row, scores := range h.known {
		if scores.Values != nil && len(c.labels[row]) > 0 {
			rows = append(rows, row)
		}
	}
	return rows
}

// outcomes tells, for each scored in-scope row, whether the answer was right.
func (c *corpus) outcomes(h heldOut) (right []bool) {
	cut := c.cut(h)
	for _, row := range c.scoredInScope(h) {
		answer, _ := classifier.Read(h.known[row], cut)
		right = append(right, sameSet(answer, c.labels[row]))
	}
	return right
}

func sameSet[T comparable](a, b []T) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(item T) bool { return !slices.Contains(b, item) })
}

func shareTrue(outcomes []bool) (share float64) {
	for _, ok := range outcomes {
		share += indicator(ok)
	}
	return share / float64(max(len(outcomes), 1))
}

// beats reports whether a challenger is right on more of the same rows, by so many standard errors.
func beats(challenger, holder []bool, errors float64) bool {
	var lead, differences float64
	for i := range holder {
		difference := indicator(challenger[i]) - indicator(holder[i])
		lead, differences = lead+difference, differences+difference*difference
	}
	return lead > errors*math.Sqrt(differences)
}
