package dense

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"
)

func use(k *kernel) (restore func()) {
	before := active
	active = k
	return func() { active = before }
}

func eachKernel(t *testing.T, test func(t *testing.T)) {
	for i := range supported {
		t.Run(supported[i].name, func(t *testing.T) {
			defer use(&supported[i])()
			test(t)
		})
	}
}

func withThreads(n int, work func()) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(n))
	work()
}

func random(rng *rand.Rand, rows, cols int) Matrix {
	m := New(rows, cols)
	for i := range m.Data {
		m.Data[i] = 2*rng.Float32() - 1
	}
	return m
}

// framed returns a random matrix inside a frame of NaNs, which show a stray read or write.
func framed(rng *rand.Rand, rows, cols int, transposed bool) (inner, whole Matrix) {
	if transposed {
		rows, cols = cols, rows
	}
	whole = New(rows+2, cols+3)
	scale(whole, float32(math.NaN()))
	inner = whole.Slice(1, rows+1, 2, cols+2)
	inner.copyFrom(random(rng, rows, cols))
	return inner, whole
}

func wide(m Matrix, transposed bool) mat.Matrix {
	out := mat.NewDense(m.Rows, m.Cols, nil)
	out.Apply(func(i, j int, _ float64) float64 { return float64(m.Row(i)[j]) }, out)
	if transposed {
		return out.T()
	}
	return out
}

func checkProduct(t rapid.TB, rng *rand.Rand, rows, depth, cols int, transA, transB bool, beta float32) {
	a, _ := framed(rng, rows, depth, transA)
	b, _ := framed(rng, depth, cols, transB)
	c, frame := framed(rng, rows, cols, false)
	var want, kept mat.Dense
	want.Mul(wide(a, transA), wide(b, transB))
	want.Scale(-0.75, &want)
	kept.Scale(float64(beta), wide(c, false))
	want.Add(&want, &kept)
	if beta == 0 {
		scale(c, float32(math.NaN()))
	}
	twin := New(rows, cols)
	twin.copyFrom(c)

	Mul(c, -0.75, a, transA, b, transB, beta)
	defer use(&portable)()
	MulSerial(twin, -0.75, a, transA, b, transB, beta)

	if !mat.EqualApprox(wide(c, false), &want, 1e-4) {
		t.Fatalf("the product differs from gonum's")
	}
	if !mat.EqualApprox(wide(c, false), wide(twin, false), 1e-4) {
		t.Fatalf("the product differs from the portable kernel's")
	}
	if numbers := slices.DeleteFunc(frame.Data, func(v float32) bool { return math.IsNaN(float64(v)) }); len(numbers) != rows*cols {
		t.Fatalf("%d elements were written, not %d", len(numbers), rows*cols)
	}
}

func TestMulMatchesGonum(t *testing.T) {
	eachKernel(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 1))
		rapid.Check(t, func(t *rapid.T) {
			size := rapid.IntRange(1, 140)
			checkProduct(t, rng, size.Draw(t, "rows"), size.Draw(t, "depth"), size.Draw(t, "cols"),
				rapid.Bool().Draw(t, "transA"), rapid.Bool().Draw(t, "transB"), rapid.SampledFrom([]float32{0, 1, 0.5}).Draw(t, "beta"))
		})
		for i := range 4 {
			transA, transB := i&1 != 0, i&2 != 0
			checkProduct(t, rng, blockRows+7, blockDepth+3, 19, transA, transB, 0.5)
			checkProduct(t, rng, 13, 2*blockDepth+1, 2*blockCols+33, transA, transB, 0)
		}
	})
}

func TestMulOfNoDepthScales(t *testing.T) {
	c := Of(1, 2, []float32{1, 2})
	Mul(c, 1, New(1, 0), false, New(0, 2), false, 3)
	if !slices.Equal(c.Data, []float32{3, 6}) {
		t.Errorf("got %v", c.Data)
	}
}

func TestMulIgnoresThreadCount(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for _, shape := range [][3]int{{901, 400, 77}, {77, 900, 401}} {
		a, b := random(rng, shape[0], shape[1]), random(rng, shape[1], shape[2])
		want := New(a.Rows, b.Cols)
		MulSerial(want, 1, a, false, b, false, 0)
		for _, threads := range []int{2, 7} {
			got := New(a.Rows, b.Cols)
			withThreads(threads, func() { Mul(got, 1, a, false, b, false, 0) })
			if !slices.Equal(got.Data, want.Data) {
				t.Errorf("%v on %d threads differs", shape, threads)
			}
		}
	}
}

func BenchmarkMul(b *testing.B) {
	rng := rand.New(rand.NewPCG(3, 3))
	for i := range supported {
		for _, s := range []struct {
			rows, depth, cols int
			transA, transB    bool
		}{
			{300, 384, 1536, false, false}, {300, 384, 1536, false, true}, {1536, 300, 384, true, false},
			{10000, 384, 77, false, false}, {77, 10000, 384, true, false}, {15, 32, 15, false, true},
		} {
			b.Run(fmt.Sprint(supported[i].name, s), func(b *testing.B) {
				defer use(&supported[i])()
				x, _ := framed(rng, s.rows, s.depth, s.transA)
				y, _ := framed(rng, s.depth, s.cols, s.transB)
				c := New(s.rows, s.cols)
				for b.Loop() {
					Mul(c, 1, x, s.transA, y, s.transB, 0)
				}
				reportFlops(b, 2*s.rows*s.depth*s.cols)
			})
		}
	}
}

func reportFlops(b *testing.B, each int) {
	b.ReportMetric(float64(each)*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOPS")
}
