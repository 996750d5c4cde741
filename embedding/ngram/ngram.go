// Package ngram is an embedder that needs no download: it hashes a text's
// words and character runs into a vector. It sees spelling, not meaning.
package ngram

import (
	"context"
	"slices"
	"strings"

	"github.com/turnout-router/turnout/embedding"
	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/ngrams"
	"github.com/turnout-router/turnout/internal/parallel"
)

// Bits is how many high bits of a hash choose its dimension. The next bit is its sign.
const Bits = 10

// Embedder implements embedding.Embedder. Its zero value is ready.
type Embedder struct{}

// Identity implements embedding.Embedder.
func (Embedder) Identity() embedding.Identity {
	return embedding.Identity{Backend: embedding.Ngram, Name: embedding.Ngram, Dim: 1 << Bits}
}

// Embed implements embedding.Embedder.
func (Embedder) Embed(ctx context.Context, texts []string) ([]embedding.Vector, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for _, text := range texts {
		if strings.TrimSpace(text) == "" {
			return nil, embedding.ErrBlank
		}
	}
	vectors := make([]embedding.Vector, len(texts))
	parallel.Chunks(len(texts), 64, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			vectors[i] = Vector(texts[i])
		}
	})
	return vectors, nil
}

// Vector embeds one text.
func Vector(text string) embedding.Vector {
	values := make([]float32, 1<<Bits)
	// Half a count keeps the vector off zero, even for a text with no word.
	values[0] = 0.5
	ngrams.Hashes(text, func(words, runs []uint32) {
		for _, h := range slices.Concat(words, runs) {
			values[h>>(32-Bits)] += 1 - 2*float32(h>>(31-Bits)&1)
		}
	})
	kernels.Normalize(values)
	return embedding.Vector{Values: values, Truncated: ngrams.Truncates(text)}
}
