package mine

import (
	"cmp"
	"maps"
	"slices"
	"testing"

	"github.com/turnout-router/turnout/audit/internal/fixture"
	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/training"
)

// trainCached trains with the defaults but for the head, whose choice would take most of the time.
func trainCached(t testing.TB, examples []datasets.Example, e fixture.Cached, seed uint64) *router.Router {
	s := e.Settings()
	s.Head, s.Seed = training.Kernel, seed
	r := train(t, examples, s)
	return must(r.With(router.WithEmbedder(e.Wrap(r.Model().Encoder))))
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
	seeds, all := uint64(5), fixture.Read(t, "banking77/train.csv")
	var test []datasets.Example
	if fixture.Full() {
		test = fixture.Read(t, "banking77/test.csv")
	} else {
		seeds, all = 2, fixture.Shuffled(all, 0)[:5000]
	}
	var gain outcome // of mined rows over random ones, in the mean
	for seed := range seeds {
		r := trainCached(t, base, e, seed)
		traffic := slices.DeleteFunc(fixture.Shuffled(all, seed), func(x datasets.Example) bool { return r.Model().TrainedOn(x.Text) })
		var mined, unchecked, rest []datasets.Example
		picked, wrong := map[int]bool{}, 0
		for _, p := range must(Run(t.Context(), r, logOf(datasets.Texts(traffic)), Settings{Count: count, Embedder: e.Wrap(r.Model().Encoder), Seed: seed})).Picks {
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
		gain.unanswered += (random.unanswered - ours.unanswered) / float64(seeds)
		gain.precision += (ours.precision - random.precision) / float64(seeds)
	}
	if gain.unanswered < 0.02 || gain.precision < -0.005 {
		t.Errorf("mined rows are not clearly better than random ones: they gain %+.3f", gain)
	}
}

func TestIntentsLeftOutOfTrainingAppearAsClusters(t *testing.T) {
	e, all := fixture.Encoder(t, fixture.English), fixture.Read(t, "clinc150/train.csv")
	seeds, logs := uint64(5), []string{"valid.csv", "test.csv"}
	if !fixture.Full() {
		seeds, all, logs = 1, fixture.Shuffled(all, 0)[:3500], logs[:1]
	}
	for seed := range seeds {
		leftOut := fixture.Shuffled(datasets.IntentNames(all), seed)[:5]
		r := trainCached(t, slices.DeleteFunc(slices.Clone(all), func(x datasets.Example) bool { return slices.Contains(leftOut, datasets.Label(x.Intents)) }), e, seed)
		for _, log := range logs {
			traffic := fixture.Read(t, "clinc150/"+log)
			clusters := must(Run(t.Context(), r, logOf(datasets.Texts(traffic)), Settings{Count: 100, Embedder: e.Wrap(r.Model().Encoder)})).Clusters
			found := appearing(leftOut, clusters, traffic)
			t.Logf("seed %d, %s: left out %v; found %d, at ranks %v of %d clusters", seed, log, leftOut, len(found), slices.Sorted(maps.Values(found)), len(clusters))
			if len(found) < 4 {
				t.Errorf("seed %d, %s: only %v appear", seed, log, found)
			}
		}
	}
}

// appearing gives each intent the first cluster in which it has most of the texts.
func appearing(intents []string, clusters []Cluster, traffic []datasets.Example) map[string]int {
	found := map[string]int{}
	for _, c := range clusters {
		counts := map[string]int{}
		for _, line := range c.Lines {
			counts[datasets.Label(traffic[line-1].Intents)]++
		}
		for _, intent := range intents {
			if 2*counts[intent] > c.Size {
				found[intent] = cmp.Or(found[intent], c.ID)
			}
		}
	}
	return found
}
