package training

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/turnout-router/turnout/classifier"
	"github.com/turnout-router/turnout/embedding/encoder"
	"github.com/turnout-router/turnout/internal/parallel"
	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/router/model"
)

// The static rung may cost this much of the accuracy, and of the area under the
// out-of-scope ROC curve, that the embedding rung has alone.
const (
	accuracyAllowance = 0.002
	aurocAllowance    = 0.002
	// leastShare of the rows is the least that makes the rung worth keeping.
	leastShare = 0.05
)

// fitStatic fits the static head. Where the rung may not answer, the head only
// looks for compound requests and needs no held-out scores.
func (t *trainer) fitStatic(ctx context.Context, local *encoder.Encoder) (f *fitted, err error) {
	vectors := make([][]float32, len(t.texts))
	if local != nil {
		parallel.Chunks(len(vectors), 256, func(lo, hi int) {
			for row := lo; row < hi; row++ {
				vectors[row] = model.StaticVector(local, local.Tokenize(t.texts[row]))
			}
		})
	}
	f = &fitted{Rung: &model.Rung{Kind: Logistic, Center: classifier.FitCenter(vectors)}}
	folds := t.folds
	if !t.wants(router.StaticRung) {
		f.Floor, folds = model.Never, folds[:1]
	}
	f.Head, f.heldOut, err = t.crossValidate(ctx, "Fitting the static head", t.data(vectors, f.Center), folds,
		func(ctx context.Context, d classifier.Data) (*classifier.Head, error) { return classifier.FitStatic(ctx, d, t.Seed) })
	return f, err
}

// setFloor lets the static rung take as many rows as it can within the
// allowances, and calibrates the embedding rung on the rest.
func (t *trainer) setFloor(static, embedding *judged) {
	confidences := make([]float64, len(t.trials))
	var rows []int
	for i, tr := range t.trials {
		if confidences[i] = static.confidence(i); tr.inScope() && tr.rule == nil {
			rows = append(rows, i)
		}
	}
	slices.SortStableFunc(rows, func(a, b int) int { return cmp.Compare(confidences[b], confidences[a]) })

	// One standard error is added to the loss, so that it stays within the allowance on new rows too.
	taken, gains, losses := 0, 0.0, 0.0
	for _, i := range rows {
		if was, is := embedding.readings[i].Right, static.readings[i].Right; was && !is {
			losses++
		} else if is && !was {
			gains++
		}
		if losses-gains+math.Sqrt(losses+gains+1) > accuracyAllowance*float64(len(rows)) {
			break
		}
		taken++
	}

	// detection calibrates for a floor, and returns how well confidence then tells in scope from out.
	detection := func(floor float64) float64 {
		static.Floor = floor
		embedding.calibrate(func(i int) bool { return t.trials[i].rule == nil && confidences[i] < floor })
		scores, inScope, weights := slices.Clone(confidences), make([]bool, len(t.trials)), make([]float64, len(t.trials))
		for i, tr := range t.trials {
			if inScope[i], weights[i] = tr.inScope(), tr.weight; confidences[i] < floor {
				scores[i] = embedding.confidence(i)
			}
		}
		return classifier.AUROC(scores, inScope, weights)
	}
	alone := detection(model.Never)
	for ; taken > 0 && float64(taken) >= leastShare*float64(len(rows)); taken -= 1 + len(rows)/25 {
		// With nothing out of scope both areas are NaN, and there is nothing to lose.
		if lost := alone - detection(confidences[rows[taken-1]]); lost <= aurocAllowance || math.IsNaN(lost) {
			return
		}
	}
	detection(model.Never)
}
