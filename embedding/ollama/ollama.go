// Package ollama embeds texts with a model on an Ollama server.
package ollama

import (
	"cmp"
	"context"

	"github.com/ollama/ollama/api"

	"github.com/turnout-router/turnout/embedding"
	"github.com/turnout-router/turnout/internal/service"
)

const (
	// batchTexts is small because Ollama embeds one text at a time, and other callers wait for the batch.
	batchTexts = 32
	// mostTokens is where newer servers cut a text whatever the model reads.
	// Asking for it gives the same vectors on every version and machine.
	mostTokens = 2048
)

// An Embedder is an embedding.Embedder on Ollama.
type Embedder struct {
	*service.Embedder
	model  *service.Ollama
	window int
}

// New checks that the server of OLLAMA_HOST runs and has an embedding model of this name, and loads it.
func New(ctx context.Context, name string) (*Embedder, error) {
	model, err := service.OpenOllama(ctx, name, service.ForEmbedding)
	if err != nil {
		return nil, err
	}
	e := &Embedder{model: model, window: min(cmp.Or(model.Window, mostTokens), mostTokens)}
	id := embedding.Identity{Backend: embedding.Ollama, Name: model.Name, Digest: model.Digest}
	// A text that is likely too long goes alone, so that it fails no batch.
	e.Embedder, err = service.NewEmbedder(ctx, id, model.Source, service.Batching{Texts: batchTexts, AloneBytes: 3 * e.window, Send: e.send})
	if err != nil {
		return nil, err
	}
	return e, nil
}

// send first forbids truncation, because a refusal is the only sign that a text is too long.
func (e *Embedder) send(ctx context.Context, texts []string) ([]embedding.Vector, error) {
	req := &api.EmbedRequest{Model: e.model.Name, Input: texts, Truncate: new(false), Options: map[string]any{"num_ctx": e.window}}
	resp, err := e.model.API.Embed(ctx, req)
	if service.Details(err).Kind == service.TooLong && len(texts) == 1 {
		*req.Truncate = true
		resp, err = e.model.API.Embed(ctx, req)
	}
	if err != nil {
		return nil, e.model.Clean(err)
	}
	vectors := make([]embedding.Vector, len(resp.Embeddings))
	for i, values := range resp.Embeddings {
		vectors[i] = embedding.Vector{Values: values, Truncated: *req.Truncate}
	}
	return vectors, nil
}
