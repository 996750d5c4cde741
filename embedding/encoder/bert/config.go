package bert

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"github.com/turnout-router/turnout/internal/kernels"
)

// Ways to pool a text's tokens.
const (
	Mean = "mean"
	CLS  = "cls"
)

// Bounds on a network's shape, far above any sentence encoder's.
const (
	maxWidth      = 1 << 14
	maxLayers     = 256
	maxTokens     = 1 << 13
	maxVocabulary = 1 << 22
)

// mpnetBuckets is fixed in MPNet's reference code, whatever config.json says.
const mpnetBuckets = 32

// Config is a network's shape.
type Config struct {
	Vocabulary   int `json:"vocabulary"`
	Hidden       int `json:"hidden"`
	Intermediate int `json:"intermediate"`
	Heads        int `json:"heads"`
	Layers       int `json:"layers"`
	// MaxTokens is the longest text, special tokens included.
	MaxTokens int `json:"max_tokens"`
	// Buckets is the number of relative position biases for each head, or 0.
	Buckets int     `json:"buckets"`
	Epsilon float32 `json:"epsilon"`
	Pooling string  `json:"pooling"`
}

// HeadSize returns the width of one attention head.
func (c Config) HeadSize() int { return c.Hidden / c.Heads }

// Bucket returns the row of RelativeBias that is added to the score of a key
// that comes offset places after the query. Near offsets have a bucket each;
// far ones share buckets on a logarithmic scale, up to 128.
func (c Config) Bucket(offset int) int {
	half, first := c.Buckets/2, 0
	if offset > 0 {
		first = half
	}
	distance, exact := max(offset, -offset), half/2
	if distance < exact {
		return first + distance
	}
	far := math.Log2(float64(distance)/float64(exact)) / math.Log2(128/float64(exact))
	return first + min(exact+int(far*float64(half-exact)), half-1)
}

// Validate reports a shape that cannot be run.
func (c Config) Validate() error {
	within := func(n, most int) bool { return 0 < n && n <= most }
	switch {
	case !within(c.Vocabulary, maxVocabulary), !within(c.Hidden, maxWidth), !within(c.Intermediate, maxWidth),
		!within(c.Heads, c.Hidden), !within(c.Layers, maxLayers), !within(c.MaxTokens, maxTokens),
		c.Buckets != 0 && c.Buckets != mpnetBuckets, !(c.Epsilon > 0):
		return errors.New("a size of the network is missing or out of range")
	case c.Hidden%(c.Heads*kernels.Lanes) != 0, c.Intermediate%kernels.Lanes != 0:
		return unsupported("a head or feed-forward width that is not a multiple of %d", kernels.Lanes)
	case c.Pooling != Mean && c.Pooling != CLS:
		return unsupported("pooling %q", c.Pooling)
	}
	return nil
}

// unsupported returns the error for a model that needs something that this network lacks.
func unsupported(format string, args ...any) error {
	return fmt.Errorf("the in-process encoder runs BERT and MPNet models and does not support %s: "+
		"serve this model with Ollama and pass --embedder ollama:NAME", fmt.Sprintf(format, args...))
}

// ParseConfig reads a Hugging Face config.json. MaxTokens is all that the
// position table allows, and Pooling is Mean.
func ParseConfig(configJSON []byte) (Config, error) {
	var kind struct {
		ModelType string `json:"model_type"`
	}
	if err := json.Unmarshal(configJSON, &kind); err != nil {
		return Config{}, fmt.Errorf("config.json: %w", err)
	}
	family, ok := families[kind.ModelType]
	if !ok {
		return Config{}, unsupported("the architecture %q", kind.ModelType)
	}
	file := struct {
		Vocabulary   int     `json:"vocab_size"`
		Hidden       int     `json:"hidden_size"`
		Intermediate int     `json:"intermediate_size"`
		Heads        int     `json:"num_attention_heads"`
		Layers       int     `json:"num_hidden_layers"`
		Positions    int     `json:"max_position_embeddings"`
		Epsilon      float32 `json:"layer_norm_eps"`
		Activation   string  `json:"hidden_act"`
		PositionType string  `json:"position_embedding_type"`
		Decoder      bool    `json:"is_decoder"`
	}{Epsilon: 1e-12, Activation: "gelu", PositionType: "absolute"}
	if err := json.Unmarshal(configJSON, &file); err != nil {
		return Config{}, fmt.Errorf("config.json: %w", err)
	}
	switch {
	case file.Activation != "gelu":
		return Config{}, unsupported("the activation %q", file.Activation)
	case file.PositionType != "absolute":
		return Config{}, unsupported("%q position embeddings", file.PositionType)
	case file.Decoder:
		return Config{}, unsupported("a decoder")
	}
	c := Config{
		Vocabulary: file.Vocabulary, Hidden: file.Hidden, Intermediate: file.Intermediate, Heads: file.Heads,
		Layers: file.Layers, MaxTokens: min(file.Positions-family.firstPosition, maxTokens),
		Buckets: family.buckets, Epsilon: file.Epsilon, Pooling: Mean,
	}
	return c, c.Validate()
}
