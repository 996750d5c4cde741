package kernels

import "testing"

func TestPreciseIsNearTheFloatProduct(t *testing.T) {
	const rows, cols, n = 77, 1001, 3
	w, x, want := normal(1, rows*cols), normal(2, n*cols), make([]float32, n*rows)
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
