// Package encoder runs BERT and MPNet sentence encoders in process, on int8 weights.
// docs/encoder.md describes the method and the stored tensors.
package encoder

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/turnout-router/turnout/embedding"
	"github.com/turnout-router/turnout/embedding/encoder/bert"
	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/parallel"
	"github.com/turnout-router/turnout/internal/tokenizer"
)

// An Encoder is an embedding.Embedder. It is immutable and safe for concurrent use.
// A text's vector is the same, bit for bit, in any batch and at any thread count.
type Encoder struct {
	name, digest string
	params       Parameters
	tokenizer    *tokenizer.Tokenizer
	// biases holds each head's relative position biases, as kernels.Head takes them.
	biases [][]float32
}

// Parameters is everything that decides an Encoder's vectors.
type Parameters struct {
	Config bert.Config
	// A text is trimmed of white space, given Prefix, put in lower case if
	// Lowercase is set, and split as TokenizerJSON says.
	Prefix        string
	Lowercase     bool
	TokenizerJSON []byte
	// Middle doubles a vector: see Encoder.WithMiddle.
	Middle bool
	// Token t's vector is TokenScales[t] times row t of Tokens, [Vocabulary × Hidden].
	Tokens      []int8
	TokenScales []float32
	bert.Network[*Linear]
}

// A Linear is a quantised linear layer: Weight·(x∘Smoothing) + Bias,
// where each token's x∘Smoothing is rounded to 8 bits over its own range.
type Linear struct {
	Weight          *kernels.Matrix
	Bias, Smoothing []float32
}

// Tokens is a text as the network reads it.
type Tokens struct {
	IDs []int32
	// Truncated reports that the text was longer than the model reads.
	Truncated bool
}

// newEncoder takes parameters whose shapes fit their Config, and the tokenizer that they describe.
func newEncoder(name, digest string, p Parameters, t *tokenizer.Tokenizer) *Encoder {
	return &Encoder{name: name, digest: digest, params: p, tokenizer: t, biases: headBiases(p.Config, p.RelativeBias)}
}

func headBiases(c bert.Config, table []float32) [][]float32 {
	reach := c.MaxTokens + kernels.Lanes
	biases := slices.Repeat([][]float32{make([]float32, 2*reach)}, c.Heads)
	if c.Buckets == 0 {
		return biases
	}
	for head := range biases {
		biases[head] = make([]float32, 2*reach)
	}
	for i := range 2 * reach {
		for head, bias := range table[c.Bucket(reach-i)*c.Heads:][:c.Heads] {
			biases[head][i] = bias
		}
	}
	return biases
}

// Identity implements embedding.Embedder.
func (e *Encoder) Identity() embedding.Identity {
	return embedding.Identity{
		Backend: embedding.Encoder, Name: e.name, Digest: e.digest, Prefix: e.params.Prefix, Dim: e.dim(),
	}
}

func (e *Encoder) dim() int {
	if e.params.Middle {
		return 2 * e.params.Config.Hidden
	}
	return e.params.Config.Hidden
}

// WithMiddle returns an encoder on the same weights whose vectors are, or are
// not, doubled: the pooled middle layer and then the usual vector, each of
// length √½. The middle layer keeps more of a sentence's form.
func (e *Encoder) WithMiddle(middle bool) *Encoder {
	changed := *e
	changed.params.Middle = middle
	return &changed
}

// Parameters returns the encoder's own parameters, which must not be changed.
func (e *Encoder) Parameters() *Parameters { return &e.params }

// Tokenize splits a text, with the model's prefix and special tokens.
func (e *Encoder) Tokenize(text string) Tokens {
	text = e.params.Prefix + strings.TrimSpace(text)
	if e.params.Lowercase {
		text = strings.ToLower(text)
	}
	ids, truncated := e.tokenizer.Encode(text, e.params.Config.MaxTokens)
	return Tokens{IDs: ids, Truncated: truncated}
}

// Embed implements embedding.Embedder.
func (e *Encoder) Embed(ctx context.Context, texts []string) ([]embedding.Vector, error) {
	if slices.ContainsFunc(texts, func(text string) bool { return strings.TrimSpace(text) == "" }) {
		return nil, embedding.ErrBlank
	}
	tokens := make([]Tokens, len(texts))
	parallel.Chunks(len(texts), 64, func(lo, hi int) {
		for i := lo; i < hi && ctx.Err() == nil; i++ {
			tokens[i] = e.Tokenize(texts[i])
		}
	})
	return e.EmbedTokens(ctx, tokens)
}

// Static sets dst to the mean of the embedding layer's outputs for tokens that
// Tokenize gave. It runs no transformer layer and does not allocate.
func (e *Encoder) Static(dst []float32, t Tokens) {
	hidden := e.params.Config.Hidden
	buffer := tokenRows.Get().(*[]float32)
	defer tokenRows.Put(buffer)
	dst, row := dst[:hidden], resize(buffer, hidden)
	clear(dst)
	for position := range t.IDs {
		e.embedToken(row, t.IDs, position, e.params.EmbeddingNorm)
		kernels.Axpy(1/float32(len(t.IDs)), row, dst)
	}
}

var tokenRows = sync.Pool{New: func() any { return new([]float32) }}

// embedToken sets dst to the embedding layer's output for one of a text's tokens.
func (e *Encoder) embedToken(dst []float32, ids []int32, position int, n *bert.Norm) {
	p := &e.params
	clear(dst)
	kernels.AddRows(dst, p.Tokens, len(dst), ids[position:position+1], p.TokenScales[ids[position]:])
	kernels.AddNorm(dst, p.Positions[position*len(dst):], n.Gain, n.Bias, p.Config.Epsilon)
}
