package kernels

import (
	"math"
	"math/rand/v2"
	"testing"
)

// onEachPath runs a test or benchmark on every path that this machine has.
func onEachPath[T interface{ Run(string, func(T)) bool }](t T, body func(T)) {
	defer func(was path) { active = was }(active)
	for _, active = range supported() {
		t.Run(Path(), body)
	}
}

// viaTwin returns what work gives on the portable path.
func viaTwin[T any](work func() T) T {
	defer func(was path) { active = was }(active)
	active = portable
	return work()
}

func normal(seed uint64, n int) []float32 {
	random, x := rand.New(rand.NewPCG(seed, 1)), make([]float32, n)
	for i := range x {
		x[i] = float32(random.NormFloat64())
	}
	return x
}

// near checks each value to within tolerance·(1 + its size).
func near(t interface {
	Helper()
	Fatalf(string, ...any)
}, got, want []float32, tolerance float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d values, want %d", len(got), len(want))
	}
	for i, w := range want {
		if got[i] != w && !(math.Abs(float64(got[i]-w)) <= tolerance*(1+math.Abs(float64(w)))) {
			t.Fatalf("value %d of %d is %g, want %g", i, len(want), got[i], w)
		}
	}
}

// matchesTwin checks that work gives the same on every path.
func matchesTwin(t *testing.T, tolerance float64, work func() []float32) {
	t.Helper()
	want := viaTwin(work)
	onEachPath(t, func(t *testing.T) { near(t, work(), want, tolerance) })
}
