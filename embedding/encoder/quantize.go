package encoder

import (
	"math"
	"slices"

	"github.com/turnout-router/turnout/embedding/encoder/bert"
	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/parallel"
)

// probes show which channels of each layer run large. That is a trait of the
// model more than of the text, so a few model-written lines are enough.
var probes = []string{
	"Where is the parcel that I ordered last Tuesday?",
	"please turn off the lights",
	"The committee met in 1998, but its report (42 pages) was never published, and few people remember why.",
	"Bonjour, je voudrais changer mon mot de passe.",
	"Почему не работает?",
	"Thanks! I can't find the settings, could you help me?",
	"how long do eggs take to boil",
	"opening hours",
}

// quantizeTables returns the parameters of the network with its linear layers still empty.
func quantizeTables(w *bert.Weights) Parameters {
	c := w.Config
	p := Parameters{Config: c, Tokens: make([]int8, len(w.Tokens)), TokenScales: make([]float32, c.Vocabulary)}
	parallel.Chunks(c.Vocabulary, 1024, func(lo, hi int) {
		for t := lo; t < hi; t++ {
			p.TokenScales[t] = kernels.QuantizeRow(p.Tokens[t*c.Hidden:], w.Tokens[t*c.Hidden:][:c.Hidden])
		}
	})
	p.Positions, p.RelativeBias = slices.Clone(w.Positions), slices.Clone(w.RelativeBias)
	p.EmbeddingNorm = cloneNorm(w.EmbeddingNorm)
	for _, layer := range w.Layers {
		p.Layers = append(p.Layers, emptyLayer(cloneNorm(layer.AttentionNorm), cloneNorm(layer.OutputNorm)))
	}
	return p
}

func emptyLayer(attentionNorm, outputNorm *bert.Norm) bert.Layer[*Linear] {
	return bert.Layer[*Linear]{
		QKV: new(Linear), AttentionOut: new(Linear), AttentionNorm: attentionNorm,
		Up: new(Linear), Down: new(Linear), OutputNorm: outputNorm,
	}
}

func cloneNorm(n *bert.Norm) *bert.Norm {
	return &bert.Norm{Gain: slices.Clone(n.Gain), Bias: slices.Clone(n.Bias)}
}

// quantizeLayers fills the linear layers of an encoder that is being built.
func (e *Encoder) quantizeLayers(w *bert.Weights) {
	var texts []Tokens
	for _, text := range probes {
		texts = append(texts, e.Tokenize(text))
	}
	c := calibration{e.startPass(make([]float32, len(texts)*w.Config.Hidden), texts), map[*Linear]*bert.Linear{}}
	defer c.finish()
	for i, to := range e.params.Layers {
		from := w.Layers[i]
		c.exact[to.QKV], c.exact[to.AttentionOut] = from.QKV, from.AttentionOut
		c.exact[to.Up], c.exact[to.Down] = from.Up, from.Down
	}
	bert.Forward(c, &e.params.Network)
}

// A calibration is a pass that quantises each linear layer as the probes reach it.
type calibration struct {
	*pass
	exact map[*Linear]*bert.Linear
}

func (c calibration) Linear(x *value, l *Linear) *value { return c.pass.Linear(x, c.fill(l, x)) }
func (c calibration) LinearGELU(x *value, l *Linear) *value {
	return c.pass.LinearGELU(x, c.fill(l, x))
}
func (c calibration) Attention(x *value, l *Linear) *value { return c.pass.Attention(x, c.fill(l, x)) }

func (c calibration) fill(l *Linear, x *value) *Linear {
	c.flush()
	inputs := make([]float32, 0, c.tokens*x.width)
	for i := range c.tokens {
		inputs = append(inputs, x.row(i)...)
	}
	*l = quantizeLinear(c.exact[l], inputs)
	return l
}

// quantizeLinear rounds a layer so as to suit the sample of its inputs.
func quantizeLinear(exact *bert.Linear, inputs []float32) Linear {
	// The size of an input channel is its fourth-power mean, which leans towards its peaks.
	inputSizes, weightSizes := columnSizes(inputs, exact.In, 2, 0.5), columnSizes(exact.Weight, exact.In, 1, 0.1)
	// Meeting halfway shares a large channel's rounding error between inputs and weights.
	smoothing, inverse := make([]float32, exact.In), make([]float32, exact.In)
	for i := range smoothing {
		smoothing[i] = float32(math.Sqrt(weightSizes[i] / inputSizes[i]))
		inverse[i] = 1 / smoothing[i]
	}
	weight := kernels.QuantizeScaled(exact.Weight, exact.Out, exact.In, inverse)

	// The bias takes up the mean error that rounding leaves.
	n, bias := len(inputs)/exact.In, slices.Clone(exact.Bias)
	mean, smoothed, outputs := make([]float32, exact.In), make([]float32, exact.In*n), make([]float32, exact.Out*n)
	for i := range n {
		row := inputs[i*exact.In:][:exact.In]
		kernels.Axpy(1/float32(n), row, mean)
		kernels.Product(smoothed[i*exact.In:], row, smoothing)
	}
	weight.Apply(outputs, smoothed, n)
	for row := range slices.Chunk(outputs, exact.Out) {
		kernels.Axpy(-1/float32(n), row, bias)
	}
	for o := range bias {
		bias[o] += kernels.Dot(mean, exact.Weight[o*exact.In:])
	}
	return Linear{Weight: weight, Bias: bias, Smoothing: smoothing}
}

// columnSizes returns each column's norm, of order 2^squarings, over the mean of them all, plus floor.
func columnSizes(matrix []float32, cols, squarings int, floor float64) []float64 {
	sums, powers := make([]float32, cols), make([]float32, cols)
	for row := range slices.Chunk(matrix, cols) {
		for range squarings {
			kernels.Product(powers, row, row)
			row = powers
		}
		kernels.Axpy(1, powers, sums)
	}
	sizes, mean := make([]float64, cols), math.SmallestNonzeroFloat32
	for i, sum := range sums {
		sizes[i] = float64(sum)
		for range squarings {
			sizes[i] = math.Sqrt(sizes[i])
		}
		mean += sizes[i] / float64(cols)
	}
	for i := range sizes {
		sizes[i] = sizes[i]/mean + floor
	}
	return sizes
}
