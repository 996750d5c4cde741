package datasets

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestNearDuplicates(t *testing.T) {
	for _, c := range []struct {
		a, b string
		near bool
	}{
		{"Where's my card?", "wheres  MY card", true},
		{"top-up failed", "failed top up", true},
		{"ГДЕ МОЙ ЗАКАЗ", "где мой заказ?", true},
		{"please cancel my last order", "please cancle my last order", true},
		{"please cancel my last order", "please cancel my lst order", true},
		{"i would like to return the jacket", "i would like to return jacket", true},
		{"i would like to return the jacket", "i would like to return a jacket", true},
		{"我想知道我的订单在哪里", "我想知道我订单在哪里。", true},
		{"lights on", "lights off", false},
		{"lost card", "last card", false},
		{"i would like to return the jacket", "i would like to order the jacket", false},
		{"???", "!!!", false},
	} {
		groups := NearDuplicates([]string{c.a, "something else", c.b})
		want, overlap := []int{0, 1, 2}, -1
		if c.near {
			want[2], overlap = 0, 1
		}
		if got := Overlap([]string{"something else", c.a}, []string{c.b}); !slices.Equal(groups, want) || got[0] != overlap {
			t.Errorf("%q and %q: groups %v, overlap %v", c.a, c.b, groups, got)
		}
	}
}

func TestNearDuplicatesDoNotChain(t *testing.T) {
	var texts []string
	for i := range 1000 {
		texts = append(texts, fmt.Sprintf("please tell me about order %d today", i))
	}
	if groups := slices.Max(NearDuplicates(texts)) + 1; groups < 1000/maxWordings {
		t.Errorf("only %d groups", groups)
	}
}

func TestFoldsAreEven(t *testing.T) {
	var examples []Example
	var groups []int
	for i := range 103 {
		examples, groups = append(examples, Example{Intents: []string{fmt.Sprint(i % 7)}}), append(groups, i)
	}
	counts := make([][5]int, 8) // the last is the total
	for i, fold := range Folds(examples, groups, 5, 1) {
		counts[i%7][fold]++
		counts[7][fold]++
	}
	for _, c := range counts {
		if slices.Max(c[:])-slices.Min(c[:]) > 1 {
			t.Errorf("uneven folds %v", counts)
		}
	}
	for i := range examples {
		examples[i].Text = fmt.Sprint(i)
	}
	if _, test := Split(examples, 0.2, 1); len(test) != 21 || len(IntentNames(test)) != 7 {
		t.Errorf("the test side is %q", pairs(test))
	}
}

func TestSplitsKeepGroupsAndIntents(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		examples, seed := awkwardExamples(t), rapid.Uint64().Draw(t, "seed")
		groups := NearDuplicates(Texts(examples))
		folds := Folds(examples, groups, 3, seed)
		for i, group := range groups {
			if folds[i] != folds[slices.Index(groups, group)] {
				t.Fatalf("groups %v, folds %v", groups, folds)
			}
		}
		train, test := Split(examples, rapid.Float64Range(0, 1).Draw(t, "share"), seed)
		if len(train)+len(test) != len(examples) || !slices.Equal(IntentNames(train), IntentNames(examples)) ||
			slices.ContainsFunc(Overlap(Texts(train), Texts(test)), func(i int) bool { return i >= 0 }) {
			t.Fatalf("train %q, test %q", pairs(train), pairs(test))
		}
	})
}

func BenchmarkNearDuplicates(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	texts := make([]string, 100_000)
	for i := range texts {
		var text strings.Builder
		for range 12 {
			fmt.Fprintf(&text, "w%d ", random.IntN(2000))
		}
		texts[i] = text.String()
	}
	for b.Loop() {
		NearDuplicates(texts)
	}
}
