package audit

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/turnout-router/turnout/audit/internal/fixture"
	"github.com/turnout-router/turnout/datasets"
)

// flip gives the first n rows a random other intent, in place of one of theirs. It returns their old labels by line.
func flip(examples []datasets.Example, n int, seed uint64) map[int]string {
	random, names, was := rand.New(rand.NewPCG(seed, 1)), datasets.IntentNames(examples), map[int]string{}
	for i, e := range examples[:n] {
		others := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(e.Intents, name) })
		examples[i].Intents = append(slices.Clone(e.Intents[min(1, len(e.Intents)):]), others[random.IntN(len(others))])
		slices.Sort(examples[i].Intents)
		was[e.Line] = datasets.Label(e.Intents)
	}
	return was
}

func TestFlippedLabelsLeadTheSuspects(t *testing.T) {
	type set struct {
		name, encoder string
		least         float64
	}
	sets, seeds := []set{{"banking77", fixture.English, 0.85}}, uint64(1)
	if fixture.Full() {
		sets, seeds = append(sets, set{"clinc150", fixture.English, 0.85}, set{"ru-chatbot", fixture.Multilingual, 0.7}, set{"nlupp-banking", fixture.English, 0.7}), 5
	}
	for _, set := range sets {
		all, embedder := fixture.Read(t, set.name+"/train.csv"), fixture.Encoder(t, set.encoder)
		for seed := range seeds {
			t.Run(fmt.Sprint(set.name, "/", seed), func(t *testing.T) {
				examples := fixture.Shuffled(all, seed)[:min(len(all), 3000)]
				was := flip(examples, len(examples)*3/100, seed)
				report, err := Run(t.Context(), examples, nil, embedder.Settings())
				if err != nil {
					t.Fatal(err)
				}
				var found, restored, flagged int
				for _, s := range report.Suspects[:len(examples)/20] {
					if label, flipped := was[s.Line]; flipped {
						found++
						if s.Suggested == label {
							restored++
						}
						if s.Likely {
							flagged++
						}
					}
				}
				t.Logf("%d of %d flipped rows in the top 5%%, %d with the old label suggested; %d of %d likely rows were flipped; %d overlaps",
					found, len(was), restored, flagged, len(report.Likely()), len(report.Overlaps))
				if float64(found) < set.least*float64(len(was)) || 2*restored < found || 3*flagged < len(report.Likely()) {
					t.Error("too few")
				}
			})
		}
	}
}
