package benchmark

import (
	"slices"
	"testing"

	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/datasets/sample"
	"github.com/turnout-router/turnout/embedding/cache"
	"github.com/turnout-router/turnout/embedding/encoder"
	"github.com/turnout-router/turnout/internal/testenv"
	"github.com/turnout-router/turnout/llm"
	"github.com/turnout-router/turnout/training"
)

func gate(t *testing.T, r, old *Result) (failed []string) {
	t.Helper()
	if err := r.CheckAgainst(old, RetrainingNoise(old.Data.TrainRows)); err != nil {
		t.Fatal(err)
	}
	for _, c := range r.Gate.Checks {
		if c.Failed {
			failed = append(failed, c.Metric)
		}
	}
	if r.Gate.Passed != (failed == nil) {
		t.Errorf("passed is %v with %v failed", r.Gate.Passed, failed)
	}
	return failed
}

// encoderSettings trains on the default encoder, behind a cache.
func encoderSettings(t *testing.T) training.Settings {
	const name = "sentence-transformers/all-MiniLM-L6-v2"
	embedder, err1 := encoder.Open(testenv.Model(t, name), name)
	vectors, err2 := cache.Open(t.TempDir())
	if err1 != nil || err2 != nil {
		t.Fatal(err1, err2)
	}
	t.Cleanup(func() { _ = vectors.Close() })
	s := training.Defaults(embedder)
	s.Cached = vectors.Wrap
	return s
}

func TestGatePassesNoise(t *testing.T) {
	// The centroid head is quick, and unlike the kernel head it is calibrated on folds that follow the seed.
	s := encoderSettings(t)
	s.Head = training.Centroid
	examples, test := datasets.Split(sample.Examples(), 0.5, 0)
	old := measure(t, modelOn(t, s, examples, test))
	for name, splitSeed := range map[string]uint64{"the same test rows": 0, "another split": 1} {
		passed, flips := 0, 0
		for s := s; s.Seed < 20; {
			s.Seed++
			examples, test := datasets.Split(sample.Examples(), 0.5, s.Seed*splitSeed)
			r := measure(t, modelOn(t, s, examples, test))
			passed, flips = passed+int(indicator(gate(t, r, old) == nil)), flips+len(r.Gate.Flips)
		}
		if t.Logf("%s: %d of 20 seeds pass, with %d flips", name, passed, flips); passed < 19 || flips == 0 {
			t.Fail()
		}
	}
}

func TestGateFailsAQuarterOfTheRows(t *testing.T) {
	read := func(name string) []datasets.Example {
		set, err := datasets.Read(datasets.Options{}, testenv.Shared(t, "data/banking77/"+name))
		if err != nil {
			t.Fatal(err)
		}
		return set.Examples
	}
	s, examples := encoderSettings(t), read("train_10.csv")
	_, test := datasets.Split(read("test.csv"), 0.25, 0)
	old := measure(t, modelOn(t, s, examples, test))
	_, quarter := datasets.Split(examples, 0.25, 0)
	r := measure(t, modelOn(t, s, quarter, test))
	if failed := gate(t, r, old); !slices.Contains(failed, "macro_f1") {
		t.Errorf("a quarter of the rows fails only %v", failed)
	}
	flipped := 0
	for i, row := range r.Rows {
		flipped += int(indicator(r.Router("model").Decisions[i].Right(row) != old.Router("model").Decisions[i].Right(row)))
	}
	if len(r.Gate.Flips) != flipped || flipped == 0 {
		t.Errorf("%d flips are listed, of %d", len(r.Gate.Flips), flipped)
	}
}

func TestGateOnCost(t *testing.T) {
	s := sampleModel(t)
	s.LLMs = []llm.Chat{oracle(s.Test)}
	old := measure(t, s)
	for name, c := range map[string]struct {
		change func(r *Result, m, ladder *Measurement)
		want   []string
	}{
		"a loaded machine": {func(_ *Result, m, _ *Measurement) { m.Cost.CPUSeconds *= 20 }, nil},
		"new prices":       {func(r *Result, _, _ *Measurement) { r.Setup.Price.Input *= 10 }, nil},
		"a slower embedder": {func(_ *Result, m, _ *Measurement) {
			m.Embedder, m.Cost.CPUSeconds = "larger", 2*old.Router("model").Cost.CPUSeconds
		}, []string{"cpu_seconds"}},
		"another embedder on another machine": {func(r *Result, m, _ *Measurement) {
			m.Embedder, m.Cost.CPUSeconds, r.Setup.CPU = "other", 1, "slower"
		}, nil},
		"longer prompts": {func(_ *Result, _, ladder *Measurement) {
			for i := range ladder.Decisions {
				ladder.Decisions[i].Usage.InputTokens *= 2
			}
		}, []string{"token_cost"}},
	} {
		r := measure(t, s)
		c.change(r, r.Router("model"), r.Router("ladder"))
		if failed := gate(t, r, old); !slices.Equal(failed, c.want) {
			t.Errorf("%s fails %v, want %v", name, failed, c.want)
		}
	}
}
