// Package embedding defines what turnout asks of a sentence embedder.
// The packages beneath it are the implementations.
package embedding

import (
	"context"
	"errors"
)

// Back ends, as Identity.Backend names them.
const (
	Encoder = "encoder"
	Ngram   = "ngram"
	Ollama  = "ollama"
	OpenAI  = "openai"
)

// ErrBlank is returned for a text that is empty or only white space.
var ErrBlank = errors.New("blank text cannot be embedded")

// An Embedder turns texts into unit vectors. It is safe for concurrent use,
// and a text's vector does not depend on the other texts in the call.
type Embedder interface {
	Identity() Identity
	// Embed returns one vector for each text, in order.
	Embed(ctx context.Context, texts []string) ([]Vector, error)
}

// A Vector is the embedding of one text.
type Vector struct {
	Values []float32
	// Truncated reports that the text was longer than the model reads.
	Truncated bool
}

// Identity tells embedders apart: equal identities give equal vectors.
type Identity struct {
	Backend string `json:"backend"`
	Name    string `json:"name"`
	// Digest changes when the weights do. It is empty where a service gives none.
	Digest string `json:"digest,omitempty"`
	// Prefix is what the embedder puts before every text.
	Prefix string `json:"prefix,omitempty"`
	Dim    int    `json:"dim"`
}

// Remote reports whether the vectors come from a service.
func (id Identity) Remote() bool { return id.Backend == Ollama || id.Backend == OpenAI }

// String returns the name as the --embedder flag takes it.
func (id Identity) String() string {
	if id.Remote() {
		return id.Backend + ":" + id.Name
	}
	return id.Name
}
