// Package accuracy scores the command line, with default flags, on the test
// splits of public data. Run with -v, it prints the figures of docs/accuracy.md.
package accuracy

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/turnout-router/turnout/classifier"
	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/internal/cli"
	"github.com/turnout-router/turnout/internal/testenv"
	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/training"
)

const (
	english      = "sentence-transformers/all-MiniLM-L6-v2"
	multilingual = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
)

func TestMain(m *testing.M) {
	testscript.Main(withCache{m}, map[string]func(){"turnout": func() { os.Exit(cli.Main(os.Args[1:])) }})
}

// withCache lets the tests share embeddings without touching the user's cache.
type withCache struct{ *testing.M }

func (m withCache) Run() int {
	if os.Getenv("TURNOUT_CACHE") == "" {
		dir, err := os.MkdirTemp("", "turnout")
		if err != nil || os.Setenv("TURNOUT_CACHE", dir) != nil {
			return 1
		}
		defer func() { _ = os.RemoveAll(dir) }()
	}
	return m.M.Run()
}

// slow skips a test that takes minutes unless it is asked for.
func slow(t *testing.T) {
	t.Helper()
	if os.Getenv("TURNOUT_TEST_EXHAUSTIVE") == "" {
		t.Skip("takes minutes: set TURNOUT_TEST_EXHAUSTIVE=1")
	}
}

func turnout(t *testing.T, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "turnout", append(args, "--json")...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("turnout %v: %v\n%s", args, err, &stderr)
	}
	return out
}

func data(t *testing.T, name string) string {
	t.Helper()
	return testenv.Shared(t, "data/"+name+".csv")
}

func read(t *testing.T, name string) []datasets.Example {
	t.Helper()
	set, err := datasets.Read(datasets.Options{}, data(t, name))
	if err != nil {
		t.Fatal(err)
	}
	return set.Examples
}

func train(t *testing.T, name string, flags ...string) (model string, summary training.Summary) {
	t.Helper()
	testenv.Model(t, english)
	model = filepath.Join(t.TempDir(), "model.turnout")
	if err := json.Unmarshal(turnout(t, append([]string{"train", data(t, name), "-o", model}, flags...)...), &summary); err != nil {
		t.Fatal(err)
	}
	return model, summary
}

// writeTexts writes the examples without their labels, as JSON Lines.
func writeTexts(t *testing.T, examples []datasets.Example) string {
	t.Helper()
	var lines bytes.Buffer
	for _, e := range examples {
		if err := json.NewEncoder(&lines).Encode(map[string]string{"text": e.Text}); err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(t.TempDir(), "texts.jsonl")
	if err := os.WriteFile(path, lines.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func route(t *testing.T, model string, examples []datasets.Example, flags ...string) []router.Decision {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(turnout(t, append([]string{"route", model, "--input", writeTexts(t, examples)}, flags...)...)))
	decisions := make([]router.Decision, len(examples))
	for i := range decisions {
		if err := decoder.Decode(&decisions[i]); err != nil {
			t.Fatal(err)
		}
	}
	return decisions
}

// scores are in percent.
type scores struct{ accuracy, auroc, precision, coverage, static, split, calibrationError float64 }

func whole(d router.Decision, e datasets.Example) bool {
	return d.Status == router.Routed && slices.Equal(slices.Sorted(slices.Values(d.Intents)), e.Intents)
}

func score(decisions []router.Decision, examples []datasets.Example) (s scores) {
	var confidences []float64
	var inScope []bool
	var known, answered float64
	var gaps [15]float64
	count := func(total *float64, ok bool) {
		if ok {
			*total++
		}
	}
	for i, d := range decisions {
		e := examples[i]
		confidences, inScope = append(confidences, d.Confidence), append(inScope, len(e.Intents) > 0)
		gap := &gaps[min(int(d.Confidence*15), 14)]
		*gap -= d.Confidence
		count(gap, slices.Contains(e.Intents, d.Guess))
		count(&known, inScope[i])
		count(&s.accuracy, slices.Contains(e.Intents, d.Guess))
		count(&answered, d.Status == router.Routed)
		count(&s.precision, whole(d, e))
		count(&s.static, d.Rung == router.StaticRung)
		count(&s.split, inScope[i] && len(d.Intents) > 1)
	}
	for _, gap := range gaps {
		s.calibrationError += math.Abs(gap)
	}
	rows := float64(len(decisions))
	return scores{
		100 * s.accuracy / known, 100 * classifier.AUROC(confidences, inScope, nil), 100 * s.precision / answered,
		100 * answered / rows, 100 * s.static / rows, 100 * s.split / known, 100 * s.calibrationError / rows,
	}
}

// evaluate trains on one file of a data set and scores its test split.
func evaluate(t *testing.T, name string, flags ...string) (scores, training.Summary) {
	t.Helper()
	model, summary := train(t, name, flags...)
	test := read(t, filepath.Dir(name)+"/test")
	s := score(route(t, model, test), test)
	t.Logf("%s %v: %s head, accuracy %.2f, AUROC %.2f, precision %.1f at coverage %.1f, static %.0f, split %.2f, calibration error %.1f",
		name, flags, summary.Head, s.accuracy, s.auroc, s.precision, s.coverage, s.static, s.split, s.calibrationError)
	return s, summary
}

func atLeast(t *testing.T, what string, got, floor float64) {
	t.Helper()
	if floor > 0 && !(got >= floor) {
		t.Errorf("%s is %.2f, below %v", what, got, floor)
	}
}
