package encoder

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/turnout-router/turnout/embedding"
	"github.com/turnout-router/turnout/embedding/encoder/bert"
	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/parallel"
)

// batchTokens is the size of a batch whose activations stay in a core's own cache.
const batchTokens = 96

// EmbedTokens is Embed for texts that are already tokenized.
func (e *Encoder) EmbedTokens(ctx context.Context, texts []Tokens) ([]embedding.Vector, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	dim := e.dim()
	vectors, values := make([]embedding.Vector, len(texts)), make([]float32, len(texts)*dim)
	for i, t := range texts {
		if err := e.checkTokens(t); err != nil {
			return nil, err
		}
		vectors[i] = embedding.Vector{Values: values[i*dim:][:dim:dim], Truncated: t.Truncated}
	}
	// Each thread takes whole batches. Once there are too few, the crew shares out their rows.
	cuts := cutBatches(texts)
	parallel.For(len(cuts)-1, func(b int) {
		if ctx.Err() == nil {
			p := e.startPass(values[cuts[b]*dim:cuts[b+1]*dim], texts[cuts[b]:cuts[b+1]])
			defer p.finish()
			if e.params.Middle {
				bert.ForwardWithMiddle(p, &e.params.Network)
				kernels.Scale(math.Sqrt2/2, p.out)
			} else {
				bert.Forward(p, &e.params.Network)
			}
		}
	})
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return vectors, nil
}

func (e *Encoder) checkTokens(t Tokens) error {
	c := e.params.Config
	switch {
	case len(t.IDs) == 0:
		return embedding.ErrBlank
	case len(t.IDs) > c.MaxTokens:
		return fmt.Errorf("a text has %d tokens and the encoder reads %d", len(t.IDs), c.MaxTokens)
	case slices.Min(t.IDs) < 0 || int(slices.Max(t.IDs)) >= c.Vocabulary:
		return fmt.Errorf("a token lies outside the encoder's vocabulary of %d", c.Vocabulary)
	}
	return nil
}

// cutBatches returns where each batch starts, and then len(texts).
func cutBatches(texts []Tokens) []int {
	var cuts []int
	size := 0
	for i, t := range texts {
		if size += len(t.IDs); i == 0 || size > batchTokens {
			cuts, size = append(cuts, i), len(t.IDs)
		}
	}
	return append(cuts, len(texts))
}
