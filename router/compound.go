package router

import (
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/turnout-router/turnout/classifier"
	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/router/model"
)

// A compound request is found in two stages. The static head, which is cheap,
// looks for a cut whose sides have different intents. Only then does the last
// rung read both sides, and weigh them against the whole.
// docs/model-file.md states the same steps for callers in other languages.
const (
	// maxDepth cuts in a row give up to four requests.
	maxDepth = 2
	maxCuts  = 8
	// minSide bytes keep a bare "hi," or "thanks" from counting as a request.
	minSide = 8
	// minSideChance is what the static head must give the best intent of each side.
	minSideChance = 0.2

	stops     = ",;.?!"
	wideStops = "，；。？！、،؛؟।\n"
)

// A cut ends the left side at one byte and starts the right side at another.
type cut struct{ end, start int }

// cuts returns the places between two words where a stop or a conjunction stands.
func (r *Router) cuts(text string) []cut {
	if r.model.Static == nil {
		return nil
	}
	var cuts []cut
	end, joined := 0, false
	for at := 0; at < len(text) && len(cuts) < maxCuts; {
		start, next := field(text, at)
		word := strings.TrimRight(text[start:next], stops+wideStops)
		if word == "" || len(word) <= 16 && r.joiners[strings.ToLower(word)] {
			joined = true
		} else {
			if joined && end >= minSide && len(text)-start >= minSide {
				cuts = append(cuts, cut{end, start})
			}
			end, joined = next, len(word) < next-start
		}
		at = next
	}
	return cuts
}

// field finds the next run of text that ends at a space or after a wide stop.
func field(text string, at int) (start, end int) {
	start = at
	for i, c := range text[at:] {
		size := utf8.RuneLen(c)
		switch {
		case (c == '\n' || c >= utf8.RuneSelf) && strings.ContainsRune(wideStops, c):
			return start, at + i + size
		case !unicode.IsSpace(c):
		case at+i > start:
			return start, at + i
		default:
			start += size
		}
	}
	return start, len(text)
}

// split gives the passage the cut whose sides most surely have different intents, if it has one.
func (r *Router) split(p *passage, cuts []cut, depth int) {
	best := 0.0
	for _, c := range cuts {
		left := r.read(strings.TrimSpace(p.text[:c.end]))
		leftIntent, leftChance := r.staticGuess(left)
		if leftChance < max(minSideChance, best) {
			continue
		}
		right := r.read(p.text[c.start:])
		rightIntent, rightChance := r.staticGuess(right)
		if leftIntent != rightIntent && rightChance >= minSideChance && leftChance*rightChance > best {
			best, p.parts = leftChance*rightChance, []*passage{left, right}
		}
	}
	if depth > 1 {
		for _, part := range p.parts {
			r.split(part, r.cuts(part.text), depth-1)
		}
	}
}

func (r *Router) staticGuess(p *passage) (intent int, chance float64) {
	chances := slices.Clone(r.staticScores(p).Values)
	kernels.Softmax(chances)
	intent = classifier.Largest(chances, 1)[0]
	return intent, float64(chances[intent])
}

// lastScores returns the scores of the highest local rung.
func (r *Router) lastScores(p *passage) (*model.Rung, classifier.Scores) {
	if r.model.Embedding != nil {
		return r.model.Embedding, p.scores
	}
	return r.model.Static, r.staticScores(p)
}

// resolve returns the passage's likeliest reading, and the chance that it holds several requests.
func (r *Router) resolve(p *passage) (reading classifier.Verdict, several float64) {
	rung, scores := r.lastScores(p)
	whole := rung.Calibration.Judge(scores)
	if p.parts == nil {
		return whole, 0
	}
	left, _ := r.resolve(p.parts[0])
	right, _ := r.resolve(p.parts[1])
	intents := distinct(slices.Concat(left.Intents, right.Intents))
	if len(intents) == 1 {
		return whole, 0
	}
	Debug(r, p, whole, left, right)
	several = severalChance(whole, left, right)
	if several < 0.5 {
		whole.Confidence *= 1 - several
		return whole, several
	}
	// The intent of the text as a whole leads, so that a greeting does not.
	if slices.Contains(intents, whole.Intents[0]) {
		intents = distinct(slices.Concat(whole.Intents, intents))
	}
	return classifier.Verdict{Intents: intents, Confidence: several * left.Confidence * right.Confidence, InScope: max(left.InScope, right.InScope)}, several
}

var Debug = func(r *Router, p *passage, whole, left, right classifier.Verdict) {}

func severalChance(whole, left, right classifier.Verdict) float64 {
	logOdds := func(p float64) float64 { p = min(max(p, 0.001), 0.999); return math.Log(p / (1 - p)) }
	z := logOdds(min(left.Confidence, right.Confidence)) - logOdds(whole.Confidence)
	return 1 / (1 + math.Exp(-z))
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
