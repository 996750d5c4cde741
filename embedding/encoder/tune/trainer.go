package tune

import (
	"math/rand/v2"

	"github.com/turnout-router/turnout/embedding/encoder/bert"
	"github.com/turnout-router/turnout/internal/kernels/dense"
)

const (
	batchTexts = 32
	// batchBytes bounds the tape's memory: a batch of long texts holds fewer of them.
	batchBytes = 256 << 20
	// warmUp is the share of the steps over which the rate rises. It then falls to zero.
	warmUp      = 0.1
	weightDecay = 0.01
)

// An example is a training text.
type example struct {
	ids []int32
	// classes is never empty, and no class from 0 to the highest lacks an example.
	classes []int
	frozen  []float32
}

// A trainer changes a copy of a model's last layers, a batch at a time.
type trainer struct {
	tape      *tape
	objective *objective
	optimizer *optimizer
	steps     int
	texts     [][]int32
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

// step learns from one batch and returns the loss that it had.
func (t *trainer) step(batch []*example, rate float64) float64 {
	t.steps++
	t.optimizer.step = dense.NewAdamW(t.steps, rate, weightDecay)
	t.texts = t.texts[:0]
	for _, e := range batch {
		t.texts = append(t.texts, e.ids)
	}
	vectors, gradient := t.tape.forward(t.texts)
	loss := t.objective.differentiate(batch, vectors, gradient, t.optimizer)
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
