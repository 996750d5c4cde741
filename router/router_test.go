package router_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/datasets/sample"
	"github.com/turnout-router/turnout/embedding"
	"github.com/turnout-router/turnout/embedding/encoder"
	"github.com/turnout-router/turnout/embedding/ngram"
	"github.com/turnout-router/turnout/internal/limits"
	"github.com/turnout-router/turnout/internal/testenv"
	"github.com/turnout-router/turnout/llm/llmtest"
	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/training"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func trainSample(e embedding.Embedder) *router.Router {
	s := training.Defaults(e)
	s.Head, s.Intents = training.Kernel, sample.Intents()
	r, _, err := training.Train(context.Background(), sample.Examples(), s)
	return must(r, err)
}

var (
	lexical = sync.OnceValue(func() *router.Router { return trainSample(ngram.Embedder{}) })
	encoded *router.Router
)

// semantic returns the sample's router on the default encoder.
func semantic(t *testing.T) *router.Router {
	t.Helper()
	const name = "sentence-transformers/all-MiniLM-L6-v2"
	if encoded == nil {
		encoded = trainSample(must(encoder.Open(testenv.Model(t, name), name)))
	}
	return encoded
}

func fileOf(r *router.Router) []byte {
	var file bytes.Buffer
	return must(&file, r.Model().Write(&file)).Bytes()
}

func TestEachRungAnswers(t *testing.T) {
	r := semantic(t)
	for text, want := range map[string][2]string{
		"WHERE IS MY PARCEL":                    {"track_order", router.RuleRung},
		"what time does the shop shut tonight?": {"store_hours", router.EmbeddingRung},
	} {
		if d := must(r.Route(t.Context(), text)); d.Status != router.Routed || d.Intent != want[0] || d.Rung != want[1] {
			t.Errorf("%q: %+v", text, d)
		}
	}
}

func TestStrangeTextAbstains(t *testing.T) {
	texts := []string{
		"asdfghjkl", "qwer tyui opzx", "jjjjjjj", "?!?", "...", "1234567", "😀😀", "где мой заказ", "我的包裹在哪里", "أين طلبي",
		"who won the football last night",
	}
	for _, r := range []*router.Router{lexical(), semantic(t)} {
		for _, d := range must(r.RouteAll(t.Context(), texts)) {
			if d.Status == router.Routed || d.Intent != "" || d.Guess == "" {
				t.Errorf("%s: %+v", r.Model().Embedder, d)
			}
		}
	}
}

func TestACompoundRequestIsNeverAnsweredByHalf(t *testing.T) {
	r := semantic(t)
	d := must(r.Route(t.Context(), "I forgot my password and what are your opening hours"))
	if got := slices.Sorted(slices.Values(d.Intents)); !slices.Equal(got, []string{"account_access", "store_hours"}) || d.Intent != d.Intents[0] {
		t.Errorf("%+v", d)
	}
	// A rule matches the first half.
	if d := must(r.Route(t.Context(), "where is my parcel, also do you have a student discount code?")); len(d.Intents) == 1 {
		t.Errorf("%+v", d)
	}
	if d := must(r.Route(t.Context(), "I forgot my password and now I can't log in")); !slices.Equal(d.Intents, []string{"account_access"}) {
		t.Errorf("%+v", d)
	}
}

func TestDecisionJSON(t *testing.T) {
	d := must(lexical().Route(t.Context(), " \t"))
	d.ID = json.RawMessage("7")
	const want = `{"id":7,"text":" \t","status":"invalid","intent":null,"intents":[],"guess":null,"confidence":null,"rung":null,"reason":"the text is blank","alternatives":[]}`
	if got := string(must(json.Marshal(d))); got != want {
		t.Errorf("got %s", got)
	}
}

func TestLongTexts(t *testing.T) {
	long := strings.Repeat("my password, ", limits.TextBytes/13)
	decisions := must(semantic(t).RouteAll(t.Context(), []string{long + long, long}))
	if over, within := decisions[0], decisions[1]; over.Status != router.Invalid || len(over.Text) > 200 || !within.Truncated || within.Guess != "account_access" {
		t.Errorf("got %s and %s, %s", over.Status, within.Status, within.Guess)
	}
}

func TestDecisionsDoNotDependOnHowTheyAreAsked(t *testing.T) {
	r := semantic(t)
	texts := datasets.Texts(sample.Examples())[:150]
	for i := range texts[:100] {
		texts[i] = texts[i][len(texts[i])/3:] + []string{"", " and " + texts[i+50]}[i%2]
	}
	together, loaded := must(r.RouteAll(t.Context(), texts)), must(router.LoadBytes(fileOf(r), router.WithTrace()))
	var wait sync.WaitGroup
	for i, text := range texts {
		wait.Go(func() {
			alone := must(loaded.Route(t.Context(), text))
			step, answered := alone.Trace.At(r.Model().Threshold)
			if alone.Trace = nil; !reflect.DeepEqual(alone, together[i]) || answered != (alone.Status == router.Routed) || !slices.Equal(step.Intents, alone.Intents) {
				t.Errorf("alone, traced and from a file:\n%+v\nin a batch:\n%+v", alone, together[i])
			}
		})
	}
	wait.Wait()
}

func TestAnyTextGetsACoherentDecision(t *testing.T) {
	r := lexical()
	words := strings.Fields("where is my order and refund , . cancel broken и ？ 。 \xff é e\u0301 password")
	rapid.Check(t, func(rt *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.OneOf(rapid.SampledFrom(words), rapid.String())).Draw(rt, "words"), " ")
		d := must(r.Route(t.Context(), text))
		total := d.Confidence
		for _, a := range d.Alternatives {
			total += a.Probability
		}
		if (d.Status == router.Routed) != (d.Intent != "") || (d.Status == router.Invalid) != (d.Guess == "") || d.Confidence < 0 || total > 1.00001 || d.Reason == "" {
			rt.Fatalf("%+v", d)
		}
	})
}

func TestLLMRung(t *testing.T) {
	const hard, easy = "the thing from tuesday never showed", "where is my parcel"
	guess := must(lexical().Route(t.Context(), hard)).Guess
	for name, c := range map[string]struct {
		reply  llmtest.Step
		status router.Status
		calls  int
	}{
		"an intent":         {llmtest.Say(`{"intent":"` + guess + `"}`), router.Routed, 1},
		"none":              {llmtest.Say(`{"intent":"none"}`), router.OutOfScope, 1},
		"an unknown intent": {llmtest.Say(`{"intent":"fly"}`), router.Failed, 4},
		"a failure":         {llmtest.Fail(errors.New("down")), router.Failed, 1},
	} {
		chat := llmtest.New(c.reply)
		decisions := must(must(lexical().With(router.WithLLM(chat))).RouteAll(t.Context(), []string{hard, easy, ""}))
		d, encoded := decisions[0], string(must(json.Marshal(decisions[0])))
		if d.Status != c.status || d.Guess != guess || len(chat.Requests()) != c.calls || d.Usage.Calls != c.calls || decisions[1].Usage != nil {
			t.Errorf("%s: %s after %d calls", name, encoded, len(chat.Requests()))
		}
		if routed := c.status == router.Routed; routed != strings.Contains(encoded, `"confidence":null,"rung":"llm"`) || routed != (d.Intent != "") {
			t.Errorf("%s: %s", name, encoded)
		}
	}
}

// service stands for a remote embedder, whose faults are the subject.
type service struct {
	digest, prefix string
	fault          error
}

func (s service) Identity() embedding.Identity {
	return embedding.Identity{Backend: embedding.Ollama, Name: "model", Digest: s.digest, Dim: ngram.Embedder{}.Identity().Dim}
}

func (s service) Embed(_ context.Context, texts []string) (vectors []embedding.Vector, _ error) {
	for _, text := range texts {
		vectors = append(vectors, ngram.Vector(s.prefix+text))
	}
	return vectors, s.fault
}

func TestARemoteModelTakesOnlyItsOwnEmbedder(t *testing.T) {
	const text = "the thing from tuesday never showed"
	file := fileOf(trainSample(service{digest: "a"}))
	route := func(e embedding.Embedder) (router.Decision, error) {
		r, err := router.LoadBytes(file, router.WithEmbedder(e))
		if err != nil {
			return router.Decision{}, err
		}
		return r.Route(t.Context(), text)
	}
	if d, err := route(service{digest: "a"}); err != nil || d.Rung != router.EmbeddingRung {
		t.Errorf("its own: %+v, %v", d, err)
	}
	if d, err := route(service{digest: "a", fault: errors.New("down")}); err != nil || d.Status != router.Failed || d.Error != "down" {
		t.Errorf("a service that is down: %+v, %v", d, err)
	}
	for _, other := range []embedding.Embedder{nil, service{digest: "b"}, service{digest: "a", prefix: "quite other weights "}} {
		if _, err := route(other); err == nil {
			t.Errorf("%+v was accepted", other)
		}
	}
}

func TestRoutingStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := lexical().Route(ctx, "hello"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestImportingRouterPullsInNothingHeavy(t *testing.T) {
	packages := string(must(exec.CommandContext(t.Context(), testenv.Program(t, "go"), "list", "-deps", ".").Output()))
	for _, heavy := range []string{"turnout/training", "turnout/datasets", "turnout/server", "/plot", "excelize", "parquet", "sqlite", "database/sql", "net/http", "ollama"} {
		if strings.Contains(packages, heavy) {
			t.Errorf("router imports %s", heavy)
		}
	}
	if !strings.Contains(packages, "turnout/classifier") {
		t.Errorf("go list gave %s", packages)
	}
}
