package classifier

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/tensors"
)

// A Head scores every intent. Each way of fitting fills in its own parts of one sum:
//
//	Bias + vector·Dense + ngrams·Ngrams + exp(Gamma·(cosines to Landmarks − 1))·Dual
type Head struct {
	Bias          []float32
	Dense, Ngrams *Table
	Dual          *Dual
	Gamma         float32
	// Landmarks are training vectors. The first InScope of them have an intent.
	Landmarks *kernels.Matrix
	InScope   int
	// Rows gives each landmark's row in the Data. It is not stored.
	Rows []int

	cutOnce  sync.Once
	sections []section
}

// Largest returns the positions of the n largest values, in descending order of value.
func Largest(values []float32, n int) []int {
	top := make([]int, 0, n+1)
	for i, v := range values {
		at := len(top)
		for at > 0 && v > values[top[at-1]] {
			at--
		}
		if at < n {
			top = slices.Insert(top, at, i)
			top = top[:min(len(top), n)]
		}
	}
	return top
}

// setLandmarks stores up to budget rows, taken from each intent in turn.
func (h *Head) setLandmarks(d Data, budget int) {
	h.Rows = Sample(d.Labels, budget)
	slices.SortStableFunc(h.Rows, func(a, b int) int { return cmp.Compare(firstIntent(d.Labels[b]), firstIntent(d.Labels[a])) })
	for _, row := range h.Rows {
		h.InScope += min(1, len(d.Labels[row]))
	}
	m := vectors(Pick(d.Inputs, h.Rows))
	h.Landmarks = kernels.Quantize(m.Data, m.Rows, m.Cols)
}

// firstIntent returns -1 for a row out of scope.
func firstIntent(labels []int) int {
	if len(labels) == 0 {
		return -1
	}
	return labels[0]
}

// Sample returns up to budget row numbers, in ascending order. Small intents
// keep all their rows, and large ones rows spaced evenly.
func Sample(labels [][]int, budget int) []int {
	var byIntent [][]int
	for row, l := range labels {
		at := firstIntent(l) + 1
		byIntent = append(byIntent, make([][]int, max(0, at+1-len(byIntent)))...)
		byIntent[at] = append(byIntent[at], row)
	}
	slices.SortStableFunc(byIntent, func(a, b []int) int { return cmp.Compare(len(a), len(b)) })
	var sample []int
	for i, rows := range byIntent {
		take := min(len(rows), (budget-len(sample))/(len(byIntent)-i))
		for j := range take {
			sample = append(sample, rows[j*len(rows)/take])
		}
	}
	slices.Sort(sample)
	return sample
}

// Tensors returns the head in its stored form.
func (h *Head) Tensors() tensors.Set {
	set := tensors.Set{"bias": tensors.Of(h.Bias), "in_scope": tensors.Of([]int32{int32(h.InScope)}), "gamma": tensors.Of([]float32{h.Gamma})}
	set.Include("dense.", h.Dense.tensors())
	set.Include("ngrams.", h.Ngrams.tensors())
	if h.Dual != nil {
		set.Include("dual.", h.Dual.weights.Tensors())
	}
	set.Include("landmarks.", h.Landmarks.Tensors())
	return set
}

// LoadHead is the inverse of Tensors. It checks the head against the sizes of its inputs and output.
func LoadHead(set tensors.Set, dim, features, intents int) (*Head, error) {
	landmarks, err1 := kernels.LoadMatrix(set.Under("landmarks."))
	inScope, err2 := tensors.Get[int32](set, "in_scope", 1)
	gamma, err3 := tensors.Get[float32](set, "gamma", 1)
	if err := cmp.Or(err1, err2, err3); err != nil {
		return nil, err
	}
	h := &Head{Landmarks: landmarks, InScope: int(inScope[0]), Gamma: gamma[0]}
	count, cols := landmarks.Dims()
	if cols != dim || h.InScope < 1 || h.InScope > count {
		return nil, errors.New("the landmarks do not fit the embedder")
	}
	var errs [4]error
	h.Bias, errs[0] = tensors.Get[float32](set, "bias", intents)
	h.Dense, errs[1] = loadTable(set.Under("dense."), dim, 2, intents)
	h.Ngrams, errs[2] = loadTable(set.Under("ngrams."), features, 1, intents)
	if stored := set.Under("dual."); len(stored) > 0 {
		h.Dual = &Dual{}
		h.Dual.weights, errs[3] = kernels.LoadPrecise(stored, intents, count)
	}
	return h, cmp.Or(errs[:]...)
}
