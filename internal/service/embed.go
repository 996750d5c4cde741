package service

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"strings"

	"github.com/turnout-router/turnout/embedding"
)

// batchBytes keeps a batch far below OpenAI's 300,000 tokens, and short enough for a CPU to finish in time.
const batchBytes = 32 << 10

// Batching says how to send texts to a service.
type Batching struct {
	// Texts is the most texts in one request.
	Texts int
	// AloneBytes, if set, is the length past which a text gets a request of its own.
	AloneBytes int
	// Send makes one request. Its vectors are checked and normalised afterwards.
	Send func(ctx context.Context, texts []string) ([]embedding.Vector, error)
}

// An Embedder is an embedding.Embedder on a service.
type Embedder struct {
	id       embedding.Identity
	batching Batching
}

// NewEmbedder completes the identity with the model's task prefix and, by embedding one word, its dimension.
// The source, if known, gives a model under an alias its prefix.
func NewEmbedder(ctx context.Context, id embedding.Identity, source string, batching Batching) (*Embedder, error) {
	id.Prefix = cmp.Or(taskPrefix(id.Name), taskPrefix(source))
	e := &Embedder{id, batching}
	probe, err := e.send(ctx, []string{id.Prefix + "hello"})
	if err != nil {
		return nil, fmt.Errorf("%s cannot embed: %w", id, err)
	}
	e.id.Dim = len(probe[0].Values)
	return e, nil
}

// Identity implements embedding.Embedder.
func (e *Embedder) Identity() embedding.Identity { return e.id }

// Embed implements embedding.Embedder.
func (e *Embedder) Embed(ctx context.Context, texts []string) ([]embedding.Vector, error) {
	inputs := make([]string, len(texts))
	for i, text := range texts {
		if strings.TrimSpace(text) == "" {
			return nil, fmt.Errorf("text %d: %w", i+1, embedding.ErrBlank)
		}
		inputs[i] = e.id.Prefix + text
	}
	vectors := make([]embedding.Vector, 0, len(texts))
	for len(inputs) > 0 {
		n := e.batching.next(inputs)
		batch, err := e.embed(ctx, inputs[:n])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", e.id, err)
		}
		vectors, inputs = append(vectors, batch...), inputs[n:]
	}
	return vectors, nil
}

// next returns how many of the texts go in the next request.
func (b Batching) next(texts []string) int {
	var size int
	for i, text := range texts {
		size += len(text)
		if i == b.Texts || size > batchBytes || b.AloneBytes > 0 && len(text) > b.AloneBytes {
			return max(i, 1)
		}
	}
	return len(texts)
}

// embed halves a batch that one of its texts spoils, and shortens a text that the service finds too long.
func (e *Embedder) embed(ctx context.Context, texts []string) ([]embedding.Vector, error) {
	vectors, err := e.send(ctx, texts)
	fault := Details(err)
	spoiled := fault.Kind == TooLong || fault.Kind == Refused || fault.Kind == Failed && fault.Status == http.StatusInternalServerError
	if !spoiled {
		return vectors, err
	}
	if half := len(texts) / 2; half > 0 {
		if vectors, err = e.embed(ctx, texts[:half]); err != nil {
			return nil, err
		}
		rest, err := e.embed(ctx, texts[half:])
		return append(vectors, rest...), err
	}
	const shortest = 64
	text := strings.TrimPrefix(texts[0], e.id.Prefix)
	if fault.Kind != TooLong || len(text) < shortest {
		return nil, fmt.Errorf("the text that starts %.40q failed: %w", text, err)
	}
	if vectors, err = e.embed(ctx, []string{e.id.Prefix + strings.ToValidUTF8(text[:len(text)*3/4], "")}); err != nil {
		return nil, err
	}
	vectors[0].Truncated = true
	return vectors, nil
}

func (e *Embedder) send(ctx context.Context, texts []string) (vectors []embedding.Vector, err error) {
	err = Retry(ctx, Timeout, Tries, func(ctx context.Context) error {
		vectors, err = e.batching.Send(ctx, texts)
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(vectors) != len(texts) {
		return nil, fmt.Errorf("the service sent %d vectors for %d texts", len(vectors), len(texts))
	}
	for _, v := range vectors {
		if e.id.Dim != 0 && len(v.Values) != e.id.Dim {
			return nil, fmt.Errorf("the service sent a vector of %d values, not %d", len(v.Values), e.id.Dim)
		}
		var squares float64
		for _, x := range v.Values {
			squares += float64(x) * float64(x)
		}
		if squares == 0 {
			return nil, fmt.Errorf("the service sent an empty or zero vector among %d", len(texts))
		}
		norm := math.Sqrt(squares)
		for i, x := range v.Values {
			v.Values[i] = float32(float64(x) / norm)
		}
	}
	return vectors, nil
}
