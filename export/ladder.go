package export

import (
	"slices"

	"github.com/turnout-router/turnout/export/internal/onnx"
	"github.com/turnout-router/turnout/internal/limits"
	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/router/model"
)

// With these statuses the graph declines to decide, and says what it lacks.
const (
	needsCuts      router.Status = "needs_cuts"
	needsEmbedding router.Status = "needs_embedding"
)

// The graph gives a status or a rung as its position in these lists.
var (
	statuses = []router.Status{router.Routed, router.Unsure, router.OutOfScope, router.Invalid, needsCuts, needsEmbedding}
	rungs    = []string{router.RuleRung, router.StaticRung, router.EmbeddingRung}
)

// Values of the input "reach". At zero the embedding rung reads only the texts that it must decide.
const (
	reachStatic = 1
	reachAll    = 2
)

// texts names the first dimension of the inputs and outputs.
const texts = "texts"

// A ladder builds the graph that mirrors package router. docs/export.md lists its inputs and outputs.
type ladder struct {
	*model.Model
	g               *onnx.Graph
	network         *network
	count, tokenIDs onnx.Value
	grams           grams
	ngrams          sparse
	known, foreign  onnx.Value
	oneRequest      onnx.Value
	candidates      []candidate
}

// A candidate is one rung's answer for each text.
type candidate struct {
	rung string
	verdict
	passes onnx.Value
}

func buildGraph(m *model.Model, f frame) *onnx.Graph {
	g := onnx.New("router")
	c := readCharacters(g.Input("code_points", onnx.Int32, texts, "characters"))
	l := &ladder{Model: m, g: g, count: c.texts, grams: hashGrams(c), foreign: c.foreign(m)}
	l.ngrams = l.grams.weigh(m.Vocabulary)
	l.known = l.ngrams.value.Mul(l.ngrams.value).Reduce("Sum")
	if m.Encoder != nil {
		l.network, l.tokenIDs = newNetwork(g, m.Encoder.Parameters(), f), g.Input("token_ids", onnx.Int32, texts, "tokens")
	}
	l.oneRequest = g.Input("one_request", onnx.Double, texts)
	reach := g.Input("reach", onnx.Int32, 1)
	if len(m.Rules) > 0 {
		l.addRules(g.Input("rule", onnx.Int32, texts))
	}
	blank := c.total(property(c, func(k class) bool { return !k.space })).Equal(0)
	invalid := blank.Or(c.total(c.bytes()).Above(limits.TextBytes))

	var single verdict
	var familiarity onnx.Value
	uncut, unread := g.Fill(onnx.Bool, 0, l.count), g.Fill(onnx.Bool, 0, l.count)
	if m.Static != nil {
		single, familiarity = l.addStatic()
		cuts := findCuts(c, m.Conjunctions).Only(single.runnerUp.AtLeast(model.MinRunnerUp).Axis(1).Axis(1), 0)
		g.Output("cuts", cuts.To(onnx.Int32), texts, model.MaxCuts, 2)
		uncut = cuts.Column(0).Column(0).Above(0).And(l.foreign.Not()).And(l.oneRequest.Above(0).Not())
	}
	if m.Embedding != nil {
		open := invalid.Or(uncut).Not()
		for _, below := range l.candidates {
			open = open.And(below.passes.Not())
		}
		var v verdict
		var read onnx.Value
		v, familiarity, read = l.addEmbedding(open.And(reach.Equal(reachStatic).Not()).Or(reach.Equal(reachAll)))
		if unread = open.And(read.Not()); m.Static != nil {
			single = single.unless(single.confidence.Below(m.Static.Floor), v)
		}
	}
	if m.Static != nil {
		g.Output("familiarity", familiarity, texts)
		g.Output("single_intent", single.intents.Column(0).To(onnx.Int32), texts)
		g.Output("single_confidence", single.confidence, texts)
		g.Output("single_in_scope", single.inScope, texts)
	}
	l.decide(invalid, uncut, unread)
	return g
}

// unless returns v, with another verdict for the texts where the condition holds.
func (v verdict) unless(condition onnx.Value, other verdict) verdict {
	return verdict{
		intents:    v.intents.Unless(condition.Axis(1), other.intents),
		confidence: v.confidence.Unless(condition, other.confidence), inScope: v.inScope.Unless(condition, other.inScope),
	}
}

func (l *ladder) addCandidate(rung string, v verdict, floor float64) {
	rounded := func(chance onnx.Value) onnx.Value { return chance.Mul(1e6).Op("Round").Div(1e6) }
	if rung != router.RuleRung {
		v.confidence, v.inScope = v.confidence.Unless(l.foreign, 0), v.inScope.Unless(l.foreign, 0)
	}
	v.confidence = rounded(rounded(v.confidence).Mul(l.oneRequest.Only(l.oneRequest.Above(0), 1)))
	l.candidates = append(l.candidates, candidate{rung, v, v.confidence.Above(0).And(v.confidence.AtLeast(max(l.Threshold, floor)))})
}

// addRules takes each text's rule by its number, counted from 1.
func (l *ladder) addRules(rule onnx.Value) {
	names, intents, confidences := l.IntentNames(), []int64{-1}, []float64{0}
	for _, r := range l.Rules {
		intent, _ := slices.BinarySearch(names, r.Intent)
		intents, confidences = append(intents, int64(intent)), append(confidences, r.Confidence)
	}
	v := verdict{
		intents:    onnx.Const(l.g, intents).At(rule).Axis(1),
		confidence: onnx.Const(l.g, confidences).At(rule), inScope: l.g.Fill(onnx.Double, 1, l.count),
	}
	if l.MultiLabel() {
		v.intents = onnx.Concat(1, v.intents, l.g.Fill(onnx.Int64, -1, l.count, len(names)-1))
	}
	l.addCandidate(router.RuleRung, v, 0)
}

func (l *ladder) addStatic() (v verdict, familiarity onnx.Value) {
	var vectors onnx.Value
	if l.network != nil {
		vectors = l.network.read(l.tokenIDs).static()
	} else {
		vectors = l.grams.vectors()
	}
	s := score(l.Static, vectors, l.ngrams)
	if v = judge(l.Static, s, l.known); l.Static.Answers() {
		l.addCandidate(router.StaticRung, v, l.Static.Floor)
	}
	l.g.Output("static_intent", v.intents.Column(0).To(onnx.Int32), texts)
	l.g.Output("static_top", v.top, texts)
	l.g.Output("static_familiarity", s.familiarity, texts)
	return v, s.familiarity
}

// addEmbedding runs the embedding rung on the wanted texts alone, and not at
// all when there are none. It also returns the texts that it could read.
func (l *ladder) addEmbedding(wanted onnx.Value) (v verdict, familiarity, read onnx.Value) {
	var embed func(rows onnx.Value) onnx.Value
	switch {
	case l.network != nil:
		embed = func(rows onnx.Value) onnx.Value { return l.network.read(l.tokenIDs.At(rows)).vectors() }
	case l.Embedder.Remote():
		given := l.g.Input("vectors", onnx.Float, texts, l.Embedder.Dim)
		wanted = wanted.And(given.Reduce("SumSquare").Above(0))
		embed = func(rows onnx.Value) onnx.Value { return normalize(given.At(rows)) }
	default:
		embed = func(rows onnx.Value) onnx.Value { return l.grams.vectors().At(rows) }
	}
	none := []onnx.Value{l.g.Fill(onnx.Float, 0, l.count, len(l.Intents)), l.g.Fill(onnx.Float, 0, l.count)}
	results := l.g.If(wanted.Count().Above(0), func() []onnx.Value {
		rows := wanted.Places().At(0)
		s := score(l.Embedding, embed(rows), sparse{l.ngrams.index.At(rows), l.ngrams.value.At(rows)})
		return []onnx.Value{none[0].Put(rows, s.values), none[1].Put(rows, s.familiarity)}
	}, func() []onnx.Value { return none })
	v = judge(l.Embedding, scores{results[0], results[1]}, l.known)
	l.addCandidate(router.EmbeddingRung, v, l.Embedding.Floor)
	return v, results[1], wanted
}

// decide answers by the first candidate that passes, or abstains by the last.
func (l *ladder) decide(invalid, uncut, unread onnx.Value) {
	last := l.candidates[len(l.candidates)-1]
	answer, routed, rung := last.verdict, last.passes, l.g.Fill(onnx.Int32, slices.Index(rungs, last.rung), l.count)
	for _, c := range slices.Backward(l.candidates[:len(l.candidates)-1]) {
		answer, routed, rung = answer.unless(c.passes, c.verdict), routed.Or(c.passes), rung.Unless(c.passes, slices.Index(rungs, c.rung))
	}
	code := func(s router.Status) int { return slices.Index(statuses, s) }
	status := l.g.Fill(onnx.Int32, code(router.Unsure), l.count).Unless(answer.inScope.Below(0.5), code(router.OutOfScope)).
		Unless(routed, code(router.Routed)).Unless(unread, code(needsEmbedding)).Unless(uncut, code(needsCuts)).Unless(invalid, code(router.Invalid))
	// A text that is not decided shows nothing that could be taken for a decision.
	undecided := invalid.Or(uncut).Or(unread)
	intents := answer.intents.Only(status.Equal(code(router.Routed)).Axis(1), -1)
	l.g.Output("status", status, texts)
	l.g.Output("intents", intents.Columns(0, intents.AtLeast(0).Count().Reduce("Max").Op("Max", 1)).To(onnx.Int32), texts, "answers")
	l.g.Output("guess", answer.intents.Column(0).Unless(undecided, -1).To(onnx.Int32), texts)
	l.g.Output("confidence", answer.confidence.Unless(undecided, 0), texts)
	l.g.Output("rung", rung.Unless(undecided, -1), texts)
}
