package training

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/datasets/sample"
	"github.com/turnout-router/turnout/embedding/encoder"
	"github.com/turnout-router/turnout/embedding/encoder/tune"
	"github.com/turnout-router/turnout/embedding/ngram"
	"github.com/turnout-router/turnout/internal/testenv"
	"github.com/turnout-router/turnout/internal/tokenizer"
	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/router/model"
)

const english = "sentence-transformers/all-MiniLM-L6-v2"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func mustTrain(t *testing.T, examples []datasets.Example, change func(*Settings)) (*router.Router, *Summary) {
	t.Helper()
	s := Defaults(ngram.Embedder{})
	s.Head = Kernel
	change(&s)
	r, summary, err := Train(t.Context(), examples, s)
	if err != nil {
		t.Fatal(err)
	}
	return r, summary
}

func fileOf(r *router.Router) []byte {
	var file bytes.Buffer
	return must(&file, r.Model().Write(&file)).Bytes()
}

// made returns rows of made-up words. Each has its intent's own word with the given chance, among shared words.
func made(seed uint64, intents, rows int, clarity float64) []datasets.Example {
	random := rand.New(rand.NewPCG(seed, 0))
	word := func(n int) string {
		return strings.Map(func(r rune) rune { return r + 'k' - '0' }, fmt.Sprintf("%06d", n*n*7919%999_983))
	}
	examples := make([]datasets.Example, rows)
	for i := range examples {
		intent, named := i%intents, i%intents
		if random.Float64() > clarity {
			named = random.IntN(intents)
		}
		text := strings.Join([]string{word(100 + named), word(random.IntN(99)), word(random.IntN(99)), word(random.IntN(99))}, " ")
		examples[i] = datasets.Example{Text: text, Intents: []string{fmt.Sprint(intent)}}
	}
	return examples
}

func TestSameDataGivesTheSameBytesAtAnyThreadCount(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	e := must(encoder.Open(testenv.Model(t, english), english))
	for _, head := range []string{Auto, Logistic} {
		var files [][]byte
		for _, threads := range []int{1, 3} {
			runtime.GOMAXPROCS(threads)
			r, _ := mustTrain(t, sample.Examples(), func(s *Settings) { s.Embedder, s.Head, s.Intents = e, head, sample.Intents() })
			files = append(files, fileOf(r))
		}
		if !bytes.Equal(files[0], files[1]) {
			t.Errorf("%s: the files differ", head)
		}
	}
}

// With labels drawn at random, any score above chance is a leak. Every text is there twice, to tempt one.
func TestHeldOutScoresDoNotLeak(t *testing.T) {
	examples := made(1, 4, 200, 0)
	for _, e := range examples {
		examples = append(examples, datasets.Example{Text: strings.ToUpper(e.Text) + "!", Intents: e.Intents})
	}
	for name, change := range map[string]func(*Settings){
		Kernel:   func(*Settings) {},
		Logistic: func(s *Settings) { s.Head = Logistic },
		Centroid: func(s *Settings) { s.Head = Centroid },
		"static": func(s *Settings) { s.Rungs = []string{router.StaticRung} },
		"rules":  func(s *Settings) { s.Rungs = []string{router.RuleRung} },
	} {
		if _, summary := mustTrain(t, examples, change); *summary.Accuracy > 0.36 || summary.Reached {
			t.Errorf("%s: accuracy %v on random labels, goal reached: %v", name, *summary.Accuracy, summary.Reached)
		}
	}
}

func TestTuningIsJudgedOnUnseenRows(t *testing.T) {
	base := must(tune.Open(testenv.Model(t, english), english))
	examples := sample.Examples()[:48]
	for i, shuffled := range rand.New(rand.NewPCG(1, 1)).Perm(len(examples)) {
		examples[i].Intents = []string{fmt.Sprint(shuffled % 2)}
	}
	r, summary := mustTrain(t, examples, func(s *Settings) { s.Embedder, s.Tune, s.OOSShare = base.Frozen(), base, 0 })
	if c := summary.Tuning; c.Rows != 48 || c.TunedAccuracy > 0.75 || c.Kept != r.Model().Origin.Tuned || c.Kept == (r.Model().Embedder.Digest == base.Frozen().Identity().Digest) {
		t.Errorf("on random labels: %+v", c)
	}
}

func traffic(examples []datasets.Example, labelled bool) (requests []datasets.Request) {
	for _, e := range examples {
		requests = append(requests, datasets.Request{Text: e.Text, Intents: e.Intents, Labelled: labelled})
	}
	return requests
}

func TestEvidence(t *testing.T) {
	examples, live := made(1, 8, 400, 1), made(2, 8, 300, 1)
	strange := made(3, 16, 600, 1)
	with := func(requests []datasets.Request) *Summary {
		_, summary := mustTrain(t, examples, func(s *Settings) { s.Traffic = requests })
		return summary
	}
	assumed := with(nil)
	if assumed.Evidence != model.Assumed || !assumed.Reached {
		t.Errorf("no traffic: %+v", assumed)
	}
	if s := with(traffic(live, false)); s.Evidence != model.Estimated || s.Threshold != assumed.Threshold {
		t.Errorf("easy traffic moved the threshold from %v to %v", assumed.Threshold, s.Threshold)
	}
	if s := with(traffic(strange, false)); s.Threshold < assumed.Threshold || s.Coverage > 0.6 {
		t.Errorf("traffic that is half strangers: threshold %v, coverage %v", s.Threshold, s.Coverage)
	}
	if s := with(traffic(live, true)); s.Evidence != model.Certified || s.Traffic.Confidence != 0.9 {
		t.Errorf("labelled traffic: %s, %+v", s.Evidence, s.Traffic)
	}
	if s := with(traffic(live[:10], true)); s.Evidence == model.Certified || s.Traffic.RowsNeeded < 32 {
		t.Errorf("ten rows: %s, %+v", s.Evidence, s.Traffic)
	}
	if s := with(traffic(examples, true)); s.Evidence == model.Certified || s.Traffic.Overlap != len(examples) {
		t.Errorf("the training rows as traffic: %s, %+v", s.Evidence, s.Traffic)
	}
	if s := with(traffic(made(4, 8, 300, 0.5), true)); s.Reached || s.Precision > 0.8 {
		t.Errorf("traffic that refutes the goal: reached %v at %v", s.Reached, s.Precision)
	}
}

func TestRulesMustEarnTheirPlace(t *testing.T) {
	r, summary := mustTrain(t, sample.Examples(), func(s *Settings) {
		s.Intents = []datasets.Intent{{Name: "Track_Order", Keywords: []string{"my"}, Patterns: []string{`^ZX\d{6}$`}}}
	})
	if d := must(r.Route(t.Context(), "zx123456")); d.Intent != "track_order" || d.Rung != router.RuleRung {
		t.Errorf("a rule that no row contradicts: %+v", d)
	}
	if len(r.Model().Rules) != 1 || !strings.Contains(summary.Rungs[0].Note, `"my"`) {
		t.Errorf("a sloppy rule: %+v", summary.Rungs[0])
	}
	derived, _ := mustTrain(t, made(1, 8, 400, 1), func(s *Settings) { s.Embedder, s.Rungs = nil, []string{router.RuleRung} })
	unseen := made(2, 8, 1, 1)[0]
	if d := must(must(router.LoadBytes(fileOf(derived))).Route(t.Context(), unseen.Text)); !slices.Equal(d.Intents, unseen.Intents) {
		t.Errorf("derived rules: %+v", d)
	}
}

func TestMultiLabel(t *testing.T) {
	join := func(seed uint64) []datasets.Example {
		rows := made(seed, 6, 360, 1)
		for i := 0; i < len(rows)-1; i += 5 {
			rows[i].Text += " " + strings.Fields(rows[i+1].Text)[0]
			rows[i].Intents = slices.Sorted(slices.Values(slices.Concat(rows[i].Intents, rows[i+1].Intents)))
		}
		return rows
	}
	for _, head := range []string{Kernel, Logistic, Centroid} {
		r, _ := mustTrain(t, join(1), func(s *Settings) { s.Head, s.OOSShare = head, 0 })
		var right []bool
		for i, d := range must(r.RouteAll(t.Context(), datasets.Texts(join(2)))) {
			if want := join(2)[i].Intents; len(want) == 2 {
				right = append(right, sameSet(d.Intents, want))
			}
		}
		if shareTrue(right) < 0.6 {
			t.Errorf("%s: %v of pairs came back whole", head, shareTrue(right))
		}
	}
}

func TestOneExampleAnIntent(t *testing.T) {
	for _, intents := range []int{2, 2000} {
		examples := made(1, intents, intents, 1)
		r, summary := mustTrain(t, examples, func(s *Settings) { s.Head = Auto })
		if d := must(must(router.LoadBytes(fileOf(r))).Route(t.Context(), examples[1].Text)); d.Intent != "1" {
			t.Errorf("%d intents: %+v", intents, d)
		}
		if len(summary.Unvalidated) != intents || summary.Accuracy != nil || summary.Reached {
			t.Errorf("%d intents: %d unvalidated, reached %v", intents, len(summary.Unvalidated), summary.Reached)
		}
	}
}

func TestOneExampleAnIntentAnswersNewWordings(t *testing.T) {
	var examples, others []datasets.Example
	for _, e := range sample.Examples() {
		if len(e.Intents) == 0 {
			continue
		}
		if slices.Contains(datasets.IntentNames(examples), e.Intents[0]) {
			others = append(others, e)
		} else {
			examples = append(examples, e)
		}
	}
	e := must(encoder.Open(testenv.Model(t, english), english))
	r, summary := mustTrain(t, examples, func(s *Settings) { s.Embedder, s.Head = e, Auto })
	var answered, right int
	for i, d := range must(r.RouteAll(t.Context(), datasets.Texts(others))) {
		if d.Status == router.Routed {
			if answered++; d.Intent == others[i].Intents[0] {
				right++
			}
		}
	}
	t.Logf("%d of %d answered, %d rightly", answered, len(others), right)
	if 20*answered < len(others) || 5*right < 4*answered || summary.Accuracy != nil || summary.Reached {
		t.Errorf("%+v", summary)
	}
}

func TestNoExamplesKeepsTextsOutOfTheFile(t *testing.T) {
	examples := sample.Examples()
	for _, private := range []bool{false, true} {
		r, _ := mustTrain(t, examples, func(s *Settings) { s.NoExamples = private })
		if bytes.Contains(fileOf(r), []byte(examples[0].Text)) == private {
			t.Errorf("NoExamples is %v", private)
		}
	}
}

func TestSpoken(t *testing.T) {
	for name, want := range map[string]string{"CARD_ARRIVAL": "card arrival", "lostCard": "lost card", "faq/часы-работы": "faq часы работы", "42": ""} {
		if got := spoken(name); got != want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestTheDataChoosesTheEncoder(t *testing.T) {
	vocabulary := must(tokenizer.Parse(must(os.ReadFile(filepath.Join(testenv.Model(t, english), "tokenizer.json")))))
	inEnglish := datasets.Texts(sample.Examples())
	german := []string{"Wo ist meine Bestellung?", "Ich möchte stornieren", "Passwort vergessen", "Wann habt ihr heute geöffnet?"}
	for name, c := range map[string]struct {
		texts []string
		fits  bool
	}{
		"English":         {inEnglish, true},
		"German":          {german, false},
		"a fifth German":  {slices.Concat(inEnglish, slices.Repeat(german, 40)), false},
		"Spanish":         {[]string{"¿Dónde está mi pedido?", "quiero cancelar la compra", "olvidé mi contraseña", "hola"}, false},
		"French":          {[]string{"Où est ma commande ?", "je veux annuler mon achat", "mot de passe oublié", "mon colis est arrivé cassé"}, false},
		"Russian":         {[]string{"где мой заказ", "отменить покупку"}, false},
		"common Chinese":  {[]string{"我的书", "你是人"}, false},
		"one foreign row": {append(inEnglish, "где мой заказ"), true},
	} {
		if fits := MostlyLatin(c.texts) && VocabularyFits(vocabulary, c.texts); fits != c.fits {
			t.Errorf("%s fits the English encoder: %v", name, fits)
		}
	}
}
