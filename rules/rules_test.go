package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func matches(t rapid.TB, rule Rule, text string) bool {
	set, err := Compile([]Rule{rule})
	if err != nil {
		t.Fatal(err)
	}
	return set.Match(text) != nil
}

type matchCase struct {
	rule, text string
	want       bool
}

var keywordCases = []matchCase{
	{"refund", "REFUND, please", true},
	{"refund", "refunded", false},
	{"top up", "Top-up\nfailed", true},
	{"top up", "stop up", false},
	{"straße", "STRASSE 5", true},
	{"STRAẞE", "strasse", true},
	{"iade", "İADE", true},
	{"kapı", "KAPI", true},
	{"παραγγελίες", "ΠΑΡΑΓΓΕΛΙΕΣ", true},
	{"café", "CAFE\u0301!", true},
	{"cafe", "cafe\u0301", false},
	{"can't pay", "I can’t pay", true},
	{"заказ", "Где ЗАКАЗ?", true},
	{"заказ", "заказать", false},
	{"कम", "कमी", false},
	{"退款", "我要退款吧", true},
	{"iphone", "我的ｉＰｈｏｎｅ坏了", true},
	{"キャンセル", "注文をｷｬﾝｾﾙしたい", true},
	{"คืนเงิน", "ขอคืนเงินครับ", true},
	{"환불", "환불을 원해요", true},
	{"c++", "vitamin c", false},
	{"c#", "C# help", true},
	{"👍", "ok👍🏽", true},
	{"refund", "re\u00adfund", true},
}

var patternCases = []matchCase{
	{`\bзаказ\b`, "Где ЗАКАЗ?", true},
	{`\bзаказ\b`, "заказать", false},
	{`\bcaf\b`, "café", false},
	{`^\w+$`, "Привет", true},
	{`^[\w-]+$`, "crème-brûlée", true},
	{`\W`, "é", false},
	{`\d{3}`, "رقم ١٢٣", true},
	{`\b退款\b`, "我要退款吧", true},
	{`straße`, "STRASSE", true},
	{`gr[öo][ß]e`, "GRÖSSE", true},
	{`^[^s]$`, "ss", false},
	{`İADE`, "iade", true},
	{`τιμή`, "ΤΙΜΗ", true},
	{`can’t`, "can't", true},
	{`（急）`, "(急)", true},
	{`ORD-[A-Z]\d+`, "ord-x12", true},
	{`\Q\w\E`, `a\w`, true},
}

func TestMatch(t *testing.T) {
	for _, c := range keywordCases {
		if matches(t, Rule{Keyword: c.rule}, c.text) != c.want {
			t.Errorf("keyword %q in %q: want %v", c.rule, c.text, c.want)
		}
	}
	for _, c := range patternCases {
		if matches(t, Rule{Pattern: c.rule}, c.text) != c.want {
			t.Errorf("pattern %q in %q: want %v", c.rule, c.text, c.want)
		}
	}
}

func TestMatchListsEachRuleOnceInOrder(t *testing.T) {
	set, err := Compile([]Rule{{Pattern: "b"}, {Keyword: "b c"}, {Keyword: "a b c"}, {Keyword: "x"}, {Keyword: "B C"}, {Keyword: "a"}})
	if err != nil {
		t.Fatal(err)
	}
	if got := set.Match("a b c a b c"); !slices.Equal(got, []int{0, 1, 2, 4, 5}) {
		t.Errorf("got %v", got)
	}
}

func TestCompileRefuses(t *testing.T) {
	for _, rule := range []Rule{{}, {Keyword: "a", Pattern: "b"}, {Keyword: "?!"}, {Pattern: "("}, {Pattern: "a*"}, {Pattern: strings.Repeat(".{1000}", 20)}} {
		if _, err := Compile([]Rule{rule}); err == nil {
			t.Errorf("%v compiled", rule)
		}
	}
}

func TestLimits(t *testing.T) {
	repeat := func(rule Rule, n int) []Rule { return slices.Repeat([]Rule{rule}, n) }
	for _, c := range []struct {
		limit    string
		at, past []Rule
	}{
		{"50000", repeat(Rule{Keyword: "a"}, 50_000), repeat(Rule{Keyword: "a"}, 50_001)},
		{"2000", repeat(Rule{Pattern: "a.{0,100}b"}, 2000), repeat(Rule{Pattern: "a"}, 2001)},
		{"4096 bytes", []Rule{{Keyword: strings.Repeat("a", 4096)}}, []Rule{{Keyword: strings.Repeat("a", 4097)}}},
		// A program has two instructions besides those of its characters.
		{"10000 instructions", []Rule{{Pattern: strings.Repeat(".{1000}", 9) + ".{998}"}}, []Rule{{Pattern: strings.Repeat(".{1000}", 9) + ".{999}"}}},
		{"10000 instructions", []Rule{{Pattern: strings.Repeat(`\w-`, 300)}}, []Rule{{Pattern: strings.Repeat(`\w-`, 600)}}},
		{"500000 instructions", repeat(Rule{Pattern: ".{998}"}, 500), repeat(Rule{Pattern: ".{998}"}, 501)},
	} {
		if _, err := Compile(c.at); err != nil {
			t.Errorf("at the limit of %s: %v", c.limit, err)
		}
		if _, err := Compile(c.past); err == nil || !strings.Contains(err.Error(), "limit of "+c.limit) || len(err.Error()) > 250 {
			t.Errorf("past the limit of %s: %v", c.limit, err)
		}
	}
}

// On ASCII text our machine must agree with the standard library's.
func agreesWithRegexp(t rapid.TB, pattern, text string) {
	set, err := Compile([]Rule{{Pattern: pattern}})
	if err != nil {
		return
	}
	got := set.Match(text) != nil
	if strings.ContainsFunc(pattern+text, func(r rune) bool { return r > 127 }) || strings.Contains(pattern, "-i") ||
		strings.Contains(pattern, `\x`) || regexp.MustCompile(`\\[0-7pP]|\(\?[a-zA-Z]*-`).MatchString(pattern) {
		return
	}
	if want := regexp.MustCompile("(?i)" + pattern).MatchString(text); got != want {
		t.Fatalf("%q in %q: got %v", pattern, text, got)
	}
}

func TestPatternsAgreeWithRegexp(t *testing.T) {
	piece := rapid.SampledFrom([]string{"a", "B", "ab", " ", "1", ".", "|", "*", "+", "?", "{2}", "^", "$", `\b`, `\B`, `\w`, `\W`, `\d`, "[^a]", `[\w-]`, "(a|b )", "(", ")"})
	rapid.Check(t, func(t *rapid.T) {
		pattern := strings.Join(rapid.SliceOfN(piece, 1, 6).Draw(t, "pattern"), "")
		for _, text := range rapid.SliceOfN(rapid.StringMatching(`[abAB1_ \n-]{0,8}`), 20, 20).Draw(t, "texts") {
			agreesWithRegexp(t, pattern, text)
		}
	})
}

func FuzzRules(f *testing.F) {
	for _, c := range slices.Concat(keywordCases, patternCases) {
		f.Add(c.rule, c.text)
	}
	f.Fuzz(func(t *testing.T, rule, text string) {
		agreesWithRegexp(t, rule, text)
		if len(rule) < 100 && Words(rule) != "" && !matches(t, Rule{Keyword: rule}, text+" . "+rule+" . "+text) {
			t.Errorf("%q does not find itself", rule)
		}
		texts := []string{rule + " a", rule + " b", rule + " " + text, rule + " c", rule + " d"}
		if _, err := Compile(Derive(texts, slices.Repeat([][]string{{"x"}}, len(texts)))); err != nil {
			t.Error(err)
		}
	})
}

func BenchmarkMatch(b *testing.B) {
	var all []Rule
	for i := range 1000 {
		all = append(all, Rule{Keyword: fmt.Sprint("my word", i)})
	}
	all = append(all, Rule{Pattern: `\b(charged|billed) twice\b`}, Rule{Pattern: `\bcancel (my|the) order\b`}, Rule{Pattern: `\b\d{6}\b`})
	set, _ := Compile(all)
	for name, text := range map[string]string{"latin": "What can I do if my card still hasn't arrived?", "cyrillic": "Что делать, если карта ещё не пришла?"} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				set.Match(text)
			}
		})
	}
}
