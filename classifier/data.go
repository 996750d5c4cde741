// Package classifier fits heads that score intents from sentence vectors and
// n-grams, turns their scores into calibrated confidence, and solves thresholds.
//
// Every Fit function returns a read-only Head. Intents are numbered from 0.
package classifier

import "github.com/turnout-router/turnout/internal/kernels/dense"

// An Input is what a head reads of one text.
type Input struct {
	// Vector has been through Space.Apply.
	Vector []float32
	Ngrams Sparse
}

// Data is what a head is fitted to.
type Data struct {
	Inputs []Input
	// Labels holds each row's intents in ascending order, and none for a row out of scope.
	Labels     [][]int
	Intents    int
	MultiLabel bool
	// Features is the size of the vocabulary that made the n-grams.
	Features int
	// Tuned says that the vectors come from an encoder that was trained on these intents.
	Tuned bool
}

// Subset returns the given rows, which share their inputs with d.
func (d Data) Subset(rows []int) Data {
	d.Inputs, d.Labels = Pick(d.Inputs, rows), Pick(d.Labels, rows)
	return d
}

// Pick returns the items at the given positions.
func Pick[T any](items []T, positions []int) []T {
	picked := make([]T, len(positions))
	for i, at := range positions {
		picked[i] = items[at]
	}
	return picked
}

// vectors copies the inputs' vectors into a matrix.
func vectors(inputs []Input) dense.Matrix {
	m := dense.New(len(inputs), len(inputs[0].Vector))
	for i, in := range inputs {
		copy(m.Row(i), in.Vector)
	}
	return m
}
