// Package openai embeds texts on an OpenAI-compatible server: OpenAI, Gemini, vLLM, llama.cpp or Ollama.
package openai

import (
	"context"
	"errors"

	"github.com/turnout-router/turnout/embedding"
	"github.com/turnout-router/turnout/internal/service"
)

// batchTexts is Gemini's limit, the lowest among the services.
const batchTexts = 100

// An Embedder is an embedding.Embedder on an OpenAI-compatible server.
type Embedder struct {
	*service.Embedder
	model *service.OpenAI
	// window is where the server silently cuts a text, in tokens, or 0 if that is unknown.
	window int
}

// New checks the server, the key and the model, and embeds one word. An empty baseURL means OpenAI.
func New(ctx context.Context, name, baseURL string) (*Embedder, error) {
	model, err := service.OpenOpenAI(ctx, name, baseURL, service.ForEmbedding)
	if err != nil {
		return nil, err
	}
	e := &Embedder{model: model}
	batching := service.Batching{Texts: batchTexts, Send: e.send}
	if model.Ollama != nil {
		// Ollama's /v1 shows a cut only in the request's token count, so a text that might be cut goes alone.
		const newerServersCut, specialTokens = 2048, 2
		e.window = min(model.Ollama.Window, newerServersCut)
		batching.AloneBytes = e.window - specialTokens
	}
	id := embedding.Identity{Backend: embedding.OpenAI, Name: model.Name, Digest: model.Digest}
	if e.Embedder, err = service.NewEmbedder(ctx, id, model.Source, batching); err != nil {
		return nil, err
	}
	return e, nil
}

func (e *Embedder) send(ctx context.Context, texts []string) ([]embedding.Vector, error) {
	var resp struct {
		Data []struct {
			// Index is left out by Gemini when it is 0, and by some servers always.
			Index     *int
			Embedding []float32
		}
		Usage struct {
			Tokens int `json:"prompt_tokens"`
		}
	}
	if err := e.model.Post(ctx, "embeddings", map[string]any{"model": e.model.Name, "input": texts}, &resp); err != nil {
		return nil, err
	}
	var indexed bool
	for _, item := range resp.Data {
		indexed = indexed || item.Index != nil
	}
	// Cut text is tokenized again, which can give a token or two fewer.
	cut := len(texts) == 1 && e.window > 0 && resp.Usage.Tokens >= e.window-2
	vectors := make([]embedding.Vector, len(resp.Data))
	for i, item := range resp.Data {
		if item.Index != nil {
			i = *item.Index
		} else if indexed {
			i = 0
		}
		if i < 0 || i >= len(vectors) || vectors[i].Values != nil {
			return nil, errors.New("the service sent vectors whose indexes do not match the texts")
		}
		vectors[i] = embedding.Vector{Values: item.Embedding, Truncated: cut}
	}
	return vectors, nil
}
