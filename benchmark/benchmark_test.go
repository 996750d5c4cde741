package benchmark

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/datasets/sample"
	"github.com/turnout-router/turnout/embedding/ngram"
	"github.com/turnout-router/turnout/llm"
	"github.com/turnout-router/turnout/llm/llmtest"
	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/training"
)

var testRates = Rates{CPUHour: 0.04, Price: llm.Price{Input: 1, Output: 2}, Volume: 1000}

// modelOn trains the model alone, and returns settings that measure it.
func modelOn(t *testing.T, s training.Settings, examples, test []datasets.Example) Settings {
	t.Helper()
	entry, err := train(t.Context(), Model, examples, s)
	if err != nil {
		t.Fatal(err)
	}
	return Settings{Entries: []Entry{entry}, Train: examples, Test: test, Rates: testRates, Seed: s.Seed}
}

func sampleModel(t *testing.T) Settings {
	s := training.Defaults(ngram.Embedder{})
	s.Intents, s.Head = sample.Intents(), training.Kernel
	examples, test := datasets.Split(sample.Examples(), 0.2, 1)
	return modelOn(t, s, examples, test)
}

func measure(t *testing.T, s Settings) *Result {
	t.Helper()
	r, err := Run(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := json.Marshal(r); err != nil {
		t.Fatal(err)
	}
	return r
}

// oracle gives each row's label where that is on offer, and calls no tools.
func oracle(rows []datasets.Example) *llmtest.Chat {
	return llmtest.New(func(ctx context.Context, req llm.Request) (llm.Reply, error) {
		if req.Tools != nil {
			return llm.Reply{}, llm.ErrNoTools
		}
		var text string
		_, quoted, _ := strings.Cut(req.Messages[1].Content, "Request: ")
		_ = json.Unmarshal([]byte(quoted), &text)
		label := datasets.Label(rows[slices.IndexFunc(rows, func(e datasets.Example) bool { return e.Text == text })].Intents)
		if !strings.Contains(string(req.Schema), `"`+label+`"`) {
			label = "none"
		}
		return llmtest.Say(`{"intent":"`+label+`"}`)(ctx, req)
	})
}

func TestSweepIsWhatTheRouterDoes(t *testing.T) {
	s := sampleModel(t)
	r := measure(t, s)
	for _, p := range r.Sweep.Points {
		moved, _ := s.Entries[0].Router.With(router.WithThreshold(p.Threshold))
		decisions, _ := moved.RouteAll(t.Context(), datasets.Texts(s.Test))
		trials := make([]trial, len(decisions))
		for i, d := range decisions {
			trials[i] = trial{outcomeOf(i, d), r.Rows[i]}
		}
		if want := qualityOf(trials); !reflect.DeepEqual(&p.Quality, want) {
			t.Errorf("at %v the sweep answers %d rows and the router %d, or they differ in quality", p.Threshold, p.Answered, want.Answered)
		}
	}
	if ladder := r.Router("ladder"); ladder.Quality != nil || ladder.Latency != nil || !ladder.Cost.Estimated || !near(ladder.LLMShare.Value, 1-r.Router("model").Quality.Coverage.Value) {
		t.Errorf("with no LLM the ladder is %+v", ladder)
	}
}

func TestLLMsShareRowsAndReplies(t *testing.T) {
	s := sampleModel(t)
	chat := oracle(s.Test)
	var plan Plan
	s.LLMs, s.Prompts, s.LLMRows, s.Announce = []llm.Chat{chat}, Prompts, 80, func(p Plan) { plan = p }
	s.Concurrency = 1
	r := measure(t, s)
	plain, shortlist, tools, ladder := r.Router("LLM plain"), r.Router("LLM shortlist"), r.Router("LLM tools"), r.Router("ladder")
	// The ladder adds no call to the shortlist's, and one refusal ends the tools.
	if asked := len(chat.Requests()); asked != 161 || r.Calls[0].Made != 160 || !near(r.Calls[0].Spent, 160*120e-6) || plan.Usage.Calls != 240 {
		t.Errorf("%d requests, counted as %+v and planned as %+v", asked, r.Calls[0], plan)
	}
	if tools.Stop != NoTools || tools.Quality != nil || tools.Cost != nil {
		t.Errorf("tools: %+v", tools)
	}
	if plain.Quality.MacroF1.Value != 1 || plain.Quality.Refused.Value != 1 || !near(plain.Cost.Per1000.Value, 0.12) || plain.Latency.P95.Value != 0.001 {
		t.Errorf("an LLM that is always right has %+v at %+v", plain.Quality, plain.Cost)
	}
	rows := func(m *Measurement) []int { return each(m.Decisions, func(o Outcome) int { return o.Row }) }
	if !slices.Equal(rows(plain), rows(ladder)) || !slices.Equal(rows(shortlist), rows(ladder)) || r.Router("model").Sampled.Rows != 80 {
		t.Error("the routers do not share the sample")
	}
	points := r.Frontiers[0].Points
	at := points[slices.IndexFunc(points, func(p Point) bool { return p.Threshold == ladder.Threshold })]
	if !reflect.DeepEqual(&at.Quality, ladder.Quality) || at.Cost != *ladder.Cost {
		t.Errorf("at the trained threshold the frontier has %+v, and the ladder %+v", at, ladder)
	}
	if last := r.Rungs[len(r.Rungs)-1]; last.Rung != router.LLMRung || last.Earns != Earns || r.Router(r.Verdict.Deploy).Kind.Local() {
		t.Errorf("a perfect LLM has the rung %+v and the verdict %+v", last, r.Verdict)
	}
}

func TestUselessLLMIsNotDeployed(t *testing.T) {
	s := sampleModel(t)
	s.LLMs, s.Prompts = []llm.Chat{llmtest.New(llmtest.Say(`{"intent":"none"}`))}, []Kind{Plain}
	r := measure(t, s)
	if last := r.Rungs[len(r.Rungs)-1]; r.Verdict.Deploy != "model" || last.Earns == Earns || r.Verdict.Savings[0].MacroF1.Sign() != 1 {
		t.Errorf("the verdict is %+v, and the LLM's rung %+v", r.Verdict, last)
	}
}

func TestAnsweringMoreIsNotWorthPaying(t *testing.T) {
	s := sampleModel(t)
	// This LLM repeats the classifier's guess, which heads the shortlist.
	s.LLMs = []llm.Chat{llmtest.New(func(ctx context.Context, req llm.Request) (llm.Reply, error) {
		guess, _, _ := strings.Cut(strings.Split(req.Messages[1].Content, "\n")[1], ":")
		return llmtest.Say(`{"intent":`+guess+`}`)(ctx, req)
	})}
	r := measure(t, s)
	if gain := r.Comparisons[0].MacroF1; gain.Sign() != 1 || r.Verdict.Deploy != "model" {
		t.Errorf("a gain of %+v gives the verdict %+v", gain, r.Verdict)
	}
}

func TestDataFaultsAndAnalyses(t *testing.T) {
	s := sampleModel(t)
	seen := s.Train[0]
	s.Test = append(s.Test, datasets.Example{Text: strings.ToUpper(seen.Text), Intents: each(seen.Intents, strings.ToUpper)}, datasets.Example{Text: "book a flight", Intents: []string{"travel"}})
	s.Slices, s.Curves = true, true
	r := measure(t, s)
	if d := r.Data; d.Overlap != 1 || !slices.Equal(d.Unknown, []string{"travel"}) || !slices.Equal(r.Rows[len(r.Rows)-2].Intents, seen.Intents) {
		t.Errorf("data: %+v", d)
	}
	learning, intents := r.Curves.Learning, r.Curves.Intents
	if len(learning) != 4 || learning[0].Accuracy.Value >= learning[3].Accuracy.Value || *learning[3].Accuracy != *r.Router("model").Quality.Accuracy {
		t.Errorf("learning curve: %+v", learning)
	}
	if got := each(intents, func(p CurvePoint) int { return p.Intents }); !slices.Equal(got, []int{3, 7, 15}) {
		t.Errorf("the intents grow as %v", got)
	}
	if hard := r.Router("model").Slices; hard.TypoRows != len(r.Rows)-r.Data.OutOfScope || hard.CompoundRows < hard.TypoRows/2 || hard.TypoChange.Sign() > 0 {
		t.Errorf("slices: %+v", hard)
	}
}
