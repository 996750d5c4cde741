package export

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/turnout-router/turnout/embedding"
	"github.com/turnout-router/turnout/embedding/ngram"
	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/router/model"
)

// A test vector's confidence holds within one of these. A last bit that differs
// between two runtimes can change how a vector is rounded to 8 bits, and the
// encoder's layers do so many times over.
const (
	plainTolerance   = 0.05
	encoderTolerance = 0.1
)

// testVectors is test-vectors.json.
type testVectors struct {
	Cases []testCase `json:"cases"`
	// Embeddings stands in for a remote embedder.
	Embeddings map[string][]float32 `json:"embeddings,omitempty"`
}

type testCase struct {
	Text     string  `json:"text"`
	Clean    string  `json:"clean"`
	TokenIDs []int32 `json:"token_ids,omitempty"`
	Rule     int     `json:"rule"`
	Decision outcome `json:"decision"`
	// Tolerance bounds the difference in confidence.
	Tolerance float64 `json:"tolerance"`
}

// An outcome is the part of a router.Decision that an export gives.
type outcome struct {
	Status     router.Status `json:"status"`
	Intents    []string      `json:"intents"`
	Guess      *string       `json:"guess"`
	Confidence float64       `json:"confidence"`
	Rung       *string       `json:"rung"`
}

func outcomeOf(d router.Decision) outcome {
	o := outcome{Status: d.Status, Intents: append([]string{}, d.Intents...), Confidence: d.Confidence}
	if d.Rung != "" {
		o.Guess, o.Rung = &d.Guess, &d.Rung
	}
	return o
}

// fixedTexts try blank text, the script and noise guards, and Unicode.
var fixedTexts = []string{
	"", " \t\u0085\u3000", "?!...", "4815162342", "🙂🙂🙂", "ᚠᚢᚦᚨᚱᚲ ᚷᚹᚺ", "xqzv jkwp fhgq zzxv", "ъыьщ жщфх цщъэ", "qqqqjjjjxxxx",
	"Which moon of Saturn has lakes of methane?", "  Cafe\u0301 İSTANBUL Straße ΟΔΟΣ ｆｕｌｌ 𝒳 soft\u00adhyphen\n", "土星有几颗卫星，哪一颗最大？",
}

// candidateTexts are made of intent names, keywords and fixed strings alone.
func candidateTexts(m *model.Model) []string {
	const most = 48
	var names, keywords []string
	for i := range min(most, len(m.Intents)) {
		name := m.Intents[i*len(m.Intents)/min(most, len(m.Intents))].Name
		names = append(names, strings.NewReplacer("_", " ", "-", " ", ".", " ", "/", " ").Replace(name))
	}
	for _, rule := range m.Rules {
		if rule.Keyword != "" && !m.TrainedOn(rule.Keyword) && len(keywords) < most {
			keywords = append(keywords, rule.Keyword)
		}
	}
	list := append(slices.Clone(fixedTexts), strings.Repeat(names[0]+" ", 1+2100/len([]rune(names[0]))))
	for i, name := range names {
		second, third := names[(i+len(names)/3+1)%len(names)], names[(i+len(names)/2+1)%len(names)]
		list = append(list, name+" "+name, "my "+name+" please", name+" & "+second, name+"; "+second+"，"+third)
	}
	for i, keyword := range keywords {
		list = append(list, strings.ToUpper(keyword)+"!", keyword+" & "+names[i%len(names)])
	}
	return slices.DeleteFunc(list, func(text string) bool { return strings.TrimSpace(text) != "" && m.TrainedOn(text) })
}

// makeVectors keeps a few candidates for each kind of decision.
func makeVectors(ctx context.Context, m *model.Model, f frame) (vectors testVectors, err error) {
	const perKind = 4
	source := newStandIn(m)
	decisions, err := source.steadyDecisions(ctx, candidateTexts(m))
	if err != nil {
		return vectors, err
	}
	set, err := model.CompileRules(m.Rules)
	if err != nil {
		return vectors, err
	}
	kinds := map[string]int{}
	for _, d := range decisions {
		joined := strings.ContainsAny(d.Text, "&;")
		kind := fmt.Sprint(d.Status, d.Rung, len(d.Intents), joined)
		if !d.Truncated && !slices.Contains(fixedTexts, d.Text) {
			if kinds[kind]++; kinds[kind] > perKind {
				continue
			}
		}
		c := testCase{Text: d.Text, Clean: model.Clean(d.Text), Decision: outcomeOf(d), Tolerance: plainTolerance}
		c.Rule = 1 + model.RuleVerdict(m.Rules, set.Match(c.Clean))
		if tokens := m.Tokenize(c.Clean); m.Encoder != nil && !tokens.Truncated && c.Clean != "" {
			c.TokenIDs = slices.Delete(tokens.IDs, f.before, f.before+len(f.prefix))
		}
		// The encoder reads a compound request's sides, whatever rung answers.
		if m.Encoder != nil && (d.Rung == router.EmbeddingRung || joined) {
			c.Tolerance = encoderTolerance
		}
		vectors.Cases = append(vectors.Cases, c)
	}
	if takesVectors(m) {
		vectors.Embeddings = map[string][]float32{}
		for text, vector := range source.vectors {
			if text == model.ProbeText || slices.ContainsFunc(vectors.Cases, func(c testCase) bool { return strings.Contains(c.Clean, text) }) {
				vectors.Embeddings[text] = vector
			}
		}
	}
	return vectors, nil
}

// A standIn takes the place of the model's embedder. It makes up a remote one's
// vectors, and can shake a local one's by more than another runtime does.
type standIn struct {
	model   *model.Model
	vectors map[string][]float32
	random  *rand.Rand
	shake   float64
}

func newStandIn(m *model.Model) *standIn {
	return &standIn{model: m, vectors: map[string][]float32{}, random: rand.New(rand.NewPCG(1, 1))}
}

func (s *standIn) shaky() bool { return s.model.Embedding != nil && !takesVectors(s.model) }

func (s *standIn) Identity() embedding.Identity { return s.model.Embedder }

func (s *standIn) Embed(ctx context.Context, texts []string) ([]embedding.Vector, error) {
	fresh := slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return s.vectors[text] != nil })
	var local embedding.Embedder = ngram.Embedder{}
	if s.model.Encoder != nil {
		local = s.model.Encoder
	}
	if takesVectors(s.model) {
		s.makeUp(fresh)
	} else if embedded, err := local.Embed(ctx, fresh); err != nil {
		return nil, err
	} else {
		for i, v := range embedded {
			s.vectors[fresh[i]] = v.Values
		}
	}
	center := s.model.Embedding.Space.Center
	spread := math.Sqrt(max(1-float64(kernels.Dot(center, center)), 0) / float64(len(center)))
	out := make([]embedding.Vector, len(texts))
	for i, text := range texts {
		out[i].Values = slices.Clone(s.vectors[text])
		for j := range out[i].Values {
			out[i].Values[j] += float32(s.shake * spread * s.random.NormFloat64())
		}
	}
	return out, nil
}

// makeUp blends a few neighbouring landmarks for each text, so that some texts are routed.
func (s *standIn) makeUp(texts []string) {
	const blended = 4
	rung := s.model.Embedding
	count, dim := rung.Head.Landmarks.Dims()
	landmarks, scales := rung.Head.Landmarks.Ints()
	for _, text := range texts {
		vector, first := slices.Clone(rung.Space.Center), s.random.IntN(count)
		for i := first; i < min(first+blended, count); i++ {
			for j, value := range landmarks[i*dim:][:dim] {
				vector[j] += float32(value) * scales[i] / blended
			}
		}
		kernels.Normalize(vector)
		if s.vectors[text] = vector; text == model.ProbeText {
			s.vectors[text] = s.model.Probe
		}
	}
}

// steadyDecisions routes the texts, and drops those that rounding could decide otherwise.
func (s *standIn) steadyDecisions(ctx context.Context, texts []string) ([]router.Decision, error) {
	const shakes, shakeSize, margin = 8, 0.15, 0.02
	var options []router.Option
	if s.model.Embedding != nil {
		options = append(options, router.WithEmbedder(s))
	}
	r, err := router.New(s.model, options...)
	if err != nil {
		return nil, err
	}
	decisions, err := r.RouteAll(ctx, texts)
	decisions = slices.DeleteFunc(decisions, func(d router.Decision) bool {
		onFloor := d.Rung == router.StaticRung && math.Abs(d.Confidence-s.model.Static.Floor) < margin/10
		return onFloor || d.Confidence > 0 && math.Abs(d.Confidence-s.model.Threshold) < margin
	})
	s.shake = shakeSize
	for round := 0; err == nil && s.shaky() && round < shakes; round++ {
		var shaken []router.Decision
		before := decisions
		decisions, texts = nil, nil
		for _, d := range before {
			texts = append(texts, d.Text)
		}
		shaken, err = r.RouteAll(ctx, texts)
		for i, d := range shaken {
			was := before[i]
			if d.Status == was.Status && d.Guess == was.Guess && d.Rung == was.Rung && slices.Equal(d.Intents, was.Intents) &&
				math.Abs(d.Confidence-was.Confidence) < encoderTolerance/2 {
				decisions = append(decisions, was)
			}
		}
	}
	return decisions, err
}
