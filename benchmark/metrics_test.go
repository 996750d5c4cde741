package benchmark

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/turnout-router/turnout/llm"
	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/router/model"
	"github.com/turnout-router/turnout/rules"
)

type drawn struct {
	Candidate  []string
	Confidence float64
	Answered   bool
}

func (d drawn) outcome(row int) Outcome {
	o := Outcome{Row: row, Status: router.Unsure, Guess: d.Candidate[0], Confidence: d.Confidence, steps: []router.Step{{Intents: d.Candidate}}}
	if d.Answered {
		o.Status, o.Intents = router.Routed, d.Candidate
	}
	return o
}

func near(a, b float64) bool { return math.Abs(a-b) < 1e-9 }

func checkFigure(t *testing.T, name string, got *Figure, want Figure) {
	t.Helper()
	if got == nil || !near(got.Value, want.Value) || !near(got.Low, want.Low) || !near(got.High, want.High) {
		t.Errorf("%s is %+v, want %+v", name, got, want)
	}
}

func TestMatchesScikitLearnAndSciPy(t *testing.T) {
	var fixture struct {
		Cases []struct {
			Rows []struct {
				Want []string
				A, B drawn
			}
			Quality    map[string]Figure
			Comparison map[string]Difference
		}
		Values         []float64
		P50, P95, Mean Figure
		Exceeds        float64
	}
	data, err := os.ReadFile("testdata/metrics.json")
	if err != nil || json.Unmarshal(data, &fixture) != nil || len(fixture.Cases) != 2 {
		t.Fatal("bad fixture", err)
	}
	for _, c := range fixture.Cases {
		var rows []Row
		var a, b Measurement
		for i, row := range c.Rows {
			rows = append(rows, Row{Intents: row.Want})
			a.Decisions, b.Decisions = append(a.Decisions, row.A.outcome(i)), append(b.Decisions, row.B.outcome(i))
		}
		slices.Reverse(b.Decisions) // Rows are paired by number, not by place.
		trials := trialsOf(rows, a.Decisions)
		q, d := qualityOf(trials), compare(rows, &a, &b)
		for name, got := range map[string]*Figure{
			"accuracy": q.Accuracy, "macro_f1": q.MacroF1, "micro_f1": q.MicroF1, "precision": q.Precision, "coverage": q.Coverage,
			"oos_refused": q.Refused, "oos_auroc": auroc(trials).share(), "ece": ece(trials).share(),
		} {
			checkFigure(t, name, got, c.Quality[name])
		}
		for name, got := range map[string]*Difference{"accuracy": d.Accuracy, "macro_f1": d.MacroF1, "precision": d.Precision, "coverage": d.Coverage} {
			if checkFigure(t, "difference in "+name, &got.Figure, c.Comparison[name].Figure); !near(got.P, c.Comparison[name].P) {
				t.Errorf("p of %s is %v, want %v", name, got.P, c.Comparison[name].P)
			}
		}
	}
	latency := latencyOf(fixture.Values)
	checkFigure(t, "p50", &latency.P50, fixture.P50)
	checkFigure(t, "p95", &latency.P95, fixture.P95)
	checkFigure(t, "mean", mean(fixture.Values).figure(0, math.Inf(1)), fixture.Mean)
	if got := mean(fixture.Values).exceeds(1.2); !near(got, fixture.Exceeds) {
		t.Errorf("one-sided p is %v, want %v", got, fixture.Exceeds)
	}
}

func TestFiguresHoldOnAnyRows(t *testing.T) {
	intents := func(least int) *rapid.Generator[[]string] {
		return rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a", "b", "c"}), least, 2, rapid.ID)
	}
	rapid.Check(t, func(t *rapid.T) {
		trials := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) trial {
			d := drawn{intents(1).Draw(t, "candidate"), float64(rapid.IntRange(0, 4).Draw(t, "confidence")) / 4, rapid.Bool().Draw(t, "answered")}
			return trial{d.outcome(0), Row{Intents: intents(0).Draw(t, "want")}}
		}), 1, 8).Draw(t, "trials")
		q := qualityOf(trials)
		for _, f := range []*Figure{q.Accuracy, q.MacroF1, q.MicroF1, q.Precision, q.Coverage, q.Refused, auroc(trials).share(), ece(trials).share()} {
			if f != nil && (f.Low < 0 || f.Low > f.Value || f.Value > f.High || f.High > 1 || math.IsNaN(f.Low+f.High)) {
				t.Fatalf("%+v is no interval of a share", f)
			}
		}
		for _, measure := range []func([]trial) *statistic{macroF1, microF1, precision, auroc, ece} {
			all := measure(trials)
			for i := range trials {
				if rest := measure(slices.Delete(slices.Clone(trials), i, i+1)); rest != nil && !near(rest.value, all.without[i]) {
					t.Fatalf("without row %d the value is %v, not %v", i, rest.value, all.without[i])
				}
			}
		}
	})
}

func TestThreeRowsProveNothing(t *testing.T) {
	if d := mean([]float64{1, 1, 1}).difference(); d.P != 0.25 {
		t.Errorf("p is %v, and the sign test gives 0.25", d.P)
	}
}

func TestRowsThatAllAgreeLeaveDoubt(t *testing.T) {
	// scipy.stats.binomtest(10, 10).proportion_ci(method="wilson")
	checkFigure(t, "ten of ten", mean(slices.Repeat([]float64{1}, 10)).share(), Figure{1, 0.7224672001371106, 1})
}

func TestIntervalAgreesWithTheExactTest(t *testing.T) {
	for _, rows := range []int{3, 6, 12, 200} {
		for gains := range min(rows, 30) + 1 {
			for losses := range min(rows-gains, 30) + 1 {
				a, b := make([]bool, rows), make([]bool, rows)
				for i := range gains + losses {
					a[i], b[i] = i < gains, i >= gains
				}
				if d := mcnemar(a, b); (d.Low > 0 || d.High < 0) != (d.Sign() != 0) || d.Low == d.High {
					t.Errorf("%d gains and %d losses in %d rows: %+v", gains, losses, rows, d)
				}
			}
		}
	}
}

func TestCost(t *testing.T) {
	rates := Rates{CPUHour: 0.036, Price: llm.Price{Input: 1, Output: 10}, Volume: 2_000_000}
	// 1,000 requests take 2 s of CPU ($0.00002), and half of them 300 tokens in and 10 out ($0.20).
	c := rates.cost(0.002, []llm.Usage{{InputTokens: 300, OutputTokens: 10}, {}})
	if !near(c.Per1000.Value, 0.20002) || !near(c.Monthly, 400.04) || c.InputTokens != 150 || c.Estimated {
		t.Errorf("got %+v", c)
	}
}

func TestRuleRecords(t *testing.T) {
	rule := func(intent, keyword string, confidence float64) model.Rule {
		return model.Rule{Rule: rules.Rule{Intent: intent, Keyword: keyword}, Confidence: confidence}
	}
	list := []model.Rule{rule("card", "card", 0.9), rule("card", "my card", 0.8), rule("fee", "fee", 0.9)}
	got := ruleRecords(list, []Row{{"my card", []string{"card"}}, {"card fee", []string{"fee"}}, {"a card", nil}, {"hello", nil}})
	for i, want := range []struct {
		keyword, by       string
		matched, shadowed int
		precision         float64
	}{{"card", "fee", 3, 1, 1.0 / 3}, {"my card", "card", 1, 1, 1}, {"fee", "card", 1, 1, 1}} {
		if r := got[i]; r.Keyword != want.keyword || r.ShadowedBy.Keyword != want.by || r.Matched != want.matched || r.Shadowed != want.shadowed || !near(r.Precision.Value, want.precision) {
			t.Errorf("record %d is %+v, want %+v", i, r, want)
		}
	}
}

func TestMistype(t *testing.T) {
	for _, text := range []string{"where is my order", "где мой заказ", "我的订单在哪里", "aa"} {
		for seed := range uint64(20) {
			got := mistype(text, rand.New(rand.NewPCG(seed, 0)))
			if change := utf8.RuneCountInString(got) - utf8.RuneCountInString(text); got == text || change < -1 || change > 1 {
				t.Errorf("%q became %q, which is not one slip", text, got)
			}
		}
	}
	if got := mistype("1 ? a", nil); got != "1 ? a" {
		t.Errorf("a text with no word became %q", got)
	}
}
