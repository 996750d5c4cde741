package router

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/turnout-router/turnout/classifier"
	"github.com/turnout-router/turnout/llm/choose"
)

const (
	shortlistSize   = 5
	nearestExamples = 10
	// maxAsked requests of one call wait on the LLM at once. Package llm/guard sets a limit across calls.
	maxAsked = 16
)

// askLLM sends the LLM the requests that no local rung took.
func (r *Router) askLLM(ctx context.Context, requests []*request) {
	if r.chat == nil {
		return
	}
	var asking errgroup.Group
	asking.SetLimit(maxAsked)
	for _, q := range requests {
		if q.Status == Unsure || q.Status == OutOfScope {
			asking.Go(func() error { r.ask(ctx, q); return nil })
		}
	}
	_ = asking.Wait()
}

func (r *Router) ask(ctx context.Context, q *request) {
	question := r.question(q)
	question.Explain = r.trace
	answer, err := choose.Ask(ctx, r.chat, question)
	q.Usage = &answer.Usage
	if r.trace {
		q.Trace.SelfReport = answer.SelfReport
	}
	switch {
	case err != nil:
		q.fail(q.Reason+", and the LLM failed", err)
	case len(answer.Intents) == 0:
		q.Status, q.Reason = OutOfScope, q.Reason+", and the LLM answered that no intent fits"
	default:
		if q.Guess != "" {
			q.Alternatives = slices.Insert(q.Alternatives, 0, Alternative{q.Guess, q.Confidence})
		}
		q.Alternatives = slices.DeleteFunc(q.Alternatives, func(a Alternative) bool { return slices.Contains(answer.Intents, a.Intent) })
		q.Status, q.Intent, q.Intents = Routed, answer.Intents[0], answer.Intents
		q.Guess, q.Confidence, q.Rung, q.Reason = q.Intent, 0, LLMRung, q.Reason+", so the LLM chose"
	}
}

// shortlist returns the local rungs' candidates and the best-scoring intents,
// or every intent where the model has only rules.
func (r *Router) shortlist(q *request) []string {
	if r.model.Vocabulary == nil {
		return r.names
	}
	last := q.candidates[len(q.candidates)-1]
	best := classifier.Largest(last.scores.Values, shortlistSize+len(last.Intents)-1)
	return distinct(slices.Concat(last.Intents, classifier.Pick(r.names, best), q.candidates[0].Intents))
}

func (r *Router) question(q *request) choose.Question {
	question := choose.Question{Text: q.whole.text, Several: q.several || r.model.MultiLabel()}
	offered := r.shortlist(q)
	for _, name := range offered {
		at, _ := slices.BinarySearch(r.names, name)
		question.Options = append(question.Options, choose.Option{Name: name, Description: r.model.Intents[at].Description})
	}
	// Only examples whose answer is on offer help. The nearest goes last, next to the request.
	nearest := slices.DeleteFunc(r.nearest(q, 4*nearestExamples), func(e Example) bool {
		return slices.ContainsFunc(e.Intents, func(name string) bool { return !slices.Contains(offered, name) })
	})
	for _, e := range slices.Backward(nearest[:min(len(nearest), nearestExamples)]) {
		question.Examples = append(question.Examples, choose.Example{Text: e.Text, Intents: e.Intents})
	}
	return question
}

func (r *Router) nearest(q *request, n int) []Example {
	examples := []Example{}
	if len(r.model.Examples) == 0 {
		return examples
	}
	landmarks, cosines := r.model.Embedding.Head.Nearest(classifier.Input{Vector: q.whole.vector}, n)
	for i, landmark := range landmarks {
		e := r.model.Examples[landmark]
		examples = append(examples, Example{e.Text, classifier.Pick(r.names, e.Intents), rounded(min(float64(cosines[i]), 1))})
	}
	return examples
}
