package tune

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"

	"github.com/turnout-router/turnout/embedding/encoder/bert"
	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/kernels/dense"
)

const (
	batchTexts = 32
	// batchBytes bounds the tape's memory: a batch of long texts holds fewer of them.
	batchBytes = 256 << 20
	// warmUp is the share of the steps over which the rate rises. It then falls to zero.
	warmUp      = 0.1
	weightDecay = 0.01
	// dropShare is the chance that a token is left out of a text for one step.
	dropShare = 0.1
)

// keptChange returns how far the result lies from the pretrained weights towards the trained
// ones. Stopping short is more accurate on unseen texts, and better at telling strangers. The
// fewer the classes, the more training collapses the space onto them, so the less is kept.
func keptChange(classes int) float32 { return min(max(float32(classes)/100, 0.2), 0.6) }

// An example is a training text.
type example struct {
	ids []int32
	// classes is never empty, and no class from 0 to the highest lacks an example.
	classes []int
	frozen  []float32
}

// train returns tuned weights, which share with base whatever is not trained.
func train(ctx context.Context, base *bert.Weights, examples []example, s Settings) (*bert.Weights, error) {
	rng, layers := rand.New(rand.NewPCG(s.Seed, 0)), trainedLayers(base.Config)
	epochs, rate := cmp.Or(s.Epochs, defaultEpochs(len(examples))), cmp.Or(s.Rate, defaultRate(base.Config))
	batches := plan(examples, epochs, batchBytes/tapeBytes(base.Config), rng)
	t, texts := newTrainer(base, layers, examples, batches), make([][]int32, batchTexts)
	for step, batch := range batches {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for i, e := range batch {
			texts[i] = appendThinned(texts[i][:0], e.ids, rng)
		}
		if loss := t.step(batch, texts[:len(batch)], rate*rateShare(step, len(batches))); math.IsNaN(loss) {
			return nil, errors.New("tuning diverged: its loss is no longer a number")
		}
		if s.Progress != nil {
			s.Progress(step+1, len(batches))
		}
	}
	pretrained, kept := parametersOf(base, layers), keptChange(t.objective.prototypes.Rows)
	for i, p := range parametersOf(t.tape.weights, layers) {
		kernels.Scale(kept, p)
		kernels.Axpy(1-kept, pretrained[i], p)
	}
	return t.tape.weights, nil
}

// appendThinned appends ids with some left out. The special tokens at the ends stay, and at least one between them.
func appendThinned(dst, ids []int32, rng *rand.Rand) []int32 {
	start := len(dst)
	for i, id := range ids {
		if i == 0 || i == len(ids)-1 || rng.Float32() >= dropShare {
			dst = append(dst, id)
		}
	}
	if len(dst)-start <= 2 {
		return append(dst[:start], ids...)
	}
	return dst
}

// A trainer changes a copy of a model's last layers, a batch at a time.
type trainer struct {
	tape      *tape
	objective *objective
	optimizer *optimizer
	steps     int
}

func newTrainer(base *bert.Weights, layers int, examples []example, batches [][]*example) *trainer {
	w, o := cloneLast(base, layers), newObjective(examples)
	adam := newOptimizer(append(parametersOf(w, layers), o.prototypes.Data)...)
	maxRows := 0
	for _, batch := range batches {
		maxRows = max(maxRows, tokensIn(batch))
	}
	return &trainer{tape: newTape(w, adam, maxRows), objective: o, optimizer: adam}
}

// step learns from one batch, read as the given texts, and returns the loss that it had.
func (t *trainer) step(batch []*example, texts [][]int32, rate float64) float64 {
	t.steps++
	t.optimizer.step = dense.NewAdamW(t.steps, rate, weightDecay)
	vectors, gradient := t.tape.forward(texts)
	loss := t.objective.differentiate(batch, vectors, gradient, t.optimizer)
	t.objective.remember(batch, vectors)
	t.tape.backward()
	return loss
}

// rateShare returns the share of the peak rate to use at a step, counted from 0.
func rateShare(step, steps int) float64 {
	at := (float64(step) + 0.5) / float64(steps)
	return min(at/warmUp, (1-at)/(1-warmUp))
}

// plan shuffles the examples once for each epoch and cuts the whole run into batches.
func plan(examples []example, epochs, maxTokens int, rng *rand.Rand) (batches [][]*example) {
	var batch []*example
	for range epochs {
		for _, i := range rng.Perm(len(examples)) {
			if len(batch) == batchTexts || len(batch) > 0 && tokensIn(batch)+len(examples[i].ids) > maxTokens {
				batches, batch = append(batches, batch), nil
			}
			batch = append(batch, &examples[i])
		}
	}
	return append(batches, batch)
}

func tokensIn(batch []*example) (n int) {
	for _, e := range batch {
		n += len(e.ids)
	}
	return n
}
