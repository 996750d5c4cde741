package classifier

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/turnout-router/turnout/internal/kernels/dense"
)

// FitCentroid scores each intent by the cosine to the mean of its vectors.
func FitCentroid(d Data) *Head {
	sums := mat.NewDense(d.Intents, len(d.Inputs[0].Vector), nil)
	for i, in := range d.Inputs {
		for _, intent := range d.Labels[i] {
			sum := sums.RawRowView(intent)
			for j, x := range in.Vector {
				sum[j] += float64(x)
			}
		}
	}
	weights := dense.New(sums.RawMatrix().Cols, d.Intents)
	for intent := range d.Intents {
		sum := sums.RawRowView(intent)
		length := max(floats.Norm(sum, 2), 1e-12)
		for j, x := range sum {
			weights.Row(j)[intent] = float32(x / length)
		}
	}
	return linearHead(d, weights, make([]float32, d.Intents))
}

// linearHead stores some landmarks beside the weights: they tell familiar
// text from strange, and give the nearest examples.
func linearHead(d Data, weights dense.Matrix, bias []float32) *Head {
	h := &Head{Bias: bias, Dense: newTable(weights, 2)}
	h.setLandmarks(d, min(max(4096, 8*d.Intents), maxLandmarks))
	return h
}
