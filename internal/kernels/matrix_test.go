package kernels

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/turnout-router/turnout/internal/tensors"
)

func applied(m *Matrix, x []float32, n int) []float32 {
	dst := make([]float32, n*m.rows+Lanes)
	m.Apply(dst, x, n)
	return dst
}

func TestApplyIsNearTheFloatProductAndEqualOnEveryPath(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		rapid.Check(t, func(t *rapid.T) {
			rows, cols := rapid.IntRange(0, 150).Draw(t, "rows"), rapid.IntRange(0, 90).Draw(t, "cols")
			n, seed := rapid.IntRange(0, 55).Draw(t, "n"), rapid.Uint64().Draw(t, "seed")
			w, x := normal(seed, rows*cols), normal(seed+1, n*cols)
			got := applied(Quantize(w, rows, cols), x, n)
			// Without a bias, equal integer sums give equal floats.
			near(t, got, viaTwin(func() []float32 { return applied(Quantize(w, rows, cols), x, n) }), 0)
			for i := range n * rows {
				a, b := x[i/rows*cols:][:cols], w[i%rows*cols:][:cols]
				if miss := abs(got[i] - dotPortable(a, b)); float64(miss) > 0.025*math.Sqrt(float64(Dot(a, a)*Dot(b, b))) {
					t.Fatalf("output %d is off by %g", i, miss)
				}
			}
		})
	})
}

// Weights of one sign against the largest bytes are the worst case for AVX2's 16-bit sums.
func TestProductsDoNotSaturate(t *testing.T) {
	const rows, cols = 512, 32
	w := normal(1, rows*cols)
	for i := range w {
		w[i] = abs(w[i]) * float32(1-i/cols%2*2)
	}
	matchesTwin(t, 0, func() []float32 { return applied(Quantize(w, rows, cols), slices.Repeat([]float32{1}, cols), 1) })
}

func TestDegenerateRows(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		m := Quantize([]float32{0, 0, 1, 0}, 2, 2)
		near(t, applied(m, []float32{0, 0, 1e-40, 0, -3, -3, 5, 5}, 4)[:8], []float32{0, 0, 0, 0, 0, -3, 0, 5}, 0.005)
	})
}

func TestMultiplyAddsBiasAndWritesPanels(t *testing.T) {
	const rows, cols, n, lo = 112, 48, 9, 16
	w, x, bias := normal(1, rows*cols), normal(2, n*cols), normal(3, rows)
	onEachPath(t, func(t *testing.T) {
		m := Quantize(w, rows, cols)
		var input Rows
		input.Reset(n, cols)
		for i := range n {
			input.Set(i, x[i*cols:][:cols])
		}
		plain, got, want := applied(m, x, n), make([]float32, n*(rows-lo)), make([]float32, n*(rows-lo))
		m.Multiply(got, Lanes, n*Lanes, &input, bias, lo, rows)
		for i := range n {
			for o := range rows - lo {
				want[o/Lanes*n*Lanes+i*Lanes+o%Lanes] = plain[i*rows+lo+o] + bias[lo+o]
			}
		}
		near(t, got, want, 1e-6)
	})
}

func TestStoredMatrix(t *testing.T) {
	const rows, cols = 21, 37
	w, x := normal(1, rows*cols), normal(2, cols)
	m := Quantize(w, rows, cols)
	values, scales := m.Ints()
	stored, _ := tensors.Get[int8](m.Tensors(), "values", 2, 12, 16, 4)
	for i, v := range values {
		r, c := i/cols, i%cols
		if abs(float32(v)*scales[r]-w[i]) > 0.501*scales[r] || stored[((r/16*12+c/4)*16+r%16)*4+c%4] != v {
			t.Fatalf("weight %d, %g, became %d × %g", i, w[i], v, scales[r])
		}
	}
	loaded, err := LoadMatrix(m.Tensors())
	if err != nil {
		t.Fatal(err)
	}
	near(t, applied(loaded, x, 1), applied(m, x, 1), 0)

	for _, damage := range []tensors.Set{
		{"shape": tensors.Of([]int32{-1, cols})},
		{"shape": tensors.Of([]int32{rows, 49})},
		{"shape": tensors.Of([]int32{}, 2)},
		{"values": tensors.Of(stored[:64], 2, 12, 16, 4)},
		{"scales": tensors.Of(slices.Repeat([]float32{float32(math.NaN())}, 32))},
	} {
		set := m.Tensors()
		set.Include("", damage)
		if _, err := LoadMatrix(set); err == nil {
			t.Errorf("accepted %v", damage)
		}
	}
}

func BenchmarkApply(b *testing.B) {
	for _, size := range [][3]int{{1, 16384, 384}, {1, 150, 16384}, {32, 16384, 384}, {48, 1536, 384}} {
		n, rows, cols := size[0], size[1], size[2]
		m, x, dst := Quantize(normal(1, rows*cols), rows, cols), normal(2, n*cols), make([]float32, n*rows)
		b.Run(fmt.Sprintf("%dx%dx%d", n, rows, cols), func(b *testing.B) {
			onEachPath(b, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					m.Apply(dst, x, n)
				}
				b.ReportMetric(2*float64(b.N)*float64(n*rows*cols)/b.Elapsed().Seconds()/1e9, "GOPS")
			})
		})
	}
}
