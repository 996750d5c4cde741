package classifier

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"

	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/kernels/dense"
	"github.com/turnout-router/turnout/internal/parallel"
)

// Logistic is logistic regression on the vectors with scikit-learn's objective:
// C times the summed log loss, plus half the squared weights. It is multinomial,
// or one regression an intent for multi-label data. Scores are logits.
type Logistic struct {
	C float64
	// Tolerance stops the fit when three steps each gain less than this share
	// of the objective. Zero means 0.003, past which few predictions change.
	Tolerance float64
}

// Fit minimises the objective with L-BFGS.
func (l Logistic) Fit(ctx context.Context, d Data) (*Head, error) {
	tolerance := l.Tolerance
	if tolerance == 0 {
		tolerance = 3e-3
	}
	o := newObjective(d, l.C)
	problem := optimize.Problem{
		Func:   func(x []float64) float64 { o.evaluate(x); return o.value },
		Grad:   func(gradient, x []float64) { o.evaluate(x); copy(gradient, o.gradient) },
		Status: func() (optimize.Status, error) { return optimize.NotTerminated, ctx.Err() },
	}
	settings := &optimize.Settings{MajorIterations: 500, Converger: &optimize.FunctionConverge{Relative: tolerance, Iterations: 3}}
	method := &optimize.LBFGS{Store: 8, Linesearcher: &optimize.Backtracking{}}
	// A line search that stalls has met float32's resolution, and its last point stands.
	result, err := optimize.Minimize(problem, make([]float64, len(o.gradient)), settings, method)
	if result == nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	o.setWeights(result.X)
	last := o.weights.Rows - 1
	return linearHead(d, o.weights.Slice(0, last, 0, d.Intents), o.weights.Row(last)), nil
}

// objective is searched in coordinates x, with weights = basis·x. The basis
// evens out the curvature along the data's directions, which saves most steps.
type objective struct {
	Data
	c                float64
	features         dense.Matrix // the vectors, with a last column of ones
	basis            dense.Matrix
	weights, scratch dense.Matrix
	// The rows are summed in a fixed number of parts, whatever the threads.
	parts [4]part

	at       []float64
	value    float64
	gradient []float64
}

type part struct {
	loss             float64
	logits, gradient dense.Matrix
}

const logisticBlock = 384

func newObjective(d Data, c float64) *objective {
	size := len(d.Inputs[0].Vector) + 1
	o := &objective{
		Data: d, c: c, features: dense.New(len(d.Inputs), size),
		weights: dense.New(size, d.Intents), scratch: dense.New(size, d.Intents), gradient: make([]float64, size*d.Intents),
	}
	for i, in := range d.Inputs {
		copy(o.features.Row(i), in.Vector)
		o.features.Row(i)[size-1] = 1
	}
	for i := range o.parts {
		o.parts[i] = part{logits: dense.New(logisticBlock, d.Intents), gradient: dense.New(size, d.Intents)}
	}
	o.basis = whitener(o.features, float32(c*typicalDoubt/float64(d.Intents)))
	return o
}

// typicalDoubt is about the probability that a fitted model leaves to other intents.
const typicalDoubt = 0.15

// whitener returns U⁻¹, where UᵀU = I + curvature·XᵀX approximates the Hessian.
func whitener(x dense.Matrix, curvature float32) dense.Matrix {
	size := x.Cols
	basis, hessian := dense.New(size, size), scatter(x, curvature)
	for i := range size {
		hessian.SetSym(i, i, hessian.At(i, i)+1)
	}
	var factor mat.Cholesky
	var inverse mat.TriDense
	usable := factor.Factorize(hessian) && inverse.InverseTri(factor.RawU()) == nil
	for i := range size {
		basis.Row(i)[i] = 1
		for j := i; usable && j < size; j++ {
			basis.Row(i)[j] = float32(inverse.At(i, j))
		}
	}
	return basis
}

func (o *objective) setWeights(x []float64) {
	for i, v := range x {
		o.scratch.Data[i] = float32(v)
	}
	dense.Mul(o.weights, 1, o.basis, false, o.scratch, false, 0)
}

// evaluate finds the value and the gradient together, once for each point.
func (o *objective) evaluate(x []float64) {
	if o.at != nil && floats.Equal(x, o.at) {
		return
	}
	o.at = append(o.at[:0], x...)
	o.setWeights(x)
	rows := len(o.Inputs)
	parallel.For(len(o.parts), func(i int) { o.sum(&o.parts[i], i*rows/len(o.parts), (i+1)*rows/len(o.parts)) })

	penalised := o.weights.Data[:len(o.weights.Data)-o.Intents]
	o.value = float64(kernels.Dot(penalised, penalised)) / 2
	total := o.parts[0].gradient
	kernels.Axpy(1, penalised, total.Data)
	for i, p := range o.parts {
		o.value += o.c * p.loss
		if i > 0 {
			kernels.Axpy(1, p.gradient.Data, total.Data)
		}
	}
	dense.Mul(o.scratch, 1, o.basis, true, total, false, 0)
	for i, g := range o.scratch.Data {
		o.gradient[i] = float64(g)
	}
}

func (o *objective) sum(p *part, from, to int) {
	p.loss = 0
	clear(p.gradient.Data)
	for lo := from; lo < to; lo += logisticBlock {
		x := o.features.Slice(lo, min(lo+logisticBlock, to), 0, o.features.Cols)
		logits := p.logits.Slice(0, x.Rows, 0, o.Intents)
		dense.MulSerial(logits, 1, x, false, o.weights, false, 0)
		for i := range x.Rows {
			if o.MultiLabel {
				p.loss += sigmoidErrors(logits.Row(i), o.Labels[lo+i])
			} else {
				p.loss += softmaxErrors(logits.Row(i), o.Labels[lo+i])
			}
		}
		dense.MulSerial(p.gradient, float32(o.c), x, true, logits, false, 1)
	}
}

// softmaxErrors turns logits into the gradient of the log loss, which it
// returns. A row out of scope has every intent as an equal target.
func softmaxErrors(logits []float32, labels []int) float64 {
	var target float32
	if len(labels) > 0 {
		target = logits[labels[0]]
	} else {
		for _, z := range logits {
			target += z / float32(len(logits))
		}
	}
	top := kernels.Max(logits)
	kernels.Softmax(logits)
	loss := float64(top-target) - math.Log(float64(kernels.Max(logits)))
	if len(labels) > 0 {
		logits[labels[0]]--
		return loss
	}
	for i := range logits {
		logits[i] -= 1 / float32(len(logits))
	}
	return loss - math.Log(float64(len(logits)))
}

// sigmoidErrors is softmaxErrors for intents that are judged one by one.
func sigmoidErrors(logits []float32, labels []int) (loss float64) {
	for _, intent := range labels {
		loss -= float64(logits[intent])
	}
	for i, z := range logits {
		loss += softplus(float64(z))
		logits[i] = float32(sigmoid(float64(z)))
	}
	for _, intent := range labels {
		logits[intent]--
	}
	return loss
}

func sigmoid(z float64) float64 { return 1 / (1 + math.Exp(-z)) }

func softplus(z float64) float64 { return max(z, 0) + math.Log1p(math.Exp(-math.Abs(z))) }
