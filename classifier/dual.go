package classifier

import (
	"math"

	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/kernels/dense"
)

// A Dual holds a weight for each landmark and intent. It is most of a kernel
// head's work, so unlike a Table it runs on the integer dot-product instructions.
type Dual struct{ weights *kernels.Precise }

// setDual rounds the weights, landmarks × intents. Most landmarks are far from any
// one text and have much the same kernel value, so the bias can make up for their rounding.
func (h *Head) setDual(w dense.Matrix, inputs []Input) {
	h.Dual = &Dual{kernels.QuantizePrecise(transposed(w.Data, w.Rows, w.Cols), w.Cols, w.Rows)}
	mean := make([]float32, len(inputs[0].Vector))
	for _, in := range inputs {
		kernels.Axpy(1/float32(len(inputs)), in.Vector, mean)
	}
	far := float32(math.Exp(float64(h.Gamma * (kernels.Dot(mean, mean) - 1))))
	for i, rounded := range h.Dual.Floats(w.Cols) {
		h.Bias[i%w.Cols] += far * (w.Data[i] - rounded)
	}
}

// Floats returns the weights as landmarks × intents.
func (d *Dual) Floats(intents int) []float32 {
	_, landmarks := d.weights.Dims()
	return transposed(d.weights.Floats(), intents, landmarks)
}

func transposed(values []float32, rows, cols int) []float32 {
	out := make([]float32, len(values))
	for i := range rows {
		for j, v := range values[i*cols:][:cols] {
			out[j*rows+i] = v
		}
	}
	return out
}
