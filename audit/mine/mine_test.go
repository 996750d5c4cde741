package mine

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/datasets/sample"
	"github.com/turnout-router/turnout/embedding"
	"github.com/turnout-router/turnout/embedding/ngram"
	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/limits"
	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/training"
)

func ngramRouter(t *testing.T, examples []datasets.Example, e embedding.Embedder, rungs ...string) *router.Router {
	s := training.Defaults(e)
	s.Head, s.Rungs = training.Kernel, rungs
	return train(t, examples, s)
}

// shopLog returns 300 training rows, and a log of the other 300 with 12 requests of a new intent at its end.
func shopLog() (examples []datasets.Example, log []string) {
	for i, e := range sample.Examples() {
		if i%2 == 0 {
			examples = append(examples, e)
		} else {
			log = append(log, e.Text)
		}
	}
	for word := range strings.FieldsSeq("today kids prices nearby adults weekend evening cheap online beginner private group") {
		log = append(log, "xylophone lessons "+word)
	}
	return examples, log
}

func TestANewIntentLeadsTheClustersAndThePicks(t *testing.T) {
	examples, log := shopLog()
	for _, rungs := range [][]string{nil, {router.StaticRung}, {router.RuleRung}} {
		result := must(Run(t.Context(), ngramRouter(t, examples, ngram.Embedder{}, rungs...), logOf(log), Settings{Count: 30}))
		c := result.Clusters[0]
		if c.Size < 12 || c.Size > 15 || c.Lines[c.Size-12] != 301 || !slices.Equal(c.Words, []string{"lessons", "xylophone"}) || len(c.Samples) != shown {
			t.Errorf("rungs %v: %+v", rungs, c)
		}
		if p := result.Picks[0]; p.Cluster != 1 || p.Label != datasets.OutOfScope || len(result.Picks) != 30 {
			t.Errorf("rungs %v: the first of %d picks is %+v", rungs, len(result.Picks), p)
		}
		if alike := slices.DeleteFunc(result.Picks, func(p Pick) bool { return p.Cluster != 1 }); len(alike) > 4 {
			t.Errorf("rungs %v: %d picks are alike", rungs, len(alike))
		}
	}
}

func TestRepeatedTrainedAndInvalidRowsAreLeftOut(t *testing.T) {
	examples, _ := shopLog()
	log := []string{"Lost my voucher", strings.ToUpper(examples[0].Text), "", "lost my voucher!", "  ", "qqq zzz"}
	result := must(Run(t.Context(), ngramRouter(t, examples, ngram.Embedder{}), logOf(log), Settings{Count: 10}))
	got := map[string][2]int{}
	for _, p := range result.Picks {
		got[p.Text] = [2]int{p.Line, p.Count}
	}
	if want := map[string][2]int{"Lost my voucher": {1, 2}, "qqq zzz": {6, 1}}; !reflect.DeepEqual(got, want) || len(result.Picks) != 2 ||
		result.Rows != 6 || result.TrainedOn != 1 || result.Invalid != 2 || result.Sampled {
		t.Errorf("%+v", result)
	}
}

func TestThreadsDoNotChangeTheResult(t *testing.T) {
	examples, log := shopLog()
	r := ngramRouter(t, examples, ngram.Embedder{})
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	one := must(Run(t.Context(), r, logOf(log), Settings{Count: 50}))
	runtime.GOMAXPROCS(4)
	if four := must(Run(t.Context(), r, logOf(log), Settings{Count: 50})); !reflect.DeepEqual(one, four) {
		t.Error("the results differ")
	}
}

func TestAMultiLabelGuessHasEveryIntent(t *testing.T) {
	var examples []datasets.Example
	for i := range 12 {
		parcel, refund := fmt.Sprint("parcel tracking ", 1000+i*37), fmt.Sprint("money refund ", 5000+i*41)
		examples = append(examples, datasets.Example{Text: parcel, Intents: []string{"parcel"}}, datasets.Example{Text: refund, Intents: []string{"refund"}},
			datasets.Example{Text: parcel + " " + refund, Intents: []string{"parcel", "refund"}})
	}
	for _, threshold := range []float64{0, 2} {
		r := must(ngramRouter(t, examples, ngram.Embedder{}).With(router.WithThreshold(threshold)))
		if p := must(Run(t.Context(), r, logOf([]string{"money refund parcel tracking"}), Settings{Count: 1})).Picks[0]; p.Guess != "parcel|refund" {
			t.Errorf("threshold %v: %+v", threshold, p)
		}
	}
}

// A service is the ngram embedder passed off as a remote one.
type service struct {
	ngram.Embedder
	asked   map[string]int
	failure error
}

func (s *service) Identity() embedding.Identity {
	id := s.Embedder.Identity()
	id.Backend = embedding.Ollama
	return id
}

func (s *service) Embed(ctx context.Context, texts []string) ([]embedding.Vector, error) {
	if s.failure != nil {
		return nil, s.failure
	}
	for _, text := range texts {
		s.asked[text]++
	}
	return s.Embedder.Embed(ctx, texts)
}

func TestAServiceEmbedsEachTextOnceAndItsFailureEndsTheRun(t *testing.T) {
	examples, log := shopLog()
	s := &service{asked: map[string]int{}}
	r := ngramRouter(t, examples, s)
	clear(s.asked)
	must(Run(t.Context(), r, logOf(log), Settings{Count: 10, Embedder: s}))
	for _, text := range log {
		if s.asked[text] != 1 {
			t.Errorf("%q was embedded %d times", text, s.asked[text])
		}
	}
	s.failure = errors.New("out of credit")
	if _, err := Run(t.Context(), r, logOf(log), Settings{Count: 10, Embedder: s}); err == nil || !strings.Contains(err.Error(), "out of credit") {
		t.Errorf("got %v", err)
	}
}

func TestTheSampleIsBoundedEvenAndKeepsFrequentTexts(t *testing.T) {
	const rows = 6 * maxSample
	s := newSampler(1)
	for line := range rows {
		if line%1000 == 0 {
			s.add("frequent", line)
		}
		if s.add(fmt.Sprint("text ", line), line); len(s.entries) > 2*maxSample {
			t.Fatalf("%d texts are held", len(s.entries))
		}
	}
	kept, late, frequent := s.trim(), 0, 0
	for _, c := range kept {
		if late += 2 * c.Line / rows; c.Text == "frequent" {
			frequent = c.Count
		}
	}
	if len(kept) != maxSample || late < 0.48*maxSample || late > 0.52*maxSample || frequent != rows/1000 {
		t.Errorf("kept %d, %d of them from the second half; the frequent text counts %d", len(kept), late, frequent)
	}
	long := strings.Repeat("x", limits.TextBytes-10)
	for line := range 1200 {
		if s.add(fmt.Sprint(long, line), line); s.bytes > 2*maxSampleBytes {
			t.Fatalf("%d bytes are held", s.bytes)
		}
	}
}

func randomPool(t *rapid.T) (pool []*candidate) {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	for range rapid.IntRange(1, 30).Draw(t, "size") {
		vector := []float32{float32(random.NormFloat64()), float32(random.NormFloat64()), float32(random.NormFloat64())}
		kernels.Normalize(vector)
		pool = append(pool, &candidate{Pick: Pick{Count: 1}, vector: vector})
	}
	return pool
}

// The definition of average linkage: join the two most alike groups, again and again.
func TestAgglomerateIsAverageLinkage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pool, least := randomPool(t), rapid.Float32Range(-0.5, 0.95).Draw(t, "least")
		similarity := cosines(pool)
		var want [][]int
		for i := range pool {
			want = append(want, []int{i})
		}
		for {
			bestA, bestB, best := -1, -1, least
			for b := range want {
				for a := range b {
					var sum float32
					for _, i := range want[a] {
						for _, j := range want[b] {
							sum += similarity.Row(i)[j]
						}
					}
					if mean := sum / float32(len(want[a])*len(want[b])); mean >= best {
						bestA, bestB, best = a, b, mean
					}
				}
			}
			if bestA < 0 {
				break
			}
			want[bestA] = slices.Sorted(slices.Values(slices.Concat(want[bestA], want[bestB])))
			want = slices.Delete(want, bestB, bestB+1)
		}
		var got [][]int
		for _, joined := range agglomerate(similarity, least) {
			got = append(got, joined.rows())
		}
		if slices.SortFunc(got, slices.Compare); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestPickPrefersUncoveredCrowds(t *testing.T) {
	at := func(text string, familiarity float32, vector ...float32) *candidate {
		return &candidate{Pick{Text: text, Count: 1}, vector, familiarity}
	}
	pool := slices.Concat(
		[]*candidate{at("oddity", 0, 1, 0, 0)},
		[]*candidate{at("known", 0.99, 0, 1, 0), at("known", 0.99, 0, 1, 0), at("known", 0.99, 0, 1, 0)},
		[]*candidate{at("crowd", 0, 0, 0, 1), at("crowd", 0, 0, 0, 1)},
	)
	if got := cleanTexts(pick(pool, nil, 3)); !slices.Equal(got, []string{"crowd", "oddity", "known"}) {
		t.Errorf("picked %v", got)
	}
}
