package export

import (
	"bytes"
	"context"
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/datasets/sample"
	"github.com/turnout-router/turnout/embedding"
	"github.com/turnout-router/turnout/embedding/encoder"
	"github.com/turnout-router/turnout/embedding/ngram"
	"github.com/turnout-router/turnout/internal/testenv"
	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/router/model"
	"github.com/turnout-router/turnout/training"
)

const (
	english      = "sentence-transformers/all-MiniLM-L6-v2"
	multilingual = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var encoders sync.Map

func open(t *testing.T, name string) *encoder.Encoder {
	dir := testenv.Model(t, name)
	once, _ := encoders.LoadOrStore(name, sync.OnceValue(func() *encoder.Encoder { return must(encoder.Open(dir, name)) }))
	return once.(func() *encoder.Encoder)()
}

func train(t *testing.T, examples []datasets.Example, s training.Settings) *model.Model {
	t.Helper()
	r, _, err := training.Train(t.Context(), examples, s)
	if err != nil {
		t.Fatal(err)
	}
	return r.Model()
}

func sampleSettings(e embedding.Embedder) training.Settings {
	s := training.Defaults(e)
	s.Intents = sample.Intents()
	return s
}

var trainedSample = sync.OnceValue(func() *model.Model {
	r, _, err := training.Train(context.Background(), sample.Examples(), sampleSettings(ngram.Embedder{}))
	return must(r, err).Model()
})

// sampleModel returns a model whose manifest may be changed.
func sampleModel() *model.Model {
	m, static := *trainedSample(), *trainedSample().Static
	m.Static = &static
	return &m
}

// spaced returns up to n evenly spaced items.
func spaced[T any](items []T, n int) (picked []T) {
	for i := range min(n, len(items)) {
		picked = append(picked, items[i*len(items)/min(n, len(items))])
	}
	return picked
}

// A service poses as a remote embedder, and keeps its vectors for the callers.
type service struct {
	sync.Mutex
	given map[string][]float32
}

func (*service) Identity() embedding.Identity {
	return embedding.Identity{Backend: embedding.Ollama, Name: "posed", Prefix: "query: ", Dim: 1 << ngram.Bits}
}

func (s *service) Embed(_ context.Context, texts []string) (vectors []embedding.Vector, _ error) {
	s.Lock()
	defer s.Unlock()
	for _, text := range texts {
		text = s.Identity().Prefix + text
		if vectors = append(vectors, ngram.Vector(text)); s.given != nil {
			s.given[text] = slices.Clone(vectors[len(vectors)-1].Values)
		}
	}
	return vectors, nil
}

// A trial is an export with Go's decisions on some texts.
type trial struct {
	Dir        string               `json:"dir"`
	Texts      []string             `json:"texts"`
	Embeddings map[string][]float32 `json:"embeddings"`
	// Naive is how many of the texts also go through a single run of the graph.
	Naive int `json:"naive"`

	model *model.Model
	want  []router.Decision
}

func newTrial(t *testing.T, m *model.Model, texts []string) trial {
	tr := trial{Dir: filepath.Join(t.TempDir(), "export"), Texts: texts, Embeddings: map[string][]float32{}, model: m}
	must(ONNX(t.Context(), m, tr.Dir))
	var options []router.Option
	if m.Embedder.Remote() {
		options = append(options, router.WithEmbedder(&service{given: tr.Embeddings}))
	}
	if m.Encoder == nil {
		tr.Naive = len(texts)
	}
	tr.want = must(must(router.New(m, options...)).RouteAll(t.Context(), texts))
	return tr
}

func python(t *testing.T) []string {
	return []string{testenv.Python(t, "onnx", "onnxruntime", "regex", "tokenizers"), "testdata/route.py"}
}

func node(t *testing.T) []string {
	if _, err := os.Stat("../examples/node/node_modules"); err != nil {
		testenv.Missing(t, "run npm install in examples/node")
	}
	return []string{testenv.Program(t, "node"), "testdata/route.mjs"}
}

// An agreement counts the rows on which a caller departs from Go.
type agreement struct {
	// answers differ in the intents, or in whether there are any; details in anything but confidence.
	answers, details int
	// gaps holds the differences in confidence, ascending.
	gaps []float64
}

func (a agreement) gap(quantile float64) float64 { return a.gaps[int(quantile*float64(len(a.gaps)-1))] }

func sameDetails(a, b router.Decision) bool {
	return a.Status == b.Status && a.Intent == b.Intent && slices.Equal(a.Intents, b.Intents) && a.Guess == b.Guess && a.Rung == b.Rung
}

// run checks the test vectors, the rules and naive use, none of which may differ, and compares the decisions.
func (tr trial) run(t *testing.T, caller []string) (a agreement) {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), caller[0], caller[1:]...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(must(json.Marshal(tr))), &stderr
	var got struct {
		Faults           []string
		Rules            []int
		Decisions, Naive []router.Decision
	}
	if out, err := cmd.Output(); err != nil || json.Unmarshal(out, &got) != nil {
		t.Fatalf("%v: %v\n%s", caller, err, &stderr)
	}
	for _, fault := range got.Faults {
		t.Errorf("%s: test vector %s", caller[1], fault)
	}
	for i, d := range got.Naive {
		if declined := (d.Status == needsCuts || d.Status == needsEmbedding) && d.Guess == ""; !declined && !sameDetails(d, got.Decisions[i]) {
			t.Errorf("one run of the graph on %.60q gives %+v, not %+v", tr.Texts[i], d, got.Decisions[i])
		}
	}
	set := must(model.CompileRules(tr.model.Rules))
	for i, want := range tr.want {
		if rule := 1 + model.RuleVerdict(tr.model.Rules, set.Match(model.Clean(tr.Texts[i]))); got.Rules[i] != rule {
			t.Errorf("%s: %.60q has rule %d, not %d", caller[1], tr.Texts[i], got.Rules[i], rule)
		}
		d := got.Decisions[i]
		if !slices.Equal(slices.Sorted(slices.Values(d.Intents)), slices.Sorted(slices.Values(want.Intents))) || d.Intent != want.Intent {
			a.answers++
		}
		if !sameDetails(d, want) {
			if a.details++; a.details <= 3 {
				t.Logf("%s: %.60q: %v %v %v, in Go %v %v %v", caller[1], want.Text, d.Status, d.Intents, d.Confidence, want.Status, want.Intents, want.Confidence)
			}
		}
		a.gaps = append(a.gaps, math.Abs(d.Confidence-want.Confidence))
	}
	slices.Sort(a.gaps)
	t.Logf("%s: of %d rows, %d differ in the answer and %d in any detail; confidence by %.4f (median), %.4f (99%%), %.4f (most)",
		caller[1], len(tr.want), a.answers, a.details, a.gap(0.5), a.gap(0.99), a.gap(1))
	return a
}
