package router

import (
	"math"
	"slices"
	"strings"

	"github.com/turnout-router/turnout/classifier"
	"github.com/turnout-router/turnout/router/model"
)

// A compound request is found in two stages. The static head, which is cheap,
// looks for a cut whose sides have different intents. Only then does the last
// rung read both sides, to weigh them against the whole. docs/model-file.md
// states the same steps for callers in other languages.

// suspect reports whether the static head finds the sides much clearer than the whole.
func suspect(whole, left, right classifier.Scores) bool {
	return model.Suspect.Score(top(whole), top(left), top(right), familiarityGain(whole, left, right)) > 0
}

// severalChance returns the chance that a passage with parts holds several requests.
func (r *Router) severalChance(p *passage) float64 {
	left, right := p.parts[0], p.parts[1]
	gain := familiarityGain(r.lastScores(p), r.lastScores(left), r.lastScores(right))
	z := model.Several.Score(top(p.static), top(left.static), top(right.static), gain)
	return 1 / (1 + math.Exp(-z))
}

func top(s classifier.Scores) float64 { return float64(slices.Max(s.Values)) }

func familiarityGain(whole, left, right classifier.Scores) float64 {
	return float64((left.Familiarity+right.Familiarity)/2 - whole.Familiarity)
}

// split gives the passage the cut whose sides most surely have different intents, if that cut is suspect.
func (r *Router) split(p *passage, cuts []cut, depth int) {
	if cuts == nil || p.static.Values[classifier.Largest(p.static.Values, 2)[1]] < model.MinRunnerUp {
		return
	}
	var sides, best []*passage
	for _, c := range cuts {
		sides = append(sides, r.read(strings.TrimSpace(p.text[:c.end])), r.read(p.text[c.start:]))
	}
	r.scoreStatic(sides...)
	bestScore := 0.0
	for pair := range slices.Chunk(sides, 2) {
		left, right := pair[0].static, pair[1].static
		differ := classifier.Largest(left.Values, 1)[0] != classifier.Largest(right.Values, 1)[0]
		if score := top(left) * top(right); differ && score > bestScore {
			best, bestScore = pair, score
		}
	}
	if best == nil || !suspect(p.static, best[0].static, best[1].static) {
		return
	}
	if p.parts = best; depth > 1 {
		for _, part := range p.parts {
			r.split(part, r.cuts(part.text), depth-1)
		}
	}
}

// lastScores returns the scores of the highest local rung.
func (r *Router) lastScores(p *passage) classifier.Scores {
	if r.model.Embedding != nil {
		return p.scores
	}
	return p.static
}

// single returns the reading of the passage as one request, by the first head that may answer it.
func (r *Router) single(p *passage) classifier.Verdict {
	verdict, _ := r.model.Static.Judge(p.ngrams, p.static)
	if verdict.Confidence < r.model.Static.Floor && r.model.Embedding != nil {
		verdict, _ = r.model.Embedding.Judge(p.ngrams, p.scores)
	}
	return verdict
}

// resolve returns the passage's likeliest reading, and the chance that it holds several requests.
func (r *Router) resolve(p *passage) (reading classifier.Verdict, several float64) {
	whole := r.single(p)
	if p.parts == nil {
		return whole, 0
	}
	left, _ := r.resolve(p.parts[0])
	right, _ := r.resolve(p.parts[1])
	intents := distinct(slices.Concat(left.Intents, right.Intents))
	if len(intents) == 1 {
		return whole, 0
	}
	if several = r.severalChance(p); several < 0.5 {
		whole.Confidence *= 1 - several
		return whole, several
	}
	// The intent of the text as a whole leads, so that a greeting does not.
	if slices.Contains(intents, whole.Intents[0]) {
		intents = distinct(slices.Concat(whole.Intents, intents))
	}
	// Both sides must be right, but they are in or out of scope together more than by chance, so that doubt counts once.
	inScope := math.Sqrt(left.InScope * right.InScope)
	return classifier.Verdict{Intents: intents, Confidence: several * left.Confidence * right.Confidence / max(inScope, 1e-12), InScope: max(left.InScope, right.InScope)}, several
}

// weighParts keeps every rung from answering half of a compound request.
func (r *Router) weighParts(q *request) {
	if q.whole.parts == nil {
		return
	}
	reading, several := r.resolve(q.whole)
	for i := range q.candidates {
		q.candidates[i].Confidence = rounded(q.candidates[i].Confidence * (1 - several))
	}
	if q.several = several >= 0.5; q.several {
		c := q.candidates[len(q.candidates)-1]
		c.Step = r.step(c.Rung, classifier.Pick(r.names, reading.Intents), reading.Confidence, 0)
		c.basis, c.inScope = "the text holds several requests; confidence in all of them", reading.InScope
		q.candidates = []candidate{c}
	}
}

// distinct keeps the first of equal items in a short list.
func distinct[T comparable](items []T) []T {
	var kept []T
	for _, item := range items {
		if !slices.Contains(kept, item) {
			kept = append(kept, item)
		}
	}
	return kept
}
