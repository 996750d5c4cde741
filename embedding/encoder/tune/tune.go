// Package tune fine-tunes the in-process encoder on labelled texts.
//
// Only transformer layers change: Encoder.Static gives the same vectors before
// and after. On one machine, the same texts and settings give the same bytes
// at any thread count.
package tune

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"

	"github.com/turnout-router/turnout/embedding/encoder"
	"github.com/turnout-router/turnout/embedding/encoder/bert"
)

// A Base is a pretrained model in float32. Fit leaves it as it is.
type Base struct {
	frozen  *encoder.Encoder
	weights *bert.Weights
}

// Open reads the model in a folder, as encoder.Open does.
func Open(dir, name string) (*Base, error) {
	frozen, err := encoder.Open(dir, name)
	if err != nil {
		return nil, err
	}
	runtime.GC() // Frees the float32 weights that encoder.Open read, before they are read again.
	weights, err := bert.ReadWeights(dir)
	if err != nil {
		return nil, fmt.Errorf("encoder %s: %w", name, err)
	}
	return &Base{frozen, weights}, nil
}

// Frozen returns the encoder before tuning.
func (b *Base) Frozen() *encoder.Encoder { return b.frozen }

// Settings adjusts Fit. The zero value is the recommended recipe.
type Settings struct {
	Seed uint64
	// Progress, if set, is called after each step, on Fit's goroutine.
	Progress func(done, total int)
	// Epochs is the number of passes over the texts. Zero means 6, or fewer past 5,000 texts.
	Epochs int
	// Rate is the peak learning rate. Zero means 3e-4, or less for a model wider than 384.
	Rate float64
}

func defaultRate(c bert.Config) float64 { return 3e-4 * min(384/float64(c.Hidden), 1) }

func defaultEpochs(texts int) int { return min(ceilDiv(30_000, max(texts, 1)), 6) }

// trainedLayers returns how many of the last layers are trained. Each of their
// weights takes 12 bytes, so a large model trains only some.
func trainedLayers(c bert.Config) int { return min(max(45_000_000/layerWeights(c), 1), c.Layers) }

func layerWeights(c bert.Config) int { return c.Hidden * (4*c.Hidden + 2*c.Intermediate) }

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// Work estimates the floating-point operations of one Fit with default settings,
// on a number of texts that hold a number of tokens in all.
func Work(c bert.Config, texts, tokens int) float64 {
	// A weight costs two operations a token going forwards, and four going backwards.
	perToken := layerWeights(c) * (2*c.Layers + 4*trainedLayers(c))
	return (1 - dropShare) * float64(defaultEpochs(texts)) * float64(tokens) * float64(perToken)
}

// Fit returns an encoder that draws texts of one class together. classes[i]
// lists the classes of texts[i], as any numbers; it is empty for a text that is
// out of scope. Calls may overlap, but each uses all threads and its own memory.
func (b *Base) Fit(ctx context.Context, texts []string, classes [][]int, s Settings) (*encoder.Encoder, error) {
	if len(texts) == 0 || len(texts) != len(classes) {
		return nil, fmt.Errorf("tuning needs texts and the classes of each, and got %d and %d", len(texts), len(classes))
	}
	if s.Epochs < 0 || s.Rate < 0 {
		return nil, errors.New("tuning needs epochs and a rate that are not negative")
	}
	examples, err := b.examples(ctx, texts, classes)
	if err != nil {
		return nil, err
	}
	runtime.GC() // Lets this run take over the memory of the one before.
	weights, err := train(ctx, b.weights, examples, s)
	if err != nil {
		return nil, err
	}
	return b.frozen.WithWeights(weights)
}

// examples numbers the classes in order of appearance. Out-of-scope texts form one more.
func (b *Base) examples(ctx context.Context, texts []string, classes [][]int) ([]example, error) {
	vectors, err := b.frozen.Embed(ctx, texts)
	if err != nil {
		return nil, err
	}
	examples, numbers := make([]example, len(texts)), map[int]int{}
	for i, text := range texts {
		e := example{ids: b.frozen.Tokenize(text).IDs, frozen: vectors[i].Values}
		given := slices.Compact(slices.Sorted(slices.Values(classes[i])))
		if len(given) == 0 {
			given = []int{math.MinInt}
		}
		for _, class := range given {
			if _, ok := numbers[class]; !ok {
				numbers[class] = len(numbers)
			}
			e.classes = append(e.classes, numbers[class])
		}
		examples[i] = e
	}
	return examples, nil
}
