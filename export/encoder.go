package export

import (
	"math"

	"github.com/turnout-router/turnout/embedding/encoder"
	"github.com/turnout-router/turnout/embedding/encoder/bert"
	"github.com/turnout-router/turnout/export/internal/onnx"
	"github.com/turnout-router/turnout/internal/kernels"
)

// A network is the encoder with the tables that both rungs read.
type network struct {
	*encoder.Parameters
	frame                     frame
	tokens, scales, positions onnx.Value
}

func newNetwork(g *onnx.Graph, p *encoder.Parameters, f frame) *network {
	c := p.Config
	return &network{
		Parameters: p, frame: f, tokens: onnx.Const(g, p.Tokens, c.Vocabulary, c.Hidden),
		scales: onnx.Const(g, p.TokenScales, c.Vocabulary, 1), positions: onnx.Const(g, p.Positions, c.MaxTokens, c.Hidden),
	}
}

// A batch is the ONNX back end of bert.Forward. As in Go, a value has a row for
// each token and none for padding, which only attention and pooling bring back.
type batch struct {
	*network
	g *onnx.Graph
	// ids, present and slots are texts × width. slots gives each token's row in a value.
	ids, present, slots, width onnx.Value
	// bias is added to every layer's attention scores.
	bias onnx.Value
}

// read gives padded token ids the prefix, and cuts them to the encoder's limit.
func (n *network) read(ids onnx.Value) *batch {
	g, f := ids.Graph(), n.frame
	if len(f.prefix) > 0 {
		prefix := onnx.Const(g, f.prefix).Op("Expand", g.Dims(ids.Size(0), len(f.prefix)))
		ids = onnx.Concat(1, ids.Columns(0, f.before), prefix, ids.Columns(f.before, onnx.End))
	}
	counts := ids.AtLeast(0).Count()
	kept := counts.Op("Min", n.Config.MaxTokens).Axis(1)
	b := &batch{network: n, g: g, width: kept.Reshape(-1).Reduce("Max")}
	column := b.width.Range()
	b.present = column.Below(kept)
	source := column.Unless(column.AtLeast(kept.Sub(f.after)), column.Add(counts.Axis(1).Sub(kept)))
	b.ids = ids.Op("GatherElements", source.Only(b.present, 0), onnx.With("axis", 1))
	b.slots = b.present.Reshape(-1).Running().Sub(1).Reshape(-1, b.width)
	return b
}

// static mirrors Model.StaticVector.
func (b *batch) static() onnx.Value { return b.mean(b.Embed(b.EmbeddingNorm)) }

// vectors mirrors Encoder.EmbedTokens.
func (b *batch) vectors() onnx.Value {
	b.bias = b.attentionBias()
	if !b.Middle {
		return bert.Forward(b, &b.Network)
	}
	middle, last := bert.ForwardWithMiddle(b, &b.Network)
	return onnx.Concat(1, middle, last).Mul(math.Sqrt2 / 2)
}

func (b *batch) attentionBias() onnx.Value {
	c := b.Config
	bias := b.present.Not().To(onnx.Float).Mul(-1e30).Axis(1).Axis(1)
	if c.Buckets == 0 {
		return bias
	}
	var byOffset []float32
	for offset := -c.MaxTokens; offset < c.MaxTokens; offset++ {
		byOffset = append(byOffset, b.RelativeBias[c.Bucket(offset)*c.Heads:][:c.Heads]...)
	}
	keys := b.width.Range()
	relative := onnx.Const(b.g, byOffset, 2*c.MaxTokens, c.Heads).At(keys.Sub(keys.Axis(1)).Add(c.MaxTokens))
	return bias.Add(transpose(relative, 2, 0, 1))
}

func (b *batch) Embed(n *bert.Norm) onnx.Value {
	ids := b.ids.Keep(b.present)
	return b.AddNorm(b.tokens.At(ids).To(onnx.Float).Mul(b.scales.At(ids)), b.positions.At(b.present.Places().At(1)), n)
}

func (b *batch) Linear(x onnx.Value, l *encoder.Linear) onnx.Value {
	return multiply(x.Mul(onnx.Const(b.g, l.Smoothing)), l.Weight).Add(onnx.Const(b.g, l.Bias))
}

// LinearGELU uses the polynomial of the kernels' assembly. The operator Gelu is
// up to 0.0002 away, which is enough to round the next layer's inputs otherwise.
func (b *batch) LinearGELU(x onnx.Value, l *encoder.Linear) onnx.Value {
	const reach = 3.875
	x = b.Linear(x, l).Op("Max", -reach)
	held := x.Op("Min", reach)
	square, p := held.Mul(held), b.g.Scalar(onnx.Float, 2.16317083e-08)
	for _, coefficient := range []float64{-1.53677873e-06, 4.66782156e-05, -0.000801271093, 0.00870939191, -0.0644332564, 0.397782864} {
		p = square.Mul(p).Add(coefficient)
	}
	return x.Mul(p.Mul(held).Add(0.5))
}

func (b *batch) Attention(x onnx.Value, l *encoder.Linear) onnx.Value {
	c, qkv := b.Config, b.Linear(x, l)
	heads := func(part int, order ...int) onnx.Value {
		padded := qkv.Columns(part*c.Hidden, (part+1)*c.Hidden).At(b.slots)
		return transpose(padded.Reshape(0, 0, c.Heads, c.HeadSize()), order...)
	}
	scores := heads(0, 0, 2, 1, 3).Mul(1/math.Sqrt(float64(c.HeadSize()))).Op("MatMul", heads(1, 0, 2, 3, 1))
	mixed := scores.Add(b.bias).Op("Softmax").Op("MatMul", heads(2, 0, 2, 1, 3))
	return transpose(mixed, 0, 2, 1, 3).Reshape(-1, c.Hidden).At(b.present.Reshape(-1).Places().At(0))
}

func (b *batch) AddNorm(x, residual onnx.Value, n *bert.Norm) onnx.Value {
	return x.Add(residual).Op("LayerNormalization", onnx.Const(b.g, n.Gain), onnx.Const(b.g, n.Bias), onnx.With("epsilon", b.Config.Epsilon))
}

func (b *batch) Pool(x onnx.Value) onnx.Value {
	if b.Config.Pooling == bert.CLS {
		return normalize(x.At(b.slots.Column(0)))
	}
	return b.mean(x)
}

func (b *batch) mean(x onnx.Value) onnx.Value {
	return normalize(weightedRows(b.present.To(onnx.Float), x.At(b.slots)))
}

func transpose(x onnx.Value, order ...int) onnx.Value {
	return x.Op("Transpose", onnx.With("perm", order))
}

// tiniest keeps a divisor off zero, as in package kernels.
const tiniest = 1e-30

// normalize rounds as kernels.Normalize does.
func normalize(x onnx.Value) onnx.Value {
	squares := x.To(onnx.Double).Reduce("SumSquare").To(onnx.Float).Op("Max", tiniest)
	return x.Mul(squares.To(onnx.Double).Op("Sqrt").Op("Reciprocal").To(onnx.Float).Axis(1))
}

// weightedRows turns weights [n × k] and rows [n × k × width] into their sums, [n × width].
func weightedRows(weights, rows onnx.Value) onnx.Value {
	return weights.Axis(1).Op("MatMul", rows).Reshape(0, -1)
}

// multiply mirrors Matrix.Apply: each row of x is rounded to 8 bits over its own range.
//
// On AVX2, ONNX Runtime adds the products of two neighbouring inputs in 16
// bits. A kernels.Matrix bounds four such weights together, so that cannot saturate.
func multiply(x onnx.Value, m *kernels.Matrix) onnx.Value {
	g := x.Graph()
	outputs, inputs := m.Dims()
	values, scales := m.Ints()
	weights, sums := make([]int8, len(values)), make([]int32, outputs)
	for o := range outputs {
		for i, w := range values[o*inputs:][:inputs] {
			weights[i*outputs+o] = w
			sums[o] += int32(w)
		}
	}
	lo, hi := x.Reduce("Min").Op("Min", 0), x.Reduce("Max").Op("Max", 0)
	scale := hi.Sub(lo).Div(math.MaxUint8).Op("Max", tiniest)
	// QuantizeLinear would divide by the scale, which now and then rounds otherwise.
	inverse := scale.Op("Reciprocal")
	zero := lo.Op("Neg").Mul(inverse).Add(0.5).To(onnx.Int32)
	rounded := x.Mul(inverse.Axis(1)).OpTo(onnx.Uint8, "QuantizeLinear", g.Fill(onnx.Float, 1, x.Size(0)), zero.To(onnx.Uint8), onnx.With("axis", 0))
	// ONNX Runtime takes no zero point for each row, so it is cancelled afterwards.
	products := rounded.OpTo(onnx.Int32, "MatMulInteger", onnx.Const(g, weights, inputs, outputs))
	return products.Sub(zero.Axis(1).Mul(onnx.Const(g, sums))).To(onnx.Float).Mul(scale.Axis(1)).Mul(onnx.Const(g, scales))
}
