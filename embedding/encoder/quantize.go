package encoder

import (
	"slices"

	"github.com/turnout-router/turnout/embedding/encoder/bert"
	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/parallel"
)

// quantize returns the parameters of the network; those of the tokenizer are left unset.
func quantize(w *bert.Weights) Parameters {
	c := w.Config
	p := Parameters{Config: c, Tokens: make([]int8, len(w.Tokens)), TokenScales: make([]float32, c.Vocabulary)}
	parallel.Chunks(c.Vocabulary, 1024, func(lo, hi int) {
		for t := lo; t < hi; t++ {
			p.TokenScales[t] = kernels.QuantizeRow(p.Tokens[t*c.Hidden:], w.Tokens[t*c.Hidden:][:c.Hidden])
		}
	})
	p.Positions, p.RelativeBias = slices.Clone(w.Positions), slices.Clone(w.RelativeBias)
	p.EmbeddingNorm = cloneNorm(w.EmbeddingNorm)
	p.Layers = make([]bert.Layer[*Linear], len(w.Layers))
	parallel.For(len(w.Layers), func(i int) {
		layer := w.Layers[i]
		p.Layers[i] = bert.Layer[*Linear]{
			QKV: quantizeLinear(layer.QKV), AttentionOut: quantizeLinear(layer.AttentionOut),
			Up: quantizeLinear(layer.Up), Down: quantizeLinear(layer.Down),
			AttentionNorm: cloneNorm(layer.AttentionNorm), OutputNorm: cloneNorm(layer.OutputNorm),
		}
	})
	return p
}

func cloneNorm(n *bert.Norm) *bert.Norm {
	return &bert.Norm{Gain: slices.Clone(n.Gain), Bias: slices.Clone(n.Bias)}
}

func quantizeLinear(l *bert.Linear) *Linear {
	return &Linear{Weight: kernels.Quantize(l.Weight, l.Out, l.In), Bias: slices.Clone(l.Bias), Smoothing: slices.Repeat([]float32{1}, l.In)}
}
