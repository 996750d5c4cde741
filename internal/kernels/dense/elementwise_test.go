package dense

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAddProduct(t *testing.T) {
	eachKernel(t, func(t *testing.T) {
		for n := range 50 {
			m := random(rand.New(rand.NewPCG(8, 8)), 3, n+1)
			sum, a, b := slices.Clone(m.Row(0)), m.Row(1), m.Row(2)
			AddProduct(sum[:n], a, b)
			for i, got := range sum {
				want := m.Row(0)[i]
				if i < n {
					want += a[i] * b[i]
				}
				if !(math.Abs(float64(got-want)) < 1e-6) {
					t.Fatalf("length %d: element %d is %g, want %g", n, i, got, want)
				}
			}
		}
	})
}

// The reference is algorithm 2 of Loshchilov and Hutter (2019), in float64.
func TestAdamW(t *testing.T) {
	const n, steps, rate, decay = 53, 5, 0.01, 0.1
	rng := rand.New(rand.NewPCG(9, 9))
	start, gradients := random(rng, 1, n).Data, random(rng, steps, n)
	for i := range gradients.Data {
		gradients.Data[i] *= float32(math.Pow10(-(i % n % 10))) // down to where epsilon matters
	}
	eachKernel(t, func(t *testing.T) {
		weights, mean, square := slices.Clone(start), make([]float32, n), make([]float32, n)
		for step := range steps {
			adam := NewAdamW(step+1, rate, decay)
			adam.Update(weights, gradients.Row(step), mean, square)
		}
		for i, got := range weights {
			w, m, v := float64(start[i]), 0.0, 0.0
			for step := range steps {
				g, count := float64(gradients.Row(step)[i]), float64(step+1)
				m, v = 0.9*m+0.1*g, 0.999*v+0.001*g*g
				w -= rate * (decay*w + m/(1-math.Pow(0.9, count))/(math.Sqrt(v/(1-math.Pow(0.999, count)))+1e-8))
			}
			if !(math.Abs(float64(got)-w) < 1e-6) {
				t.Errorf("weight %d is %g, want %g", i, got, w)
			}
		}
	})
}
