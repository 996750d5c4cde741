package router

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/turnout-router/turnout/classifier"
	"github.com/turnout-router/turnout/internal/limits"
	"github.com/turnout-router/turnout/internal/parallel"
	"github.com/turnout-router/turnout/router/model"
)

// A request is one text on its way up the ladder.
type request struct {
	*Decision
	whole      *passage
	cuts       []cut
	foreign    string // the script, where training never saw it
	candidates []candidate
	// several reports that the text may hold more than one request.
	several bool
}

// A candidate is a Step with what explains it.
type candidate struct {
	Step
	// basis says where the confidence comes from, and refusal why it was overruled.
	basis, refusal string
	inScope        float64
	// rung and scores give the alternatives. A rule has none.
	rung   *model.Rung
	scores classifier.Scores
}

func (r *Router) decide(ctx context.Context, texts []string, decisions []Decision) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	requests := make([]request, len(texts))
	parallel.Chunks(len(texts), classifier.ScoreBlock, func(lo, hi int) {
		var passages []*passage
		for i := lo; i < hi; i++ {
			q := &requests[i]
			q.Decision = &decisions[i]
			if r.start(q, texts[i]); q.Status == "" && (r.model.Static.Answers() || q.cuts != nil) {
				passages = append(passages, q.whole)
			}
		}
		if passages != nil {
			r.scoreStatic(passages...)
		}
		for i := lo; i < hi; i++ {
			if requests[i].Status == "" {
				r.tryStatic(&requests[i])
			}
			if requests[i].Status != "" {
				requests[i] = request{Decision: &decisions[i]} // Frees its n-grams and scores.
			}
		}
	})
	var open []*request
	for i := range requests {
		if requests[i].Status == "" {
			open = append(open, &requests[i])
		}
	}
	if len(open) == 0 {
		return nil
	}
	failure := r.embed(ctx, open)
	if err := ctx.Err(); err != nil {
		return err
	}
	if errors.Is(failure, errEmbedderChanged) {
		return failure
	}
	parallel.Chunks(len(open), 16, func(lo, hi int) {
		for _, q := range open[lo:hi] {
			if failure != nil {
				q.fail("the embedder failed", failure)
			} else {
				r.finish(q)
			}
		}
	})
	r.askLLM(ctx, open)
	return ctx.Err()
}

// start reads the text, and settles the request if it is invalid or a rule is sure.
func (r *Router) start(q *request, text string) {
	if len(text) > limits.TextBytes {
		*q.Decision = Oversized(text)
		return
	}
	q.Text = text
	if text = model.Clean(text); text == "" {
		q.Status, q.Reason = Invalid, "the text is blank"
		return
	}
	q.cuts = r.cuts(text)
	if best := model.RuleVerdict(r.model.Rules, r.rules.Match(text)); best >= 0 {
		rule := r.model.Rules[best]
		q.candidates = append(q.candidates, candidate{
			Step: r.step(RuleRung, []string{rule.Intent}, rule.Confidence, 0), basis: rule.String() + " matched; its confidence", inScope: 1,
		})
		if q.cuts == nil && r.acceptEarly(q) {
			return
		}
	}
	q.whole, q.foreign = r.read(text), r.model.ForeignScript(text)
	q.Truncated = q.whole.truncated
}

// tryStatic settles a request that may not be compound, if a rung so far is sure.
func (r *Router) tryStatic(q *request) {
	if r.model.Static.Answers() {
		q.candidates = append(q.candidates, r.judge(StaticRung, r.model.Static, q.whole.static, q))
	}
	if q.foreign == "" {
		r.split(q.whole, q.cuts, model.MaxDepth)
	}
	if q.whole.parts == nil {
		r.acceptEarly(q)
	}
}

func (r *Router) acceptEarly(q *request) bool { return !r.trace && r.accept(q) }

// finish settles a request on all its local candidates.
func (r *Router) finish(q *request) {
	if r.model.Embedding != nil {
		q.candidates = append(q.candidates, r.judge(EmbeddingRung, r.model.Embedding, q.whole.scores, q))
		q.Truncated = q.whole.truncated
	}
	r.weighParts(q)
	if r.trace {
		q.Trace = &Trace{Rungs: []Step{}, Nearest: r.nearest(q, nearestExamples)}
		for _, c := range q.candidates {
			q.Trace.Rungs = append(q.Trace.Rungs, c.Step)
		}
		q.Trace.Question = r.question(q)
	}
	if !r.accept(q) {
		r.abstain(q)
	}
}

func (r *Router) step(rung string, intents []string, confidence, floor float64) Step {
	return Step{Rung: rung, Intents: intents, Confidence: rounded(confidence), Threshold: max(r.threshold, floor), Floor: floor}
}

func rounded(chance float64) float64 { return math.Round(chance*1e6) / 1e6 }

// judge turns a head's scores into a candidate.
func (r *Router) judge(name string, rung *model.Rung, scores classifier.Scores, q *request) candidate {
	verdict, noise := rung.Judge(q.whole.ngrams, scores)
	c := candidate{basis: "confidence", rung: rung, scores: scores}
	switch {
	case q.foreign == model.Digits, q.foreign == model.Symbols, q.foreign == model.Punctuation:
		c.refusal = "the text has no letters, and no training text is made of " + q.foreign
	case q.foreign != "":
		c.refusal = "no training text is in the " + q.foreign + " script"
	case noise:
		c.refusal = "the text is unlike any training text in both spelling and meaning"
	}
	if q.foreign != "" {
		verdict.Confidence, verdict.InScope = 0, 0
	}
	c.Step, c.inScope = r.step(name, classifier.Pick(r.names, verdict.Intents), verdict.Confidence, rung.Floor), verdict.InScope
	return c
}

// accept routes the request by its first candidate that is sure enough.
func (r *Router) accept(q *request) bool {
	at := slices.IndexFunc(q.candidates, func(c candidate) bool { return c.passes(r.threshold) })
	if at < 0 {
		return false
	}
	c := q.candidates[at]
	r.report(q, c)
	q.Status, q.Intent, q.Intents = Routed, c.Intents[0], c.Intents
	q.Reason = c.reason("is above")
	return true
}

func (r *Router) abstain(q *request) {
	q.Status = Unsure
	if len(q.candidates) == 0 {
		q.Reason = "no rule matched, or the rules that did disagree"
		return
	}
	c := q.candidates[len(q.candidates)-1]
	r.report(q, c)
	if q.several {
		q.Guess = r.names[r.single(q.whole).Intents[0]]
	}
	q.Reason = c.reason("is below")
	if c.inScope < 0.5 {
		q.Status = OutOfScope
	}
	if c.refusal != "" {
		q.Reason = c.refusal
	}
}

func (c candidate) reason(relation string) string {
	digits := 2
	for digits < 6 && math.Abs(c.Confidence-c.Threshold) < math.Pow10(-digits) {
		digits++
	}
	return fmt.Sprintf("%s %.*f %s this rung's threshold %.*f", c.basis, digits, c.Confidence, relation, digits, c.Threshold)
}

// report copies a candidate into the decision.
func (r *Router) report(q *request, c candidate) {
	const alternatives = 3
	q.Guess, q.Confidence, q.Rung = c.Intents[0], c.Confidence, c.Rung
	if c.rung == nil || q.several {
		return
	}
	intents, chances := c.rung.Calibration.Alternatives(c.scores, c.rung.Calibration.Judge(c.scores), alternatives)
	for i, intent := range intents {
		q.Alternatives = append(q.Alternatives, Alternative{r.names[intent], min(rounded(chances[i]), c.Confidence)})
	}
}

func (q *request) fail(reason string, err error) {
	q.Status, q.Reason, q.Error = Failed, reason, err.Error()
}

// Oversized returns the decision on a text past the size limit, given its
// start. It lets a reader answer for a text that it did not keep.
func Oversized(start string) Decision {
	return Decision{
		Text:   strings.Clone(strings.ToValidUTF8(start[:min(len(start), 200)], "")),
		Status: Invalid, Truncated: true, Reason: fmt.Sprintf("the text is longer than the limit of %d bytes", limits.TextBytes),
	}
}
