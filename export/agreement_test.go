package export

import (
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/turnout-router/turnout/classifier"
	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/datasets/sample"
	"github.com/turnout-router/turnout/embedding"
	"github.com/turnout-router/turnout/embedding/cache"
	"github.com/turnout-router/turnout/embedding/encoder"
	"github.com/turnout-router/turnout/embedding/encoder/tune"
	"github.com/turnout-router/turnout/embedding/ngram"
	"github.com/turnout-router/turnout/internal/limits"
	"github.com/turnout-router/turnout/internal/testenv"
	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/router/model"
	"github.com/turnout-router/turnout/rules"
	"github.com/turnout-router/turnout/training"
)

var exhaustive = os.Getenv("TURNOUT_TEST_EXHAUSTIVE") != ""

// awkwardTexts joins the sample's rows, and pieces of them, in every way that makes or mars a cut.
func awkwardTexts(n int) []string {
	random, rows := rand.New(rand.NewPCG(7, 7)), datasets.Texts(sample.Examples())
	joints := []string{
		" and ", " AND, ", ", ", ",", ". ", "?! ", " ; ", "\n", "\r\n", " \n ", "，", " 。", "؟", " & ", " also then ", " И ", " außerdem ",
		" ", "\u00a0", "\u2003and\u0085", " 🙂 ", " e\u0301 ", " İ ", " 𝒳𐐀 ", "\x00", " вопрос о другом, ", " [SEP] ", "\ufeff",
	}
	texts := slices.Clone(fixedTexts)
	for range n {
		var text string
		for i := range 1 + random.IntN(4) {
			row := []rune(rows[random.IntN(len(rows))])
			if i > 0 || random.IntN(8) == 0 {
				text += joints[random.IntN(len(joints))]
			}
			if random.IntN(3) == 0 {
				row = row[:random.IntN(len(row))]
			}
			text += string(row)
		}
		texts = append(texts, text)
	}
	return append(texts, strings.Join(rows[:80], " "), strings.Repeat("x", 3000), strings.Repeat("ab ", limits.TextBytes/3+1))
}

func multiLabel(examples []datasets.Example) []datasets.Example {
	for i, a := range spaced(examples, 100) {
		if b := examples[(i*37+11)%len(examples)]; len(a.Intents) == 1 && len(b.Intents) == 1 && a.Intents[0] != b.Intents[0] {
			examples = append(examples, datasets.Example{Text: a.Text + " " + b.Text, Intents: slices.Sorted(slices.Values(slices.Concat(a.Intents, b.Intents)))})
		}
	}
	return examples
}

// With no encoder, only a tie in rounding the vector can move a decision. TestEncoders has the logistic head.
func TestEveryKindOfModel(t *testing.T) {
	for name, c := range map[string]struct {
		change   func(*training.Settings)
		examples []datasets.Example
		node     bool
	}{
		"kernel":      {change: func(s *training.Settings) { s.Head = training.Kernel }, node: true},
		"centroid":    {change: func(s *training.Settings) { s.Head, s.Intents = training.Centroid, nil }},
		"static only": {change: func(s *training.Settings) { s.Rungs = []string{router.StaticRung} }},
		"multi-label": {change: func(s *training.Settings) { s.Head = training.Kernel }, examples: multiLabel(sample.Examples()), node: true},
		"remote":      {change: func(s *training.Settings) { s.Head, s.Embedder = training.Kernel, new(service) }, node: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := sampleSettings(ngram.Embedder{})
			if c.change(&s); c.examples == nil {
				c.examples = sample.Examples()
			}
			m := train(t, c.examples, s)
			if m.Embedder.Remote() {
				m.Static.Floor = 0.9
			}
			tr := newTrial(t, m, awkwardTexts(250))
			if !slices.ContainsFunc(tr.want, func(d router.Decision) bool { return len(d.Intents) > 1 }) {
				t.Error("no text has several intents")
			}
			compare := func(caller []string) {
				if a := tr.run(t, caller); a.details > 1 || a.gap(0.5) > 1e-3 || a.gap(0.99) > plainTolerance {
					t.Errorf("%s departs from Go", caller[1])
				}
			}
			if compare(python(t)); c.node {
				compare(node(t))
			}
		})
	}
}

func TestRulesMatchAlike(t *testing.T) {
	t.Parallel()
	m := sampleModel()
	m.Rules = nil
	add := func(r rules.Rule) {
		r.Intent = m.Intents[0].Name
		m.Rules = append(m.Rules, model.Rule{Rule: r, Confidence: 0.99 - float64(len(m.Rules))/1000})
	}
	for _, pattern := range []string{
		`\bзаказ\w*\b`, `^ab$`, `(?m)^cd$`, `#\d{2,3}\b`, `Stra[ßx]e`, `ΟΔΟΣ`, `\b退\B`, `\b款`, `q[^\W\d]+q`, `\Qa.b\w\E`, `x.y`, `(?s)k.k`,
		`[[:digit:]\]]z{2,}`, `(?P<n>it’s|İT)\s`, `😀+[😀-😏]`, `\Bng\b`, `v\D?\pL\z`,
	} {
		add(rules.Rule{Pattern: pattern})
	}
	for _, keyword := range []string{"c++", "top up", "退款", "café", "ıi", sample.Examples()[0].Text} {
		add(rules.Rule{Keyword: keyword})
	}
	pieces := []string{
		"ЗАКАЗЫ", "ab", "cd", "\n", " ", "#", "٣٤", "12", "STRASSE", "straße", "οδός", "退", "款", "q", "é", "e\u0301", "_", `a.b\w`, "x", "y", "k", "]", "zz",
		"it's", "ıt", "😀", "ng", "v", "C++", "Top-", "ｕｐ", "caf", "\u00ad", "İ", "\u0307", "\r", "\u2028", strings.ToUpper(sample.Examples()[0].Text),
	}
	random, texts := rand.New(rand.NewPCG(3, 3)), []string{"x\ny", "x\ry", "k\nk", "qéq", "q1q", "top-ｕｐ", "CAFE\u0301", "İ\u00ad\u0307I"}
	for range 1000 {
		var text string
		for range 1 + random.IntN(4) {
			text += pieces[random.IntN(len(pieces))]
		}
		texts = append(texts, text)
	}
	tr := newTrial(t, m, texts)
	tr.Naive = 0
	tr.run(t, python(t))
	tr.run(t, node(t))
}

// checkNoisy allows for rounding in the encoder: one row in 200, and one row in a small trial.
func checkNoisy(t *testing.T, a agreement) {
	t.Helper()
	const tolerance = 0.02
	nearlyAll := 0.99
	if len(a.gaps) < 200 {
		nearlyAll = 0.9
	}
	if a.answers > max(1, len(a.gaps)/200) || a.gap(nearlyAll) > tolerance {
		t.Error("the caller departs from Go")
	}
}

// reshaped returns an encoder with some of its layers and other settings, as another model's would be.
func reshaped(e *encoder.Encoder, settings ...string) *encoder.Encoder {
	set := e.Tensors()
	stored := set["settings"]
	stored.Data = []byte(strings.NewReplacer(settings...).Replace(string(stored.Data)))
	stored.Shape = []int{len(stored.Data)}
	set["settings"] = stored
	return must(encoder.Load(set))
}

func TestEncoders(t *testing.T) {
	for name, c := range map[string]struct {
		model    string
		settings []string
	}{
		"prefix and CLS": {english, []string{`"prefix":""`, `"prefix":"Query: "`, `"mean"`, `"cls"`, `"lowercase":false`, `"lowercase":true`}},
		"MPNet":          {"sentence-transformers/all-mpnet-base-v2", []string{`"layers":12`, `"layers":3`, `"prefix":""`, `"prefix":"re"`}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if c.model != english && !exhaustive {
				t.Skip("a large download: set TURNOUT_TEST_EXHAUSTIVE=1")
			}
			s := sampleSettings(reshaped(open(t, c.model), c.settings...))
			s.Head = training.Logistic
			texts := append(awkwardTexts(20), strings.Repeat("where is my parcel ", 150))
			tr := newTrial(t, train(t, spaced(sample.Examples(), 120), s), slices.DeleteFunc(texts, func(text string) bool {
				return c.model != english && strings.Contains(text, "[SEP]")
			}))
			checkNoisy(t, tr.run(t, python(t)))
			checkNoisy(t, tr.run(t, node(t)))
		})
	}
}

func TestTunedEncoders(t *testing.T) {
	for _, name := range []string{english, multilingual} {
		t.Run(name, func(t *testing.T) {
			if name != english && !exhaustive {
				t.Skip("takes over a gigabyte: set TURNOUT_TEST_EXHAUSTIVE=1")
			}
			base, examples := must(tune.Open(testenv.Model(t, name), name)), spaced(sample.Examples(), 64)
			names, classes := datasets.IntentNames(examples), make([][]int, len(examples))
			for i, e := range examples {
				classes[i] = []int{slices.Index(names, datasets.Label(e.Intents))}
			}
			tuned := must(base.Fit(t.Context(), datasets.Texts(examples), classes, tune.Settings{Epochs: 2}))
			if tuned.Identity().Digest == base.Frozen().Identity().Digest {
				t.Fatal("tuning changed nothing")
			}
			s := sampleSettings(tuned)
			s.Head = training.Kernel
			checkNoisy(t, newTrial(t, train(t, examples, s), awkwardTexts(20)).run(t, python(t)))
		})
	}
}

// A small file gives a model neither the middle layer, a reduction nor a static rung that answers.
func TestMiddleLayerAndStaticRung(t *testing.T) {
	t.Parallel()
	e, examples := reshaped(open(t, english), `"layers":6`, `"layers":2`), spaced(sample.Examples(), 300)
	m := train(t, examples, sampleSettings(e))
	m.Encoder = e.WithMiddle(true)
	m.Embedder, m.Examples, m.Static.Floor = m.Encoder.Identity(), nil, 0.9
	var doubled, static [][]float32
	data := classifier.Data{Intents: len(m.Intents), Features: len(m.Vocabulary.Hashes)}
	for i, v := range must(m.Encoder.Embed(t.Context(), datasets.Texts(examples))) {
		text := examples[i].Text
		doubled, static = append(doubled, v.Values), append(static, m.StaticVector(nil, text, m.Tokenize(text)))
		var labels []int
		for _, name := range examples[i].Intents {
			labels = append(labels, slices.Index(m.IntentNames(), name))
		}
		data.Inputs, data.Labels = append(data.Inputs, classifier.Input{Ngrams: m.Vocabulary.Vector(text)}), append(data.Labels, labels)
	}
	refit := func(r *model.Rung, vectors [][]float32, space classifier.Space) {
		for i, v := range vectors {
			data.Inputs[i].Vector = space.Apply(v)
		}
		r.Space, r.Head = space, must(classifier.FitKernel(t.Context(), data)).Head
	}
	refit(m.Embedding, doubled, classifier.FitSpace(doubled).Folded(doubled, 0.6))
	refit(m.Static, static, classifier.FitSpace(static).Reduced(static, 128))
	tr := newTrial(t, m, append(awkwardTexts(60), datasets.Texts(spaced(sample.Examples()[1:], 40))...))
	for _, rung := range rungs {
		if !slices.ContainsFunc(tr.want, func(d router.Decision) bool { return d.Rung == rung }) {
			t.Errorf("the %s rung decides no text", rung)
		}
	}
	checkNoisy(t, tr.run(t, python(t)))
}

// TestPublicData takes a slice of each set and of its encoder, or with TURNOUT_TEST_EXHAUSTIVE gives the figures of docs/export.md.
func TestPublicData(t *testing.T) {
	cached := func(e embedding.Embedder) embedding.Embedder { return e }
	if dir := os.Getenv("TURNOUT_CACHE"); dir != "" {
		c := must(cache.Open(dir))
		t.Cleanup(func() { _ = c.Close() })
		cached = func(e embedding.Embedder) embedding.Embedder { return c.Wrap(e) }
	}
	for name, encoderName := range map[string]string{"banking77": english, "clinc150": english, "ru-chatbot": multilingual, "nlupp-banking": english} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			read := func(split string) []datasets.Example {
				return must(datasets.Read(datasets.Options{}, testenv.Shared(t, "data/"+name+"/"+split+".csv"))).Examples
			}
			rows, tests := read("train"), read("test")
			e := open(t, encoderName)
			s := training.Defaults(e)
			if s.Cached = cached; !exhaustive {
				s.Embedder, s.Cached = reshaped(e, `"layers":6`, `"layers":2`, `"layers":12`, `"layers":2`), nil
				rows, tests, s.Head = spaced(rows, 200), spaced(tests, 50), training.Kernel
			}
			m := train(t, rows, s)
			t.Logf("%s head, middle layer %v, static rung %v", m.Embedding.Kind, m.Encoder.Parameters().Middle, m.Static.Answers())
			tr := newTrial(t, m, datasets.Texts(tests))
			if checkNoisy(t, tr.run(t, python(t))); exhaustive {
				checkNoisy(t, tr.run(t, node(t)))
			}
		})
	}
}
