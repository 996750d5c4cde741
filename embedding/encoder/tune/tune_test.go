package tune

import (
	"context"
	"encoding/csv"
	"errors"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/turnout-router/turnout/embedding"
	"github.com/turnout-router/turnout/embedding/encoder"
	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/testenv"
)

const miniLM = "sentence-transformers/all-MiniLM-L6-v2"

func open(t testing.TB) *Base { return must(Open(testenv.Model(t, miniLM), miniLM)) }

func readRows(t testing.TB, set string) (texts []string, classes [][]int) {
	file := must(os.Open(testenv.Shared(t, "data/"+set)))
	defer file.Close()
	var labels []string
	for _, row := range must(csv.NewReader(file).ReadAll())[1:] {
		if !slices.Contains(labels, row[1]) {
			labels = append(labels, row[1])
		}
		texts, classes = append(texts, row[0]), append(classes, []int{slices.Index(labels, row[1])})
	}
	return texts, classes
}

// A pretrained encoder groups these texts by topic; their classes go by who is asked about.
var (
	owners = []string{
		"where is my parcel", "cancel my booking", "reset my password", "what is my balance",
		"where is her parcel", "cancel her booking", "reset her password", "what is her balance", "nice weather", "my parcel and hers",
	}
	ownerClasses = [][]int{{7}, {7}, {7}, {7}, {-2}, {-2}, {-2}, {-2}, {}, {7, -2}}
)

func TestFitGroupsUnseenTextsByClass(t *testing.T) {
	base := open(t)
	lead := func(e *encoder.Encoder) float32 {
		v := must(e.Embed(t.Context(), []string{"print my invoice", "change my address", "print her invoice"}))
		return kernels.Dot(v[0].Values, v[1].Values) - kernels.Dot(v[0].Values, v[2].Values)
	}
	done := 0
	tuned := must(base.Fit(t.Context(), owners, ownerClasses, Settings{Epochs: 64, Progress: func(step, total int) {
		if done++; step != done || total != 20 {
			t.Errorf("step %d was reported as %d of %d", done, step, total)
		}
	}}))
	if before, after := lead(base.Frozen()), lead(tuned); before > 0 || after < 0 || done != 20 {
		t.Errorf("the classmate leads by %g before and %g after %d steps", before, after, done)
	}
	before, after := make([]float32, 384), make([]float32, 384)
	base.Frozen().Static(before, base.Frozen().Tokenize(owners[0]))
	tuned.Static(after, tuned.Tokenize(owners[0]))
	if !slices.Equal(before, after) {
		t.Error("tuning changed the static vectors")
	}
}

func TestFitDependsOnTheSeedAlone(t *testing.T) {
	base := open(t)
	digest := func(seed uint64, threads int) string {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads))
		return must(base.Fit(t.Context(), owners, ownerClasses, Settings{Seed: seed})).Identity().Digest
	}
	first := digest(1, 1)
	if digest(1, 5) != first {
		t.Error("a second run, on more threads, differs")
	}
	if digest(2, 2) == first || base.Frozen().Identity().Digest == first {
		t.Error("another seed, or no tuning, gives the same digest")
	}
}

func TestFitRefuses(t *testing.T) {
	base := open(t)
	if _, err := base.Fit(t.Context(), nil, nil, Settings{}); err == nil {
		t.Error("no texts were accepted")
	}
	if _, err := base.Fit(t.Context(), []string{"a", " "}, [][]int{{0}, {1}}, Settings{}); !errors.Is(err, embedding.ErrBlank) {
		t.Errorf("a blank text: got %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := base.Fit(ctx, owners, ownerClasses, Settings{Progress: func(int, int) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled after a step: got %v", err)
	}
}

func TestPlanUsesEachExampleOnceAnEpochWithinTheBudget(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lengths := rapid.SliceOfN(rapid.IntRange(1, 60), 1, 100).Draw(t, "lengths")
		epochs, budget := rapid.IntRange(1, 4).Draw(t, "epochs"), rapid.IntRange(1, 2000).Draw(t, "budget")
		examples, uses := make([]example, len(lengths)), map[*example]int{}
		for i, n := range lengths {
			examples[i].ids = make([]int32, n)
		}
		for _, batch := range plan(examples, epochs, budget, rand.New(rand.NewPCG(1, 1))) {
			if len(batch) == 0 || len(batch) > batchTexts || len(batch) > 1 && tokensIn(batch) > budget {
				t.Fatalf("a batch has %d texts and %d tokens", len(batch), tokensIn(batch))
			}
			for _, e := range batch {
				uses[e]++
			}
		}
		for i := range examples {
			if uses[&examples[i]] != epochs {
				t.Fatalf("example %d is used %d times", i, uses[&examples[i]])
			}
		}
	})
}

// BenchmarkStep takes the same steps as benchmarks/peers/torch_step.py.
func BenchmarkStep(b *testing.B) {
	base := open(b)
	for _, set := range []string{"hint3-sofmattress/train.csv", "banking77/train_10.csv"} {
		b.Run(set, func(b *testing.B) {
			texts, classes := readRows(b, set)
			examples := must(base.examples(b.Context(), texts, classes))
			count := len(examples) / batchTexts
			batches, ids := make([][]*example, min(count, 10)), make([][][]int32, count)
			for first := range batches {
				for i := range batchTexts {
					e := &examples[first+i*count]
					batches[first], ids[first] = append(batches[first], e), append(ids[first], e.ids)
				}
			}
			t := newTrainer(base.weights, base.weights.Config.Layers, examples, batches)
			t.step(batches[0], ids[0], 1e-5)
			for b.Loop() {
				for i, batch := range batches {
					t.step(batch, ids[i], 1e-5)
				}
			}
			b.ReportMetric(b.Elapsed().Seconds()*1e3/float64(b.N*len(batches)), "ms/step")
			b.ReportMetric(float64(tokensIn(slices.Concat(batches...)))/float64(len(batches)), "tokens/step")
		})
	}
}

func BenchmarkFit(b *testing.B) {
	base := open(b)
	texts, classes := readRows(b, "hint3-sofmattress/train.csv")
	for b.Loop() {
		must(base.Fit(b.Context(), texts, classes, Settings{}))
	}
}
