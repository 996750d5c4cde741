package tune

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/turnout-router/turnout/embedding/encoder/bert"
	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/tensors"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A fixture is a tiny model and the batch of testdata/make_steps.py.
type fixture struct {
	weights  *bert.Weights
	examples []example
	batch    []*example
	texts    [][]int32
	expected tensors.Set
}

func (f *fixture) want(name string) []float32 {
	return must(tensors.Get[float32](f.expected, name, f.expected[name].Shape...))
}

func (f *fixture) trainer(layers int) *trainer {
	return newTrainer(f.weights, layers, f.examples, [][]*example{f.batch})
}

func eachFixture(t *testing.T, test func(t *testing.T, f *fixture)) {
	for _, family := range []string{"bert", "mpnet"} {
		t.Run(family, func(t *testing.T) {
			dir := filepath.Join("testdata", family)
			expected, _, err := tensors.Parse(must(os.ReadFile(filepath.Join(dir, "expected.safetensors"))))
			if err != nil {
				t.Fatal(err)
			}
			f := &fixture{weights: must(bert.ReadWeights(dir)), expected: expected, texts: [][]int32{
				{2, 5, 3}, {2, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 3}, {7}, {2, 9, 9, 8, 11, 4, 3},
			}}
			f.examples = make([]example, len(f.texts))
			for i, classes := range [][]int{{0}, {1}, {0, 2}, {2}} {
				dim := f.weights.Config.Hidden
				f.examples[i] = example{ids: f.texts[i], classes: classes, frozen: f.want("vectors")[i*dim:][:dim]}
				f.batch = append(f.batch, &f.examples[i])
			}
			test(t, f)
		})
	}
}

// A recorder keeps the gradients that an optimizer would follow.
type recorder struct {
	*optimizer
	gradients map[*float32][]float32
}

func (r recorder) learn(parameter, gradient []float32) {
	r.gradients[&parameter[0]] = slices.Clone(gradient)
}

// differentiate returns the loss, and the gradient of each parameter by its first element.
func (f *fixture) differentiate(tr *trainer) (float64, map[*float32][]float32) {
	r := recorder{tr.optimizer, map[*float32][]float32{}}
	tr.tape.learner = r
	vectors, gradient := tr.tape.forward(f.texts)
	loss := tr.objective.differentiate(f.batch, vectors, gradient, r)
	tr.tape.backward()
	return loss, r.gradients
}

func length(x []float32) float64 { return math.Sqrt(float64(kernels.Dot(x, x))) }

func checkClose(t *testing.T, what string, got, want []float32, tolerance float64) {
	t.Helper()
	difference := slices.Clone(got)
	kernels.Axpy(-1, want, difference)
	if off := length(difference) / length(want); len(got) != len(want) || !(off < tolerance) {
		t.Errorf("%s: off by %.2g of its length", what, off)
	}
}

func TestGradientsMatchPyTorch(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		for layers := 1; layers <= 2; layers++ {
			tr := f.trainer(layers)
			vectors, _ := tr.tape.forward(f.texts)
			checkClose(t, "vectors", vectors.Data, f.want("vectors"), 1e-3)

			_, gradients := f.differentiate(tr)
			parameters, want := append(parametersOf(tr.tape.weights, layers), tr.objective.prototypes.Data), f.want("gradient")
			if len(gradients) != len(parameters) {
				t.Fatalf("%d gradients for %d parameters", len(gradients), len(parameters))
			}
			for _, p := range slices.Backward(parameters) {
				checkClose(t, "a gradient", gradients[&p[0]], want[len(want)-len(p):], 5e-3)
				want = want[:len(want)-len(p)]
			}
		}
	})
}

func TestStepsMatchPyTorch(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		tr := f.trainer(2)
		for step, want := range f.want("losses") {
			if got := tr.step(f.batch, f.texts, 1e-3); !(math.Abs(got/float64(want)-1) < 5e-3) {
				t.Errorf("step %d: loss %g, want %g", step, got, want)
			}
		}
	})
}

func TestGradientsMatchDifferences(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		rng := rand.New(rand.NewPCG(1, 1))
		for _, f.weights.Config.Pooling = range []string{bert.Mean, bert.CLS} {
			tr := f.trainer(2)
			_, gradients := f.differentiate(tr)
			for i, p := range append(parametersOf(tr.tape.weights, 2), tr.objective.prototypes.Data) {
				// Half of the direction follows the gradient, so that the slope stands clear of rounding.
				gradient := gradients[&p[0]]
				direction := make([]float32, len(p))
				for j := range direction {
					direction[j] = float32(rng.NormFloat64())
				}
				kernels.Normalize(direction)
				kernels.Axpy(float32(1/length(gradient)), gradient, direction)
				const step = 2e-3
				lossAt := func(offset float32) float64 {
					defer copy(p, slices.Clone(p))
					kernels.Axpy(offset, direction, p)
					loss, _ := f.differentiate(tr)
					return loss
				}
				got, want := float64(kernels.Dot(gradient, direction)), (lossAt(step)-lossAt(-step))/(2*step)
				if !(math.Abs(got/want-1) < 0.01) {
					t.Errorf("%s pooling, parameter %d: slope %g, by differences %g", f.weights.Config.Pooling, i, got, want)
				}
			}
		}
	})
}
