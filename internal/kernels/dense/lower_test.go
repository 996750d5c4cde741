package dense

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
)

// ridge returns x·xᵀ + I, with NaN above the diagonal.
func ridge(x Matrix) *Lower {
	l := NewLower(x.Rows)
	l.Fill(func(first int, panel Matrix) {
		MulSerial(panel, 1, x.Slice(first, first+panel.Rows, 0, x.Cols), false, x.Slice(0, panel.Cols, 0, x.Cols), true, 0)
		for i := range panel.Rows {
			panel.Row(i)[first+i]++
			for j := first + i + 1; j < panel.Cols; j++ {
				panel.Row(i)[j] = float32(math.NaN())
			}
		}
	})
	return l
}

func inverted(t testing.TB, l *Lower) *Lower {
	t.Helper()
	if err := l.InvertFactor(t.Context()); err != nil {
		t.Fatal(err)
	}
	return l
}

func TestLowerMatchesGonum(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	for _, n := range []int{1, 50, side, 2*side + 37} {
		x, y := random(rng, n, 20), random(rng, n, 5)
		var inverse, solution mat.Dense
		inverse.Mul(wide(x, false), wide(x, true))
		for i := range n {
			inverse.Set(i, i, inverse.At(i, i)+1)
		}
		if err := inverse.Inverse(&inverse); err != nil {
			t.Fatal(err)
		}
		solution.Mul(&inverse, wide(y, false))
		groups := [][]int{{}}
		for _, size := range []int{1, 2, 3, 30, 130} {
			groups = append(groups, slices.Sorted(slices.Values(rng.Perm(n)[:min(size, n)])))
		}
		eachKernel(t, func(t *testing.T) {
			l := inverted(t, ridge(x))
			if !mat.EqualApprox(wide(l.Solve(y), false), &solution, 1e-4) {
				t.Errorf("order %d: the solution differs", n)
			}
			for g, block := range l.InverseBlocks(groups) {
				for i, a := range groups[g] {
					for j, b := range groups[g] {
						if got, want := float64(block.Row(i)[j]), inverse.At(a, b); !(math.Abs(got-want) < 1e-5) {
							t.Fatalf("order %d: inverse[%d, %d] = %g, want %g", n, a, b, got, want)
						}
					}
				}
			}
		})
	}
}

func TestLowerIgnoresThreadCount(t *testing.T) {
	x := random(rand.New(rand.NewPCG(5, 5)), 3*side+1, 8)
	var one, many Matrix
	withThreads(1, func() { one = inverted(t, ridge(x)).Solve(x) })
	withThreads(5, func() { many = inverted(t, ridge(x)).Solve(x) })
	if !slices.Equal(one.Data, many.Data) {
		t.Error("the solutions differ")
	}
}

func TestInvertFactorLeavesNoSubnormals(t *testing.T) {
	// The inverse of this band matrix decays geometrically through the subnormal range.
	x := New(2*side, 2*side+1)
	for i := range x.Rows {
		x.Row(i)[i], x.Row(i)[i+1] = 1, 1
	}
	for _, panel := range inverted(t, ridge(x)).panels {
		if slices.ContainsFunc(panel.Data, func(v float32) bool { return v != 0 && v*v < 0x1p-126 }) {
			t.Fatal("an element's square is subnormal")
		}
	}
}

func TestInvertFactorFails(t *testing.T) {
	x := random(rand.New(rand.NewPCG(6, 6)), side+9, 4)
	for _, bad := range []float32{-1, float32(math.NaN())} {
		for panel := range 2 {
			l := ridge(x)
			l.block(panel, panel).Row(3)[3] = bad
			if err := l.InvertFactor(t.Context()); !errors.Is(err, errIndefinite) {
				t.Errorf("%v in panel %d: got %v", bad, panel, err)
			}
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := ridge(x).InvertFactor(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: got %v", err)
	}
}

func BenchmarkLower(b *testing.B) {
	const n = 10000
	rng := rand.New(rand.NewPCG(7, 7))
	x := random(rng, n, 16)
	var l *Lower
	b.Run("InvertFactor", func(b *testing.B) {
		for b.Loop() {
			b.StopTimer()
			l = ridge(x)
			b.StartTimer()
			inverted(b, l)
		}
		reportFlops(b, 2*n*n*n/3)
	})
	if l == nil {
		l = inverted(b, ridge(x))
	}
	b.Run("Solve", func(b *testing.B) {
		y := random(rng, n, 77)
		for b.Loop() {
			l.Solve(y)
		}
	})
	for name, size := range map[string]int{"SmallBlocks": 2, "LargeBlocks": 130} {
		b.Run(name, func(b *testing.B) {
			groups := slices.Collect(slices.Chunk(rng.Perm(n), size))
			for _, group := range groups {
				slices.Sort(group)
			}
			for b.Loop() {
				l.InverseBlocks(groups)
			}
		})
	}
}
