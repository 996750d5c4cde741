package classifier

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"os"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/turnout-router/turnout/internal/kernels"
)

// reference is what testdata/reference.py wrote. Its first 60 rows train and the rest test.
type reference struct {
	Vectors, Ngrams, Several              [][]float32
	Labels                                []int
	Logistic, OneVsRest, Centroid, Kernel [][]float32
	TunedKernel                           [][]float32
	Scores, Weights                       []float64
	Positive                              []bool
	AUROC                                 float64
	Bounds                                [][3]float64
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func loadReference(t *testing.T) (ref reference, train Data, test []Input) {
	t.Helper()
	if err := json.Unmarshal(must(os.ReadFile("testdata/reference.json")), &ref); err != nil {
		t.Fatal(err)
	}
	all := Data{Intents: 4, Features: 12}
	for i, vector := range ref.Vectors {
		in := Input{Vector: vector}
		for feature, value := range ref.Ngrams[i] {
			in.Ngrams.Index, in.Ngrams.Value = append(in.Ngrams.Index, int32(feature)), append(in.Ngrams.Value, value)
		}
		all.Inputs, all.Labels = append(all.Inputs, in), append(all.Labels, []int{ref.Labels[i]})
	}
	train, test = all, all.Inputs[60:]
	train.Inputs, train.Labels = all.Inputs[:60], all.Labels[:60]
	return ref, train, test
}

func near(t *testing.T, what string, got, want []float32, tolerance float64) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a, b float32) bool { return math.Abs(float64(a-b)) <= tolerance }) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestHeadsMatchScikitLearn(t *testing.T) {
	ref, train, test := loadReference(t)
	several := train
	several.MultiLabel, several.Labels = true, make([][]int, len(train.Labels))
	for i := range several.Labels {
		for intent, on := range ref.Several[i] {
			if on > 0 {
				several.Labels[i] = append(several.Labels[i], intent)
			}
		}
	}
	sigmoids := func(logits []float32) {
		for i, z := range logits {
			logits[i] = float32(sigmoid(float64(z)))
		}
	}
	tuned := train
	tuned.Tuned = true
	exact := Logistic{C: 10, Tolerance: 1e-8}
	for _, c := range []struct {
		name      string
		head      *Head
		link      func([]float32)
		want      [][]float32
		tolerance float64
	}{
		{"logistic", must(exact.Fit(t.Context(), train)), kernels.Softmax, ref.Logistic, 1e-3},
		{"logistic at the default tolerance", must(Logistic{C: 10}.Fit(t.Context(), train)), kernels.Softmax, ref.Logistic, 0.01},
		{"one against the rest", must(exact.Fit(t.Context(), several)), sigmoids, ref.OneVsRest, 1e-3},
		{"centroid", FitCentroid(train), func([]float32) {}, ref.Centroid, 1e-4},
		// Cosines of 8-bit vectors are coarser in 16 dimensions than in an encoder's hundreds.
		{"kernel", must(FitKernel(t.Context(), train)).Head, func([]float32) {}, ref.Kernel, 0.03},
		{"kernel on tuned vectors", must(FitKernel(t.Context(), tuned)).Head, func([]float32) {}, ref.TunedKernel, 0.03},
	} {
		together := c.head.Score(test)
		stored := must(LoadHead(c.head.Tensors(), 16, 12, 4))
		for i, scores := range together {
			if alone := stored.Score(test[i : i+1])[0]; !reflect.DeepEqual(alone, scores) {
				t.Errorf("%s: stored and alone it scores %v, and in a batch %v", c.name, alone, scores)
			}
			c.link(scores.Values)
			near(t, c.name, scores.Values, c.want[i], c.tolerance)
		}
	}
}

func TestKernelHeldOutScoresEqualARefit(t *testing.T) {
	_, d, _ := loadReference(t)
	d.Labels = slices.Clone(d.Labels)
	d.Labels[7] = nil
	var wholeIntent []int
	for row := 2; row < 60; row += 4 {
		wholeIntent = append(wholeIntent, row)
	}
	groups := [][]int{{5}, {40, 3, 7}, wholeIntent}
	for g, got := range must(must(FitKernel(t.Context(), d)).Without(t.Context(), groups)) {
		var rest []int
		for row := range d.Inputs {
			if !slices.Contains(groups[g], row) {
				rest = append(rest, row)
			}
		}
		for i, want := range must(FitKernel(t.Context(), d.Subset(rest))).Head.Score(Pick(d.Inputs, groups[g])) {
			near(t, "scores", got[i].Values, want.Values, 0.03)
			near(t, "familiarity", []float32{got[i].Familiarity}, []float32{want.Familiarity}, 1e-6)
		}
	}
}

func TestFitsStopWithTheirContext(t *testing.T) {
	_, d, _ := loadReference(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, logistic := Logistic{C: 1}.Fit(ctx, d)
	_, kernel := FitKernel(ctx, d)
	if !errors.Is(logistic, context.Canceled) || !errors.Is(kernel, context.Canceled) {
		t.Errorf("logistic: %v, kernel: %v", logistic, kernel)
	}
}

func TestSampleKeepsSmallIntentsWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		labels := rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(0, 5), 0, 1), 1, 80).Draw(t, "labels")
		budget := rapid.IntRange(7, 100).Draw(t, "budget")
		rows := Sample(labels, budget)
		if len(rows) != min(budget, len(labels)) || len(slices.Compact(slices.Clone(rows))) != len(rows) || !slices.IsSorted(rows) {
			t.Fatalf("got rows %v", rows)
		}
		for _, l := range labels {
			if !slices.ContainsFunc(rows, func(row int) bool { return slices.Equal(labels[row], l) }) {
				t.Fatalf("intent %v is missing", l)
			}
		}
	})
}

func TestLargestAgreesWithSorting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values, n := rapid.SliceOf(rapid.Float32Range(-2, 2)).Draw(t, "values"), rapid.IntRange(0, 6).Draw(t, "n")
		want := slices.Sorted(slices.Values(values))
		slices.Reverse(want)
		if got := Pick(values, Largest(values, n)); !slices.Equal(got, want[:min(n, len(want))]) {
			t.Fatalf("got %v", got)
		}
	})
}

func TestVocabularyWeighsUnknownNgrams(t *testing.T) {
	v := must(LoadVocabulary(FitVocabulary([]string{"ab", "AB!", "cd"}, 2).Tensors()))
	// "ab" has one word and six runs, each in two of three texts. "cd" is in one text, and so unknown.
	known, unknown := math.Pow(math.Log(4.0/3)+1, 2), math.Pow(math.Log(4)+1, 2)
	// " ab cd " adds a word, a pair, and 12 runs.
	mixed := known/(known+2*unknown)/2 + 6*known/(6*known+12*unknown)/2
	got := []float32{v.Vector("ab").Known(), v.Vector("ab cd").Known(), v.Vector("cd").Known(), v.Vector("?").Known()}
	near(t, "known shares", got, []float32{1, float32(mixed), 0, 0}, 1e-6)
}

func TestVocabularyShrinksWithIntents(t *testing.T) {
	for intents, want := range map[int]int{2: 163_840, 77: 32_768, 150: 16_384, 500: 16_384, 2000: 6291} {
		if got := vocabularySize(intents); got != want {
			t.Errorf("%d intents keep %d n-grams, not %d", intents, got, want)
		}
	}
}

func TestReducedSpaceShortensStrangeVectors(t *testing.T) {
	axis := func(i int, x float32) []float32 { v := make([]float32, 32); v[i] = x; return v }
	var vectors [][]float32
	for i := range 16 {
		vectors = append(vectors, axis(i, 1), axis(i, -1))
	}
	s := must(LoadSpace(FitSpace(vectors).Reduced(vectors, 16).Tensors(), 32))
	inside, outside := s.Apply(axis(3, 5)), s.Apply(axis(20, 5))
	near(t, "squared lengths", []float32{kernels.Dot(inside, inside), kernels.Dot(outside, outside)}, []float32{1, 0}, 1e-3)
}
