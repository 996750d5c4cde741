package mine

import (
	"math"
	"slices"

	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/kernels/dense"
	"github.com/turnout-router/turnout/internal/parallel"
)

// Nearness is exp(steepness·(cosine − 1)), so that a label helps close neighbours most.
const steepness = 3

func matrixOf(pool []*candidate) dense.Matrix {
	x := dense.New(len(pool), len(pool[0].vector))
	for i, c := range pool {
		copy(x.Row(i), c.vector)
	}
	return x
}

// cosines returns the cosine between every two candidates.
func cosines(pool []*candidate) dense.Matrix {
	x, products := matrixOf(pool), dense.New(len(pool), len(pool))
	dense.Mul(products, 1, x, false, x, true, 0)
	return products
}

// pick takes the first candidates and then, greedily, whichever brings the pool
// nearest to a labelled row. That favours requests typical of a crowd far from
// the training rows, and passes over oddities and the neighbours of earlier picks.
//
// Answered requests are part of the pool: a router that learns only hard cases
// calibrates itself on them, and then answers no more than after random ones.
func pick(pool, first []*candidate, count int) (picked []*candidate) {
	count = min(count, len(pool))
	nearness := cosines(pool)
	kernels.Exp(nearness.Data, steepness, -steepness)
	// covered is each request's nearness to its nearest training row or pick.
	covered, weights := make([]float32, len(pool)), make([]float32, len(pool))
	for i, c := range pool {
		// Repeats count, but less and less, or a bot's one request would outweigh a whole topic.
		covered[i], weights[i] = c.familiarity, float32(1+math.Log(float64(c.Count)))
	}
	kernels.Exp(covered, steepness, -steepness)
	gain := func(i int) (sum float32) {
		for j, near := range nearness.Row(i) {
			if near > covered[j] {
				sum += weights[j] * (near - covered[j])
			}
		}
		return sum
	}
	// A gain only falls as picks are made, so an old one is a bound, and only the best needs renewing.
	bounds, renewed := make([]float32, len(pool)), make([]int, len(pool))
	parallel.For(len(pool), func(i int) { bounds[i] = gain(i) })
	take := func(i int) {
		picked, bounds[i] = append(picked, pool[i]), -1
		for j, near := range nearness.Row(i) {
			covered[j] = max(covered[j], near)
		}
	}
	for _, c := range first {
		take(slices.Index(pool, c))
	}
	for len(picked) < count {
		if best := slices.Index(bounds, kernels.Max(bounds)); renewed[best] < len(picked) {
			bounds[best], renewed[best] = gain(best), len(picked)
		} else {
			take(best)
		}
	}
	return picked
}
