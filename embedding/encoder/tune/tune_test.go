package tune

import (
	"encoding/csv"
	"os"
	"slices"
	"testing"

	"github.com/turnout-router/turnout/internal/testenv"
)

const miniLM = "sentence-transformers/all-MiniLM-L6-v2"

func open(t testing.TB, name string) *Base { return must(Open(testenv.Model(t, name), name)) }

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

// BenchmarkStep takes the same steps as benchmarks/peers/torch_step.py.
func BenchmarkStep(b *testing.B) {
	base := open(b, miniLM)
	for _, set := range []string{"hint3-sofmattress/train.csv", "banking77/train_10.csv"} {
		b.Run(set, func(b *testing.B) {
			texts, classes := readRows(b, set)
			examples := must(base.examples(b.Context(), texts, classes))
			count := len(examples) / batchTexts
			batches := make([][]*example, min(count, 10))
			for first := range batches {
				for i := range batchTexts {
					batches[first] = append(batches[first], &examples[first+i*count])
				}
			}
			t := newTrainer(base.weights, base.weights.Config.Layers, examples, batches)
			t.step(batches[0], 1e-5)
			for b.Loop() {
				for _, batch := range batches {
					t.step(batch, 1e-5)
				}
			}
			b.ReportMetric(b.Elapsed().Seconds()*1e3/float64(b.N*len(batches)), "ms/step")
			b.ReportMetric(float64(tokensIn(slices.Concat(batches...)))/float64(len(batches)), "tokens/step")
		})
	}
}

func BenchmarkFit(b *testing.B) {
	base := open(b, miniLM)
	texts, classes := readRows(b, "hint3-sofmattress/train.csv")
	for b.Loop() {
		must(base.Fit(b.Context(), texts, classes, Settings{}))
	}
}
