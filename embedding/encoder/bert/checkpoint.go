package bert

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/nlpodyssey/safetensors"

	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/tensors"
)

// A family is what sets one architecture's checkpoints apart.
type family struct {
	query, key, value, attentionOut, attentionNorm string
	firstPosition, buckets                         int
}

var families = map[string]family{
	"bert": {
		query: "self.query", key: "self.key", value: "self.value",
		attentionOut: "output.dense", attentionNorm: "output.LayerNorm",
	},
	"mpnet": {
		query: "attn.q", key: "attn.k", value: "attn.v", attentionOut: "attn.o", attentionNorm: "LayerNorm",
		firstPosition: 2, buckets: mpnetBuckets,
	},
}

// A checkpoint hands out a file's tensors and keeps the first error.
type checkpoint struct {
	set tensors.Set
	err error
}

func parseWeights(data []byte, c Config) (*Weights, error) {
	set, _, err := tensors.Parse(data)
	if err != nil {
		return nil, err
	}
	name := "bert"
	if c.Buckets > 0 {
		name = "mpnet"
	}
	// A checkpoint saved with a task head puts the family's name first.
	if inner := set.Under(name + "."); len(inner) > 0 {
		set = inner
	}
	f, file, h := families[name], &checkpoint{set: set}, c.Hidden

	w := &Weights{Config: c, Tokens: file.floats("embeddings.word_embeddings.weight", c.Vocabulary, h)}
	w.EmbeddingNorm = file.norm("embeddings.LayerNorm", h)
	positions := file.floats("embeddings.position_embeddings.weight", tensors.Any, h)
	tokenTypes := make([]float32, h)
	if c.Buckets > 0 {
		w.RelativeBias = file.floats("encoder.relative_attention_bias.weight", c.Buckets, c.Heads)
	} else {
		tokenTypes = file.floats("embeddings.token_type_embeddings.weight", tensors.Any, h)
	}
	for i := range c.Layers {
		layer := fmt.Sprintf("encoder.layer.%d.", i)
		attention := layer + "attention."
		w.Layers = append(w.Layers, Layer[*Linear]{
			QKV:           file.linear(h, h, attention+f.query, attention+f.key, attention+f.value),
			AttentionOut:  file.linear(h, h, attention+f.attentionOut),
			AttentionNorm: file.norm(attention+f.attentionNorm, h),
			Up:            file.linear(c.Intermediate, h, layer+"intermediate.dense"),
			Down:          file.linear(h, c.Intermediate, layer+"output.dense"),
			OutputNorm:    file.norm(layer+"output.LayerNorm", h),
		})
	}
	if file.err != nil {
		return nil, file.err
	}
	if len(positions) < (f.firstPosition+c.MaxTokens)*h || len(tokenTypes) < h {
		return nil, fmt.Errorf("the position or token type table is smaller than %s says", ConfigFile)
	}
	w.Positions = positions[f.firstPosition*h:][:c.MaxTokens*h]
	for row := range slices.Chunk(w.Positions, h) {
		kernels.Axpy(1, tokenTypes[:h], row)
	}
	return w, nil
}

// linear stacks the named layers' outputs.
func (c *checkpoint) linear(out, in int, names ...string) *Linear {
	var weights, biases [][]float32
	for _, name := range names {
		weights, biases = append(weights, c.floats(name+".weight", out, in)), append(biases, c.floats(name+".bias", out))
	}
	if len(names) == 1 {
		return &Linear{Out: out, In: in, Weight: weights[0], Bias: biases[0]}
	}
	return &Linear{Out: out * len(names), In: in, Weight: slices.Concat(weights...), Bias: slices.Concat(biases...)}
}

func (c *checkpoint) norm(name string, width int) *Norm {
	return &Norm{Gain: c.floats(name+".weight", width), Bias: c.floats(name+".bias", width)}
}

func (c *checkpoint) floats(name string, shape ...int) (values []float32) {
	if c.err != nil {
		return nil
	}
	if t := c.set[name]; len(t.Data) > 0 && widen[t.Type] != nil {
		wide, convert := make([]float32, len(t.Data)/2), widen[t.Type]
		for i := range wide {
			wide[i] = convert(binary.LittleEndian.Uint16(t.Data[2*i:]))
		}
		c.set[name] = tensors.Of(wide, t.Shape...)
	}
	values, c.err = tensors.Get[float32](c.set, name, shape...)
	if c.err == nil && !kernels.Finite(values) {
		c.err = fmt.Errorf("tensor %q holds values that are not finite", name)
	}
	return values
}

var widen = map[safetensors.DType]func(uint16) float32{
	safetensors.BF16: func(bits uint16) float32 { return math.Float32frombits(uint32(bits) << 16) },
	safetensors.F16: func(bits uint16) float32 {
		const exponent = 0x7c00
		if bits&exponent == exponent {
			return float32(math.NaN())
		}
		// The product moves the exponent's bias from 15 to 127, subnormals included.
		return math.Float32frombits(uint32(bits&0x8000)<<16|uint32(bits&0x7fff)<<13) * 0x1p112
	},
}
