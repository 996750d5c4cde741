package tune

import (
	"slices"

	"github.com/turnout-router/turnout/embedding/encoder/bert"
	"github.com/turnout-router/turnout/internal/kernels/dense"
	"github.com/turnout-router/turnout/internal/parallel"
)

// An optimizer is a learner that applies AdamW.
type optimizer struct {
	step dense.AdamW
	// moments is keyed by a parameter's first element.
	moments map[*float32]moments
}

type moments struct{ mean, square []float32 }

func newOptimizer(parameters ...[]float32) *optimizer {
	o := &optimizer{moments: map[*float32]moments{}}
	for _, p := range parameters {
		o.moments[&p[0]] = moments{make([]float32, len(p)), make([]float32, len(p))}
	}
	return o
}

func (o *optimizer) trains(parameter []float32) bool {
	_, ok := o.moments[&parameter[0]]
	return ok
}

func (o *optimizer) learn(parameter, gradient []float32) {
	m := o.moments[&parameter[0]]
	parallel.Chunks(len(parameter), 1<<15, func(lo, hi int) {
		o.step.Update(parameter[lo:hi], gradient[lo:], m.mean[lo:], m.square[lo:])
	})
}

// parametersOf lists the parameters of w's last layers.
func parametersOf(w *bert.Weights, layers int) (all [][]float32) {
	for _, l := range w.Layers[len(w.Layers)-layers:] {
		all = append(all, l.QKV.Weight, l.QKV.Bias, l.AttentionOut.Weight, l.AttentionOut.Bias,
			l.AttentionNorm.Gain, l.AttentionNorm.Bias, l.Up.Weight, l.Up.Bias,
			l.Down.Weight, l.Down.Bias, l.OutputNorm.Gain, l.OutputNorm.Bias)
	}
	return all
}

// cloneLast returns weights that have their own copy of the last layers and share the rest.
func cloneLast(w *bert.Weights, layers int) *bert.Weights {
	linear := func(l *bert.Linear) *bert.Linear {
		return &bert.Linear{Out: l.Out, In: l.In, Weight: slices.Clone(l.Weight), Bias: slices.Clone(l.Bias)}
	}
	norm := func(n *bert.Norm) *bert.Norm {
		return &bert.Norm{Gain: slices.Clone(n.Gain), Bias: slices.Clone(n.Bias)}
	}
	clone := *w
	clone.Layers = slices.Clone(w.Layers)
	for i := len(w.Layers) - layers; i < len(w.Layers); i++ {
		l := w.Layers[i]
		clone.Layers[i] = bert.Layer[*bert.Linear]{
			QKV: linear(l.QKV), AttentionOut: linear(l.AttentionOut), AttentionNorm: norm(l.AttentionNorm),
			Up: linear(l.Up), Down: linear(l.Down), OutputNorm: norm(l.OutputNorm),
		}
	}
	return &clone
}
