package tune

import (
	"slices"

	"github.com/turnout-router/turnout/embedding/encoder/bert"
	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/kernels/dense"
	"github.com/turnout-router/turnout/internal/parallel"
)

// rowChunk is the number of tokens that a thread takes at a time.
const rowChunk = 32

// A learner is given each parameter's gradient as soon as the backward pass has
// no more use for the parameter, so the whole gradient is never held.
type learner interface {
	trains(parameter []float32) bool
	// learn is called for one parameter at a time, and may change it.
	learn(parameter, gradient []float32)
}

// A tape is the back end of package bert that can also run backwards.
// It trains whole transformer layers, from the last down to any depth.
type tape struct {
	weights *bert.Weights
	learner learner
	// buckets[MaxTokens+offset] is Config.Bucket(offset).
	buckets []int
	ones    []float32

	// The batch. Text i has the rows from starts[i] to starts[i+1].
	texts  [][]int32
	starts []int
	undo   []func()

	// Buffers outlive a batch. They are listed by width, and hold maxRows rows.
	maxRows   int
	all, free map[int][][]float32
	gradient  []float32
}

// A value has a row for each token of the batch, or after pooling for each text.
type value struct {
	dense.Matrix
	// tracked reports that the value depends on a trained parameter.
	tracked bool
	// gradient is empty until the backward pass reaches the value.
	gradient dense.Matrix
}

// newTape returns a tape for batches of at most maxRows tokens.
func newTape(w *bert.Weights, l learner, maxRows int) *tape {
	c := w.Config
	widest := max(3*c.Hidden, c.Intermediate)
	t := &tape{
		weights: w, learner: l, maxRows: maxRows, ones: slices.Repeat([]float32{1}, widest),
		all: map[int][][]float32{}, free: map[int][][]float32{}, gradient: make([]float32, widest*c.Hidden),
	}
	for offset := -c.MaxTokens; c.Buckets > 0 && offset < c.MaxTokens; offset++ {
		t.buckets = append(t.buckets, c.Bucket(offset))
	}
	return t
}

// tapeBytes returns about how much memory a tape needs for each token of a batch.
func tapeBytes(c bert.Config) int { return 4 * (c.Layers + 1) * (8*c.Hidden + 2*c.Intermediate) }

// forward returns the texts' unit vectors, and zeros for the caller to add their gradient to.
func (t *tape) forward(texts [][]int32) (vectors, gradient dense.Matrix) {
	t.texts, t.starts, t.undo = texts, append(t.starts[:0], 0), t.undo[:0]
	for i, ids := range texts {
		t.starts = append(t.starts, t.starts[i]+len(ids))
	}
	for width, buffers := range t.all {
		t.free[width] = append(t.free[width][:0], buffers...)
	}
	out := bert.Forward(t, &t.weights.Network)
	return out.Matrix, out.gradient
}

// backward hands the learner the gradient of every parameter that it trains.
func (t *tape) backward() {
	for _, step := range slices.Backward(t.undo) {
		step()
	}
}

// record notes the backward step that follows from out's gradient.
func (t *tape) record(out *value, step func()) *value {
	if out.tracked {
		t.undo = append(t.undo, step)
	}
	return out
}

func (t *tape) rows() int { return t.starts[len(t.texts)] }

// take returns a matrix of stale values, with a row for each token.
func (t *tape) take(width int) dense.Matrix {
	if len(t.free[width]) == 0 {
		buffer := make([]float32, t.maxRows*width)
		t.all[width], t.free[width] = append(t.all[width], buffer), append(t.free[width], buffer)
	}
	last := len(t.free[width]) - 1
	buffer := t.free[width][last]
	t.free[width] = t.free[width][:last]
	return dense.Of(t.rows(), width, buffer)
}

func (t *tape) release(m dense.Matrix) { t.free[m.Cols] = append(t.free[m.Cols], m.Data) }

func (t *tape) eachRow(work func(i int)) {
	parallel.Chunks(t.rows(), rowChunk, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			work(i)
		}
	})
}

// learnSum gives the learner the sum of m's rows as the gradient of bias.
func (t *tape) learnSum(bias []float32, m dense.Matrix) {
	sum := t.gradient[:m.Cols]
	parallel.Chunks(m.Cols, 384, func(lo, hi int) {
		clear(sum[lo:hi])
		for i := range m.Rows {
			kernels.Axpy(1, m.Row(i)[lo:hi], sum[lo:hi])
		}
	})
	t.learner.learn(bias, sum)
}
