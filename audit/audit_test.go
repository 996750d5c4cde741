package audit

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/turnout-router/turnout/audit/internal/fixture"
	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/datasets/sample"
	"github.com/turnout-router/turnout/embedding/ngram"
	"github.com/turnout-router/turnout/training"
)

// Each topic has its own words, in its own script.
var topics = map[string][]string{
	"card":    {"карта", "заблокировать", "потерял", "пластик", "перевыпуск", "украли"},
	"parcel":  {"parcel", "courier", "tracking", "delivery", "shipped", "postman"},
	"weather": {"天气", "下雨", "温度", "预报", "晴朗", "台风"},
}

// tidy returns 20 rows of each topic, each three of its words.
func tidy() (examples []datasets.Example) {
	for _, topic := range []string{"card", "parcel", "weather"} {
		w := topics[topic]
		for a := range w {
			for b := range a {
				for c := range b {
					examples = add(examples, w[a]+" "+w[b]+" "+w[c], topic)
				}
			}
		}
	}
	return examples
}

func add(examples []datasets.Example, text string, intents ...string) []datasets.Example {
	return append(examples, datasets.Example{Text: text, Intents: intents, File: "d.csv", Line: len(examples) + 1})
}

func run(t *testing.T, examples, test []datasets.Example) *Report {
	t.Helper()
	report, err := Run(t.Context(), examples, test, training.Settings{Embedder: ngram.Embedder{}})
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func lines(rows []Row) (numbers []int) {
	for _, row := range rows {
		numbers = append(numbers, row.Line)
	}
	return numbers
}

func TestCleanDataHasNoFindingYetRanksSuspects(t *testing.T) {
	if r := run(t, tidy(), nil); !r.Clean() || len(r.Suspects) != 6 || r.Scored != 60 || r.Agreement != 1 {
		t.Errorf("%+v", r)
	}
	r, err := Run(t.Context(), sample.Examples(), nil, fixture.Encoder(t, fixture.English).Settings())
	// The sample has hard rows on purpose, and one may come close.
	if err != nil || len(r.Likely()) > 1 || len(r.Overlaps)+len(r.Conflicts)+len(r.Thin) > 0 {
		t.Errorf("the sample: %v, %+v", err, r)
	}
}

func TestAWrongLabelLeadsWithTheRightOneSuggested(t *testing.T) {
	withOutOfScope := tidy()
	for _, text := range []string{"sing me a song", "who won the match", "recipe for bread", "tell a joke", "how tall is everest", "buy bitcoin"} {
		withOutOfScope = add(withOutOfScope, text)
	}
	several := tidy()
	for i := range 20 {
		several = add(several, several[i].Text+" "+several[20+i*7%20].Text, "card", "parcel")
	}
	for name, c := range map[string]struct {
		examples []datasets.Example
		row      int
		wrong    []string
	}{
		"Cyrillic":         {tidy(), 3, []string{"parcel"}},
		"Chinese":          {tidy(), 50, []string{"card"}},
		"wrongly oos":      {slices.Clone(withOutOfScope), 25, nil},
		"should be oos":    {slices.Clone(withOutOfScope), 62, []string{"weather"}},
		"a missing intent": {slices.Clone(several), 70, []string{"card"}},
		"an extra intent":  {slices.Clone(several), 70, []string{"card", "parcel", "weather"}},
	} {
		t.Run(name, func(t *testing.T) {
			right := datasets.Label(c.examples[c.row].Intents)
			c.examples[c.row].Intents = c.wrong
			if s := run(t, c.examples, nil).Suspects[0]; s.Line != c.row+1 || s.File != "d.csv" || s.Suggested != right {
				t.Errorf("the first suspect is %+v, want line %d as %s", s, c.row+1, right)
			}
		})
	}
}

func TestManyWrongLabelsDoNotHideThemselves(t *testing.T) {
	examples := fixture.Shuffled(tidy(), 2)
	was := flip(examples, 4, 2)
	likely := run(t, examples, nil).Likely()
	if len(likely) < 3 || slices.ContainsFunc(likely, func(s Suspect) bool { return was[s.Line] != s.Suggested }) {
		t.Errorf("flipped %v, and found %+v", was, likely)
	}
}

func TestRepeatsAndThinIntents(t *testing.T) {
	examples := tidy()
	examples = add(examples, strings.ToUpper(examples[0].Text)+"!", "card") // 61
	examples = add(examples, examples[20].Text, "parcel")                   // 62
	examples = add(examples, examples[20].Text)                             // 63
	examples = add(add(examples, "???"), "!!!", "parcle")                   // 64 and 65: no words, yet different
	examples = add(examples, "!!!", "parcle")                               // 66
	r := run(t, examples, nil)
	if len(r.Conflicts) != 1 || !slices.Equal(lines(r.Conflicts[0].Rows), []int{21, 62, 63}) || r.Conflicts[0].Dissenter().Line != 63 {
		t.Errorf("conflicts: %+v", r.Conflicts)
	}
	if len(r.Duplicates) != 2 || !slices.Equal(lines(r.Duplicates[0].Rows), []int{1, 61}) {
		t.Errorf("duplicates: %+v", r.Duplicates)
	}
	if want := []Thin{{"parcle", 1, Row{"d.csv", 65, "!!!", "parcle"}}}; !reflect.DeepEqual(r.Thin, want) || r.Scored != 64 {
		t.Errorf("thin: %+v; %d scored", r.Thin, r.Scored)
	}
}

func TestOneTopicUnderTwoNamesOverlaps(t *testing.T) {
	examples := tidy()
	for _, e := range fixture.Shuffled(examples[20:40], 1)[:10] {
		examples[e.Line-1].Intents = []string{"shipment"}
	}
	if o := run(t, examples, nil).Overlaps; len(o) != 1 || o[0].Intents != [2]string{"parcel", "shipment"} || o[0].Rows != 20 {
		t.Errorf("%+v", o)
	}
}

func TestLeakageIsScoredBeforeAndAfter(t *testing.T) {
	examples := tidy()
	test := add(nil, strings.ToUpper(examples[30].Text), "Parcel") // leaks, right
	test = add(test, "courier parcel", "parcel")                   // right
	test = add(test, "потерял карта", "weather")                   // wrong
	test = add(test, "sing me a song")                             // not scored
	l := run(t, examples, test).Leakage
	if len(l.Leaks) != 1 || l.Leaks[0].Line != 1 || l.Leaks[0].Train.Line != 31 || *l.Before.Accuracy != 2.0/3 || *l.After.Accuracy != 0.5 {
		t.Errorf("%+v", l)
	}
	if l = run(t, examples, examples).Leakage; len(l.Leaks) != 60 || l.After.Accuracy != nil {
		t.Errorf("against itself: %+v", l)
	}
}

// heldOutOf scores 1 for a row's intents and 0 for the others.
func heldOutOf(examples []datasets.Example, intents []string) []training.HeldOut {
	heldOut := make([]training.HeldOut, len(examples))
	for i, e := range examples {
		heldOut[i].Scores = make([]float32, len(intents))
		for _, name := range e.Intents {
			heldOut[i].Scores[slices.Index(intents, name)] = 1
		}
	}
	return heldOut
}

func TestHeadline(t *testing.T) {
	examples := tidy()
	intents := datasets.IntentNames(examples)
	heldOut := heldOutOf(examples, intents)
	clear(heldOut[40:50])
	check := func(heldOut []training.HeldOut, want string) {
		t.Helper()
		if got := Headline(examples, intents, heldOut); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	check(heldOut, "")
	examples[4].Intents = []string{"parcel"}
	check(heldOut, "1 likely wrong label, such as d.csv:5 (parcel, but reads as card)")
	check(nil, "")
	examples[45].Text = examples[0].Text
	check(heldOut, "1 text under two intents, as at d.csv:1 and d.csv:46")
}

// With two distinct scores, a logistic regression gives the observed odds at each.
func TestScaleGivesTheObservedOdds(t *testing.T) {
	readings := slices.Repeat([]reading{{labels: []int{0}, scores: []float32{7, -3, -3}}}, 6000)
	readings = append(readings, slices.Repeat([]reading{{labels: []int{1}, scores: []float32{7, -3, -3}}}, 4000)...)
	s := fitScale(readings)
	if high, low := s.odds(7), s.odds(-3); math.Abs(high-math.Log(1.5)) > 0.01 || math.Abs(low+math.Log(4)) > 0.01 {
		t.Errorf("log odds %v and %v", high, low)
	}
}

func TestSuspectsAreRankedWhateverTheScores(t *testing.T) {
	intents := []string{"a", "b", "c"}
	rapid.Check(t, func(t *rapid.T) {
		var examples []datasets.Example
		var heldOut []training.HeldOut
		for i := range rapid.IntRange(1, 40).Draw(t, "rows") {
			labels := rapid.SliceOfNDistinct(rapid.SampledFrom(intents), 0, 3, rapid.ID).Draw(t, "labels")
			slices.Sort(labels)
			examples = add(examples, fmt.Sprint("text ", i), labels...)
			heldOut = append(heldOut, training.HeldOut{Scores: rapid.SliceOfN(rapid.Float32Range(-50, 50), 3, 3).Draw(t, "scores")})
		}
		suspects := inspect(examples, intents, heldOut).Suspects
		if 20*len(suspects) < len(examples) {
			t.Fatalf("%d suspects of %d rows", len(suspects), len(examples))
		}
		for i, s := range suspects {
			if !(s.Score >= 0 && s.Score <= 1) || s.Suggested == s.Label || i > 0 && s.Score > suspects[i-1].Score {
				t.Fatalf("suspect %d of %+v", i, suspects)
			}
		}
	})
}
