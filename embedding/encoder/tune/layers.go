package tune

import (
	"math"

	"github.com/turnout-router/turnout/embedding/encoder/bert"
	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/kernels/dense"
	"github.com/turnout-router/turnout/internal/parallel"
)

// Embed implements bert.Backend. The embedding layer is never trained.
func (t *tape) Embed(n *bert.Norm) *value {
	w, width := t.weights, t.weights.Config.Hidden
	out := &value{Matrix: t.take(width)}
	parallel.For(len(t.texts), func(text int) {
		for position, id := range t.texts[text] {
			row := out.Row(t.starts[text] + position)
			copy(row, w.Tokens[int(id)*width:])
			kernels.AddNorm(row, w.Positions[position*width:], n.Gain, n.Bias, w.Config.Epsilon)
		}
	})
	return out
}

// Linear implements bert.Backend.
func (t *tape) Linear(x *value, l *bert.Linear) *value {
	weight := dense.Of(l.Out, l.In, l.Weight)
	out := &value{Matrix: t.take(l.Out), tracked: t.learner.trains(l.Weight)}
	t.eachRow(func(i int) { copy(out.Row(i), l.Bias) })
	dense.Mul(out.Matrix, 1, x.Matrix, false, weight, true, 1)
	return t.record(out, func() {
		if x.tracked {
			var keep float32 = 1
			if x.gradient.Data == nil {
				x.gradient, keep = t.take(l.In), 0
			}
			dense.Mul(x.gradient, 1, out.gradient, false, weight, false, keep)
		}
		t.learnSum(l.Bias, out.gradient)
		gradient := dense.Of(l.Out, l.In, t.gradient)
		dense.Mul(gradient, 1, out.gradient, true, x.Matrix, false, 0)
		t.learner.learn(l.Weight, gradient.Data)
		t.release(out.gradient)
	})
}

// LinearGELU implements bert.Backend.
func (t *tape) LinearGELU(x *value, l *bert.Linear) *value {
	in := t.Linear(x, l)
	out := &value{Matrix: t.take(l.Out), tracked: in.tracked}
	t.eachRow(func(i int) {
		copy(out.Row(i), in.Row(i))
		gelu(out.Row(i))
	})
	return t.record(out, func() {
		// A central difference gives the slope to within 0.001 from the kernel that the
		// forward pass uses. Nothing reads in or out again, so they hold the two sides.
		const step = 1.0 / 32
		ones := t.ones[:l.Out]
		t.eachRow(func(i int) {
			below, above := in.Row(i), out.Row(i)
			copy(above, below)
			kernels.Axpy(-step, ones, below)
			kernels.Axpy(step, ones, above)
			gelu(below)
			gelu(above)
			kernels.Axpy(-1, below, above)
			kernels.Scale(1/(2*step), above)
			clear(below)
			dense.AddProduct(below, above, out.gradient.Row(i))
		})
		in.gradient = in.Matrix
		t.release(out.gradient)
	})
}

func gelu(row []float32) { kernels.GELU(row, 1, len(row), len(row)) }

// AddNorm implements bert.Backend. It is the only reader of x, which it
// overwrites with the standardised sum, and the last reader of residual.
func (t *tape) AddNorm(x, residual *value, n *bert.Norm) *value {
	width := x.Cols
	ones, share := t.ones[:width], 1/float32(width)
	out, inverseDeviation := &value{Matrix: t.take(width), tracked: x.tracked}, t.take(1).Data
	t.eachRow(func(i int) {
		row := x.Row(i)
		kernels.Axpy(1, residual.Row(i), row)
		kernels.Axpy(-share*kernels.Dot(row, ones), ones, row)
		inverseDeviation[i] = float32(1 / math.Sqrt(float64(share*kernels.Dot(row, row)+t.weights.Config.Epsilon)))
		kernels.Scale(inverseDeviation[i], row)
		copy(out.Row(i), n.Bias)
		dense.AddProduct(out.Row(i), row, n.Gain)
	})
	return t.record(out, func() {
		// Nothing reads out again, so it collects the terms of the gain's gradient.
		x.gradient, residual.gradient = t.take(width), t.take(width)
		t.eachRow(func(i int) {
			standard, after, before := x.Row(i), out.gradient.Row(i), x.gradient.Row(i)
			clear(out.Row(i))
			dense.AddProduct(out.Row(i), after, standard)
			clear(before)
			dense.AddProduct(before, after, n.Gain)
			kernels.Axpy(-share*kernels.Dot(before, ones), ones, before)
			kernels.Axpy(-share*kernels.Dot(before, standard), standard, before)
			kernels.Scale(inverseDeviation[i], before)
			copy(residual.gradient.Row(i), before)
		})
		t.learnSum(n.Gain, out.Matrix)
		t.learnSum(n.Bias, out.gradient)
		t.release(out.gradient)
	})
}

// Pool implements bert.Backend.
func (t *tape) Pool(x *value) *value {
	texts := len(t.texts)
	out := &value{Matrix: dense.Of(texts, x.Cols, t.take(x.Cols).Data), tracked: x.tracked}
	out.gradient = dense.Of(texts, x.Cols, t.take(x.Cols).Data)
	clear(out.Data)
	clear(out.gradient.Data)
	pooledRows := func(text int) (from, to int) {
		if t.weights.Config.Pooling == bert.CLS {
			return t.starts[text], t.starts[text] + 1
		}
		return t.starts[text], t.starts[text+1]
	}
	lengths := t.take(1).Data
	for text := range texts {
		for i, end := pooledRows(text); i < end; i++ {
			kernels.Axpy(1, x.Row(i), out.Row(text))
		}
		lengths[text] = normalize(out.Row(text), out.Row(text))
	}
	return t.record(out, func() {
		x.gradient = t.take(x.Cols)
		clear(x.gradient.Data)
		for text := range texts {
			undoNormalize(out.gradient.Row(text), out.Row(text), lengths[text])
			for i, end := pooledRows(text); i < end; i++ {
				copy(x.gradient.Row(i), out.gradient.Row(text))
			}
		}
	})
}

// normalize sets unit to x over its length, which it returns.
func normalize(unit, x []float32) float32 {
	length := max(float32(math.Sqrt(float64(kernels.Dot(x, x)))), 1e-12)
	copy(unit, x)
	kernels.Scale(1/length, unit)
	return length
}

// undoNormalize turns the gradient of normalize's result into that of its argument.
func undoNormalize(gradient, unit []float32, length float32) {
	kernels.Axpy(-kernels.Dot(gradient, unit), unit, gradient)
	kernels.Scale(1/length, gradient)
}
