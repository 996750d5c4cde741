package tune

import (
	"math"
	"slices"
	"sync"

	"github.com/turnout-router/turnout/embedding/encoder/bert"
	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/kernels/dense"
	"github.com/turnout-router/turnout/internal/parallel"
)

// Attention implements bert.Backend. The backward step works out the attention
// weights again, which keeps the tape's memory linear in a text's length.
func (t *tape) Attention(x *value, l *bert.Linear) *value {
	qkv := t.Linear(x, l)
	out := &value{Matrix: t.take(x.Cols), tracked: qkv.tracked}
	t.eachHead(qkv.Matrix, func(h head) {
		dense.MulSerial(h.part(out.Matrix, 0), 1, h.weights, false, h.part(qkv.Matrix, values), false, 0)
	})
	return t.record(out, func() {
		qkv.gradient = t.take(qkv.Cols)
		t.eachHead(qkv.Matrix, func(h head) {
			after, scores := h.part(out.gradient, 0), h.spare
			dense.MulSerial(h.part(qkv.gradient, values), 1, h.weights, true, after, false, 0)
			dense.MulSerial(scores, 1, after, false, h.part(qkv.Matrix, values), true, 0)
			for i := range scores.Rows {
				weights, row := h.weights.Row(i), scores.Row(i)
				mean := kernels.Dot(weights, row)
				for j, weight := range weights {
					row[j] = weight * (row[j] - mean)
				}
			}
			dense.MulSerial(h.part(qkv.gradient, queries), h.scale, scores, false, h.part(qkv.Matrix, keys), false, 0)
			dense.MulSerial(h.part(qkv.gradient, keys), h.scale, scores, true, h.part(qkv.Matrix, queries), false, 0)
		})
		t.release(out.gradient)
	})
}

// The thirds of a QKV layer's output.
const (
	queries = iota
	keys
	values
)

// A head is one attention head on one text.
type head struct {
	firstRow, firstCol, size, hidden int
	scale                            float32
	// weights has a row for each query and a column for each key. spare is scratch of that shape.
	weights, spare dense.Matrix
}

// part returns the head's rows and columns within the given third of m.
func (h *head) part(m dense.Matrix, third int) dense.Matrix {
	col := third*h.hidden + h.firstCol
	return m.Slice(h.firstRow, h.firstRow+h.weights.Rows, col, col+h.size)
}

var headScratch = sync.Pool{New: func() any { return new([]float32) }}

// eachHead calls work, in parallel, with the attention weights of every head on every text.
func (t *tape) eachHead(qkv dense.Matrix, work func(head)) {
	c := t.weights.Config
	parallel.Chunks(len(t.texts)*c.Heads, 6, func(lo, hi int) {
		scratch := headScratch.Get().(*[]float32)
		defer headScratch.Put(scratch)
		for task := lo; task < hi; task++ {
			text, index := task/c.Heads, task%c.Heads
			n := len(t.texts[text])
			*scratch = slices.Grow(*scratch, 2*n*n)
			h := head{
				firstRow: t.starts[text], firstCol: index * c.HeadSize(), size: c.HeadSize(), hidden: c.Hidden,
				scale:   float32(1 / math.Sqrt(float64(c.HeadSize()))),
				weights: dense.Of(n, n, *scratch), spare: dense.Of(n, n, (*scratch)[n*n:2*n*n]),
			}
			dense.MulSerial(h.weights, h.scale, h.part(qkv, queries), false, h.part(qkv, keys), true, 0)
			for query := range n {
				row := h.weights.Row(query)
				if c.Buckets > 0 {
					for key, bucket := range t.buckets[c.MaxTokens-query:][:n] {
						row[key] += t.weights.RelativeBias[bucket*c.Heads+index]
					}
				}
				softmax(row)
			}
			work(h)
		}
	})
}

// softmax keeps every probability above e⁻²⁰ of the largest. Smaller ones change
// no sum in float32, and would make gradients subnormal, which is slow.
func softmax(scores []float32) {
	floor := kernels.Max(scores) - 20
	for i, score := range scores {
		if score < floor {
			scores[i] = floor
		}
	}
	kernels.Softmax(scores)
}
