package classifier

import (
	"context"
	"math/rand/v2"

	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/kernels/dense"
)

const (
	staticBatch = 32
	staticRate  = 4
	// A row whose loss is below settled leaves the n-gram weights alone, which halves late epochs.
	settled = 0.01
)

// FitStatic fits multinomial logistic regression to n-grams and vectors, for a
// head that scores in microseconds. Its millions of weights are too many for
// L-BFGS, so it takes a few passes of stochastic gradient descent. Scores are logits.
func FitStatic(ctx context.Context, d Data, seed uint64) (*Head, error) {
	rows, dim := len(d.Inputs), len(d.Inputs[0].Vector)
	epochs := min(max(60_000/rows, 4), 12)
	ngramWeights, vectorWeights := dense.New(d.Features, padded(d.Intents)), dense.New(dim, d.Intents)
	batchVectors, batchErrors := dense.New(staticBatch, dim), dense.New(staticBatch, padded(d.Intents))
	random := rand.New(rand.NewPCG(seed, 0))
	for epoch := range epochs {
		order := random.Perm(rows)
		for lo := 0; lo < rows; lo += staticBatch {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			batch := order[lo:min(lo+staticBatch, rows)]
			rate := staticRate * (1 - float32(epoch*rows+lo)/float32(epochs*rows))
			x, errs := batchVectors.Slice(0, len(batch), 0, dim), batchErrors.Slice(0, len(batch), 0, d.Intents)
			for i, row := range batch {
				copy(x.Row(i), d.Inputs[row].Vector)
			}
			dense.MulSerial(errs, 1, x, false, vectorWeights, false, 0)
			for i, row := range batch {
				// Whole padded rows keep the vector kernels off their slow tails; the padding stays zero.
				ngrams, logits := d.Inputs[row].Ngrams, batchErrors.Row(i)
				for j, feature := range ngrams.Index {
					kernels.Axpy(ngrams.Value[j], ngramWeights.Row(int(feature)), logits)
				}
				if softmaxErrors(errs.Row(i), d.Labels[row]) < settled {
					continue
				}
				for j, feature := range ngrams.Index {
					kernels.Axpy(-rate*ngrams.Value[j], logits, ngramWeights.Row(int(feature)))
				}
			}
			// The batch's steps add up, so with few intents they would overshoot.
			damping := min(1, float32(d.Intents)/staticBatch)
			dense.MulSerial(vectorWeights, -rate*damping, x, true, errs, false, 1)
		}
	}
	return &Head{Bias: make([]float32, d.Intents), Dense: newTable(vectorWeights, 2), Ngrams: newTable(ngramWeights, 1)}, nil
}
