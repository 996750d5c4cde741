package classifier

import (
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/kernels/dense"
)

// The head is large enough to have four sections, which idle cores share for a single input.
func TestSectionsGiveTheWholeSumAloneAndInBulk(t *testing.T) {
	const count, inScope, dim, intents = 5200, 3000, 64, 5
	random := rand.New(rand.NewPCG(1, 2))
	inputs, weights := make([]Input, count), dense.New(count, intents)
	for i := range inputs {
		inputs[i].Vector = make([]float32, dim)
		for j := range dim {
			inputs[i].Vector[j] = float32(random.NormFloat64())
		}
		kernels.Normalize(inputs[i].Vector)
		weights.Row(i)[i%intents] = random.Float32() - 0.5
	}
	h := &Head{Bias: make([]float32, intents), Gamma: frozenGamma, InScope: inScope, Landmarks: kernels.Quantize(vectors(inputs).Data, count, dim)}
	h.setDual(weights, inputs)
	asked := inputs[inScope-10*ScoreBlock:][:20*ScoreBlock]
	bulk := h.Score(asked)
	for i := range asked {
		if alone := h.Score(asked[i : i+1])[0]; !reflect.DeepEqual(alone, bulk[i]) {
			t.Fatalf("input %d scores %v alone and %v in bulk", i, alone, bulk[i])
		}
	}
	for i, in := range asked {
		want, nearest := make([]float64, intents), -1.0
		for j, landmark := range inputs {
			cosine := float64(kernels.Dot(in.Vector, landmark.Vector))
			want[j%intents] += float64(weights.Row(j)[j%intents]) * math.Exp(frozenGamma*(cosine-1))
			if j < inScope {
				nearest = max(nearest, cosine)
			}
		}
		for k, got := range bulk[i].Values {
			if math.Abs(float64(got)-want[k]) > 0.03 || math.Abs(float64(bulk[i].Familiarity)-nearest) > 0.01 {
				t.Fatalf("input %d scores %v, want %v and a familiarity of %g", i, bulk[i], want, nearest)
			}
		}
	}
}

func TestFoldAddsTheWeightedHalves(t *testing.T) {
	// The first half varies by ±2 and the second by ±1, so a weight of 0.6 scales the first by 0.3.
	up, down, text := make([]float32, 32), make([]float32, 32), make([]float32, 32)
	up[0], up[16], down[0], down[16] = 2, 1, -2, -1
	text[1], text[18] = 10, 4
	got := FitSpace([][]float32{up, down}).Folded([][]float32{up, down}, 0.6).Apply(text)
	if len(got) != 16 || math.Abs(float64(got[1])-0.6) > 1e-3 || math.Abs(float64(got[2])-0.8) > 1e-3 {
		t.Errorf("got %v, want 0.6 and 0.8 in places 1 and 2", got)
	}
}

func TestAFoldOfUnevenHalvesIsRefused(t *testing.T) {
	uneven := Space{Center: make([]float32, 24), Fold: newTable(dense.New(24, 12), 2)}
	if _, err := LoadSpace(uneven.Tensors(), 24); err == nil {
		t.Error("the space was loaded")
	}
}
