package rules_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/internal/testenv"
	"github.com/turnout-router/turnout/rules"
)

func TestDerive(t *testing.T) {
	var texts []string
	var intents [][]string
	for _, group := range [][2]string{
		{"refund", "my refund now,a refund for it,my refund is late,refund my card,the refund"},
		{"card", "my card now,a card for it,my card is late"},
		{"cancel", "请取消订单,我要取消,取消吧,帮我取消一下,能取消吗"},
		{"copies", "hello,Hello!,hello.,HELLO,hello?"},
		{"", "weather now,the weather,weather today,bad weather,weather report"},
	} {
		for text := range strings.SplitSeq(group[1], ",") {
			texts, intents = append(texts, text), append(intents, strings.Fields(group[0]))
		}
	}
	want := []rules.Rule{{Intent: "refund", Keyword: "refund", Derived: true}, {Intent: "cancel", Keyword: "取消", Derived: true}}
	if got := rules.Derive(texts, intents); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func read(t testing.TB, name string) []datasets.Example {
	set, err := datasets.Read(datasets.Options{}, testenv.Shared(t, "data/"+name+".csv"))
	if err != nil {
		t.Fatal(err)
	}
	return set.Examples
}

func derive(examples []datasets.Example) []rules.Rule {
	intents := make([][]string, len(examples))
	for i, example := range examples {
		intents[i] = example.Intents
	}
	return rules.Derive(datasets.Texts(examples), intents)
}

func TestDerivedRulesHoldOnUnseenRows(t *testing.T) {
	for name, minCoverage := range map[string]float64{"banking77/train": 0.25, "clinc150/train": 0.5, "ru-chatbot/train": 0.2, "clinc150/train_10": 0.2} {
		train, test := datasets.Split(read(t, name), 0.2, 1)
		derived := derive(train)
		set, err := rules.Compile(derived)
		if err != nil {
			t.Fatal(err)
		}
		var answered, right float64
		for _, example := range test {
			found := set.Match(example.Text)
			if found == nil || slices.ContainsFunc(found, func(i int) bool { return derived[i].Intent != derived[found[0]].Intent }) {
				continue
			}
			if answered++; slices.Contains(example.Intents, derived[found[0]].Intent) {
				right++
			}
		}
		if precision, coverage := right/answered, answered/float64(len(test)); precision < 0.9 || coverage < minCoverage {
			t.Errorf("%s: precision %.3f, coverage %.3f", name, precision, coverage)
		}
	}
}

func BenchmarkDerive(b *testing.B) {
	examples := read(b, "banking77/train")
	for b.Loop() {
		derive(examples)
	}
}
