package classifier

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/kernels/dense"
	"github.com/turnout-router/turnout/internal/tensors"
)

// A Table holds a weight for each input and intent, as int8 under one scale.
// A table over dense inputs has a second plane with what rounding left over,
// because hundreds of rounding errors add up in each score.
type Table struct {
	rows, planes, width int
	values              []int8 // rows × planes × width
	scale               float32
	all                 []int32 // 0, 1, ... rows-1
}

// fineSteps is how many steps of the second plane make one of the first.
const fineSteps = 254

func padded(n int) int { return (n + kernels.Lanes - 1) / kernels.Lanes * kernels.Lanes }

func newTable(w dense.Matrix, planes int) *Table {
	t := &Table{rows: w.Rows, planes: planes, width: padded(w.Cols)}
	t.values = make([]int8, t.rows*planes*t.width)
	largest := float32(1e-20)
	for i := range w.Rows {
		for _, x := range w.Row(i) {
			if x > largest || -x > largest {
				largest = max(x, -x)
			}
		}
	}
	t.scale = largest / math.MaxInt8
	for i := range w.Rows {
		row := t.values[i*planes*t.width:]
		for j, x := range w.Row(i) {
			steps := float64(x / t.scale)
			coarse := math.RoundToEven(steps)
			row[j] = int8(coarse)
			if planes == 2 {
				row[t.width+j] = int8(math.RoundToEven((steps - coarse) * fineSteps))
			}
		}
	}
	return t.numbered()
}

func (t *Table) numbered() *Table {
	if t.planes == 2 {
		t.all = make([]int32, t.rows)
		for i := range t.all {
			t.all[i] = int32(i)
		}
	}
	return t
}

// add adds the weighted sum of the given rows to scores.
func (t *Table) add(scores []float32, rows []int32, weights []float32) {
	pooled := floatScratch.Get().(*[]float32)
	defer floatScratch.Put(pooled)
	sums := resized(pooled, t.planes*t.width)
	clear(sums)
	kernels.AddRows(sums, t.values, len(sums), rows, weights)
	kernels.Axpy(t.scale, sums[:len(scores)], scores)
	if t.planes == 2 {
		kernels.Axpy(t.scale/fineSteps, sums[t.width:][:len(scores)], scores)
	}
}

// floatScratch gives a core back the buffers that it has in its own cache.
var floatScratch = sync.Pool{New: func() any { return new([]float32) }}

func resized(buffer *[]float32, n int) []float32 {
	*buffer = slices.Grow((*buffer)[:0], n)[:n]
	return *buffer
}

// at returns one weight of a table with two planes.
func (t *Table) at(row, col int) float32 {
	planes := t.values[row*t.planes*t.width+col:]
	return t.scale * (float32(planes[0]) + float32(planes[t.width])/fineSteps)
}

// Ints returns the first plane as inputs × intents, with its scale.
func (t *Table) Ints(intents int) (values []int8, scale float32) {
	for i := range t.rows {
		values = append(values, t.values[i*t.planes*t.width:][:intents]...)
	}
	return values, t.scale
}

// Floats returns the weights as inputs × intents.
func (t *Table) Floats(intents int) []float32 {
	weights := make([]float32, t.rows*intents)
	for i := range t.rows {
		t.add(weights[i*intents:][:intents], []int32{int32(i)}, []float32{1})
	}
	return weights
}

func (t *Table) tensors() tensors.Set {
	if t == nil {
		return nil
	}
	return tensors.Set{"values": tensors.Of(t.values, t.rows, t.planes, t.width), "scale": tensors.Of([]float32{t.scale})}
}

// loadTable returns nil for an empty set.
func loadTable(set tensors.Set, rows, planes, intents int) (*Table, error) {
	if len(set) == 0 {
		return nil, nil
	}
	values, err1 := tensors.Get[int8](set, "values", rows, planes, padded(intents))
	scale, err2 := tensors.Get[float32](set, "scale", 1)
	if err := cmp.Or(err1, err2); err != nil {
		return nil, fmt.Errorf("weights: %w", err)
	}
	return (&Table{rows: rows, planes: planes, width: padded(intents), values: values, scale: scale[0]}).numbered(), nil
}
