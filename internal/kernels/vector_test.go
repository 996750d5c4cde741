package kernels

import (
	"math"
	"slices"
	"testing"
)

func TestWorkedCases(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		tiled := func(x ...float32) []float32 { return slices.Repeat(x, 32/len(x)) }
		x := tiled(1, -2)
		near(t, []float32{Dot(x, tiled(3, 4)), Max(x), Max(nil)}, []float32{-80, 1, float32(math.Inf(-1))}, 0)
		Axpy(2, tiled(1), x)
		near(t, x, tiled(3, 0), 0)
		AddNorm(x, tiled(0, -1), tiled(2), tiled(10), 12) // mean 1, variance 4
		near(t, x, tiled(11, 9), 1e-6)

		x = tiled(1e9, 1e9, -1e9, float32(math.Inf(-1)))
		Softmax(x)
		near(t, x, tiled(1.0/16, 1.0/16, 0, 0), 1e-7)
		x = tiled(1, 0, -500, 500)
		Exp(x, 2, -1)
		near(t, x, tiled(math.E, 1/math.E, 0, float32(math.Inf(1))), 1e-6)

		x = tiled(-1, 1, -1000, 1000)
		GELU(x, 1, len(x), 0)
		near(t, x, tiled(-0.158655, 0.841345, 0, 1000), 3e-4)

		x = tiled(1)
		AddRows(x, slices.Concat(slices.Repeat([]int8{-128}, 48), slices.Repeat([]int8{3}, 32)), 48, []int32{1, 0, 1}, []float32{2, 1, 1})
		near(t, x, tiled(-118), 0)
	})
}

// The slice past n shows that a kernel writes nothing beyond its length.
func TestAnyLengthMatchesTwin(t *testing.T) {
	for name, kernel := range map[string]func(x, y []float32) float32{
		"Dot":       Dot,
		"Max":       func(x, _ []float32) float32 { return Max(x) },
		"Axpy":      func(x, y []float32) float32 { Axpy(-0.7, y, x); return 0 },
		"Product":   func(x, y []float32) float32 { Product(x, x, y); return 0 },
		"Exp":       func(x, _ []float32) float32 { Exp(x, 3, 1); return 0 },
		"Softmax":   func(x, _ []float32) float32 { Softmax(x); return 0 },
		"Normalize": func(x, _ []float32) float32 { Normalize(x); return 0 },
	} {
		t.Run(name, func(t *testing.T) {
			matchesTwin(t, 1e-5, func() (all []float32) {
				for n := range 150 {
					x := normal(uint64(n), n+Lanes)
					result := kernel(x[:n], normal(999, n))
					all = append(append(all, result), x...)
				}
				return all
			})
		})
	}
}

func TestGELUMatchesTwin(t *testing.T) {
	matchesTwin(t, 3e-4, func() []float32 {
		x := normal(1, 100*96)
		Scale(4, x)
		GELU(x, 100, 80, 96)
		return x
	})
}

func TestAddNormMatchesTwin(t *testing.T) {
	matchesTwin(t, 1e-5, func() (all []float32) {
		for _, n := range []int{16, 48, 64, 112, 384} {
			x := normal(1, n+Lanes)
			AddNorm(x[:n], normal(2, n), normal(3, n), normal(4, n), 1e-12)
			all = append(all, x...)
		}
		return all
	})
}

func randomTable(rows, stride, picks int) (table []int8, picked []int32) {
	table = make([]int8, rows*stride)
	QuantizeRow(table, normal(1, len(table)))
	for i := range picks {
		picked = append(picked, int32(i*7919%rows))
	}
	return table, picked
}

func TestAddRowsMatchesTwin(t *testing.T) {
	table, rows := randomTable(50, 176, 30)
	matchesTwin(t, 1e-3, func() (all []float32) {
		for _, width := range []int{0, 16, 64, 160} {
			for n := range rows {
				dst := normal(2, width+Lanes)
				AddRows(dst[:width], table, 176, rows[:n], normal(3, n))
				all = append(all, dst...)
			}
		}
		return all
	})
}

func TestAddRowsRefusesARowOutsideTheTable(t *testing.T) {
	for _, row := range []int32{-1, 2} {
		func() {
			defer func() {
				if recover() == nil {
					t.Errorf("row %d was read", row)
				}
			}()
			AddRows(make([]float32, 16), make([]int8, 47), 16, []int32{row}, []float32{1})
		}()
	}
}

func randomHead(tokens, size int) *Head {
	n := (tokens + 3) * size
	h := &Head{PanelStride: (tokens + 3) * Lanes, Tokens: tokens, Size: size, Bias: normal(4, 2*(tokens+Lanes))}
	h.Q, h.K, h.V = normal(1, n+Lanes*Lanes), normal(2, n+Lanes*Lanes), normal(3, n+Lanes*Lanes)
	return h
}

func TestAttentionMatchesTwin(t *testing.T) {
	matchesTwin(t, 1e-4, func() (all []float32) {
		for _, size := range []int{16, 32, 64} {
			for tokens := 1; tokens < 36; tokens++ {
				h := randomHead(tokens, size)
				Scale(float32(1+tokens%3*10), h.Q)
				// What follows the text must not reach its output.
				for _, x := range [][]float32{h.Q, h.K, h.V} {
					x[tokens*Lanes] = float32(math.NaN())
				}
				dst := normal(5, (tokens+Lanes)*(size+5))
				h.Attend(dst, size+5, tokens%4, tokens-tokens%5/4, make([]float32, AttentionScratch(tokens, size)))
				all = append(all, dst...)
			}
		}
		return all
	})
}

func BenchmarkAttention(b *testing.B) {
	h, dst, scratch := randomHead(128, 32), make([]float32, 128*32), make([]float32, AttentionScratch(128, 32))
	onEachPath(b, func(b *testing.B) {
		for b.Loop() {
			h.Attend(dst, 32, 0, 128, scratch)
		}
	})
}

func BenchmarkAddRows(b *testing.B) {
	table, rows := randomTable(50_000, 160, 200*250)
	dst, weights := make([]float32, 160), normal(1, 200)
	onEachPath(b, func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			AddRows(dst, table, 160, rows[i%250*200:][:200], weights)
		}
	})
}
