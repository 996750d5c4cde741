package kernels

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func sizes(x []float32) []float32 {
	for i, v := range x {
		x[i] = abs(v)
	}
	return x
}

func TestPreciseIsNearTheFloatProduct(t *testing.T) {
	const rows, cols, n = 77, 1001, 3
	w, x, want := normal(1, rows*cols), sizes(normal(2, n*cols)), make([]float32, n*rows)
	Scale(0.03, x)
	for i := range want {
		want[i] = 1 + Dot(x[i/rows*cols:][:cols], w[i%rows*cols:])
	}
	p, err := LoadPrecise(QuantizePrecise(w, rows, cols).Tensors(), rows, cols)
	if err != nil {
		t.Fatal(err)
	}
	near(t, p.Floats(), w, 0.001)
	onEachPath(t, func(t *testing.T) {
		got := make([]float32, n*rows)
		for i := range got {
			got[i] = 1
		}
		p.Add(got, x, n)
		near(t, got, want, 0.002)
	})
}

func TestPartsOfAMatrixAddUpToIt(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		rapid.Check(t, func(t *rapid.T) {
			rows, cols, n := rapid.IntRange(17, 150).Draw(t, "rows"), rapid.IntRange(17, 150).Draw(t, "cols"), rapid.IntRange(1, 7).Draw(t, "n")
			cut, seed := Lanes*rapid.IntRange(1, (min(rows, cols)-1)/Lanes).Draw(t, "cut"), rapid.Uint64().Draw(t, "seed")
			w, x := normal(seed, rows*cols), sizes(normal(seed+1, n*cols))
			m, p := Quantize(w, rows, cols), QuantizePrecise(w, rows, cols)
			near(t, slices.Concat(applied(m.Outputs(0, cut), x, 1)[:cut], applied(m.Outputs(cut, rows), x, 1)), applied(m, x, 1), 0)

			var left, right []float32
			for row := range slices.Chunk(x, cols) {
				left, right = append(left, row[:cut]...), append(right, row[cut:]...)
			}
			got, want := make([]float32, n*rows), make([]float32, n*rows)
			p.Inputs(0, cut).Add(got, left, n)
			p.Inputs(cut, cols).Add(got, right, n)
			for i := range want {
				want[i] = dotPortable(x[i/rows*cols:][:cols], w[i%rows*cols:][:cols])
			}
			near(t, got, want, 0.02)
		})
	})
}
