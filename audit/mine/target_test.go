package mine

import (
	"cmp"
	"maps"
	"slices"
	"testing"

	"github.com/turnout-router/turnout/audit/internal/fixture"
	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/embedding"
	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/training"
)

// trainCached trains with the defaults but for the head, whose choice would take most of the time.
func trainCached(t testing.TB, examples []datasets.Example, e fixture.Cached, seed uint64) *router.Router {
	s := training.Defaults(e.Encoder)
	s.Head, s.Seed, s.Cached = training.Kernel, seed, func(embedding.Embedder) embedding.Embedder { return e }
	return train(t, examples, s, e)
}

// An outcome is the share of requests left unanswered, and the share of answers that are right.
type outcome struct{ unanswered, precision float64 }

func measure(t testing.TB, r *router.Router, examples []datasets.Example) outcome {
	var answered, right float64
	for i, d := range must(r.RouteAll(t.Context(), datasets.Texts(examples))) {
		if d.Status == router.Routed {
			if answered++; d.Intent == datasets.Label(examples[i].Intents) {
				right++
			}
		}
	}
	return outcome{1 - answered/float64(len(examples)), right / answered}
}

func TestMinedRowsCutTheUnansweredShareMoreThanRandomOnes(t *testing.T) {
	const count = 500
	e, base := fixture.Encoder(t, fixture.English), fixture.Read(t, "banking77/train_10.csv")
	seeds, size := uint64(1), 5000
	var test []datasets.Example
	if fixture.Full() {
		seeds, size, test = 5, 1<<30, fixture.Read(t, "banking77/test.csv")
	}
	for seed := range seeds {
		r := trainCached(t, base, e, seed)
		traffic := slices.DeleteFunc(fixture.Shuffled(fixture.Read(t, "banking77/train.csv"), seed), func(x datasets.Example) bool { return r.Model().TrainedOn(x.Text) })
		traffic = traffic[:min(size, len(traffic))]
		var mined, unchecked, rest []datasets.Example
		picked, wrong := map[int]bool{}, 0
		for _, p := range must(Run(t.Context(), r, logOf(datasets.Texts(traffic)), Settings{Count: count, Embedder: e, Seed: seed})).Picks {
			picked[p.Line-1], mined, unchecked = true, append(mined, traffic[p.Line-1]), append(unchecked, datasets.Example{Text: p.Text})
			if p.Label != datasets.OutOfScope {
				unchecked[len(unchecked)-1].Intents = []string{p.Label}
			}
			if p.Label != traffic[p.Line-1].Intents[0] {
				wrong++
			}
		}
		// The random rows lead the shuffled traffic, and both routers are scored on what neither saw.
		for i := count; i < len(traffic); i++ {
			if !picked[i] {
				rest = append(rest, traffic[i])
			}
		}
		withRandom, withMined := trainCached(t, slices.Concat(base, traffic[:count]), e, seed), trainCached(t, slices.Concat(base, mined), e, seed)
		random, ours := measure(t, withRandom, rest), measure(t, withMined, rest)
		t.Logf("seed %d, other traffic {unanswered precision}: before %.3f, random %.3f, mined %.3f", seed, measure(t, r, rest), random, ours)
		if test != nil {
			t.Logf("seed %d, test.csv: before %.3f, random %.3f, mined %.3f, unchecked %.3f with %d wrong labels", seed, measure(t, r, test),
				measure(t, withRandom, test), measure(t, withMined, test), measure(t, trainCached(t, slices.Concat(base, unchecked), e, seed), test), wrong)
		}
		if len(mined) != count || ours.unanswered > random.unanswered-0.01 || ours.precision < random.precision-0.01 {
			t.Errorf("seed %d: %d mined rows are not clearly better than random ones", seed, len(mined))
		}
	}
}

func TestIntentsLeftOutOfTrainingAppearAsClusters(t *testing.T) {
	e, all, traffic := fixture.Encoder(t, fixture.English), fixture.Read(t, "clinc150/train.csv"), fixture.Read(t, "clinc150/valid.csv")
	seeds := uint64(5)
	if !fixture.Full() {
		seeds, all = 1, fixture.Shuffled(all, 0)[:3500]
	}
	for seed := range seeds {
		leftOut := fixture.Shuffled(datasets.IntentNames(all), seed)[:5]
		r := trainCached(t, slices.DeleteFunc(slices.Clone(all), func(x datasets.Example) bool { return slices.Contains(leftOut, datasets.Label(x.Intents)) }), e, seed)
		clusters := must(Run(t.Context(), r, logOf(datasets.Texts(traffic)), Settings{Count: 100, Embedder: e})).Clusters
		// An intent appears when it has most of a cluster's texts.
		found := map[string]int{}
		for _, c := range clusters {
			counts := map[string]int{}
			for _, line := range c.Lines {
				counts[datasets.Label(traffic[line-1].Intents)]++
			}
			for _, intent := range leftOut {
				if 2*counts[intent] > c.Size {
					found[intent] = cmp.Or(found[intent], c.ID)
				}
			}
		}
		t.Logf("seed %d: left out %v; found %d, at ranks %v of %d clusters", seed, leftOut, len(found), slices.Sorted(maps.Values(found)), len(clusters))
		if len(found) < 4 {
			t.Errorf("seed %d: only %v appear", seed, found)
		}
	}
}
