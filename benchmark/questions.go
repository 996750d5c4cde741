package benchmark

import (
	"context"
	"slices"

	"github.com/turnout-router/turnout/llm"
	"github.com/turnout-router/turnout/llm/choose"
	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/router/model"
)

// questions holds what an LLM is asked about the rows.
type questions struct {
	// shortlist has the question of each sampled row, and estimates the usage of every row's.
	shortlist map[int]choose.Question
	estimates []llm.Usage
	// all is the plain question, less its text.
	all choose.Question
	// climb times the local rungs that make a shortlist.
	climb timing
}

func (b *run) prepareQuestions(ctx context.Context) (*questions, error) {
	q := &questions{shortlist: map[int]choose.Question{}, estimates: make([]llm.Usage, len(b.result.Rows))}
	m := b.lead.Router.Model()
	q.all.Several = b.result.Data.MultiLabel
	q.all.Options = each(m.Intents, func(i model.Intent) choose.Option { return choose.Option{Name: i.Name, Description: i.Description} })
	for _, row := range b.sample(b.result.Data.SampleRows) {
		q.shortlist[row] = choose.Question{}
	}
	err := b.decide(ctx, "Writing the prompts", b.lead.bulk, b.result.Rows, func(row int, d router.Decision) {
		if d.Trace == nil {
			return // An invalid text is never sent.
		}
		q.estimates[row] = choose.Estimate(d.Trace.Question)
		if _, sampled := q.shortlist[row]; sampled {
			q.shortlist[row] = d.Trace.Question
		}
	})
	if err != nil || !slices.Contains(b.Prompts, Shortlist) {
		return q, err
	}
	climber, err := b.lead.Router.With(router.WithThreshold(model.Never))
	if err == nil {
		q.climb, err = b.time(ctx, b.lead, climber)
	}
	return q, err
}

// question returns what a router of this kind asks about a row, if it asks.
func (b *run) question(q *questions, kind Kind, row int) (choose.Question, bool) {
	t := b.lead.trials[row]
	if t.Status == router.Invalid || kind == Ladder && t.answered() {
		return choose.Question{}, false
	}
	if kind == Shortlist || kind == Ladder {
		return q.shortlist[row], true
	}
	question := q.all
	question.Text, question.AsTools = model.Clean(t.want.Text), kind == Tools
	return question, true
}

// localPart returns the time that a router of this kind spends before it asks.
func (b *run) localPart(q *questions, kind Kind) timing {
	return map[Kind]timing{Shortlist: q.climb, Ladder: b.lead.timing}[kind]
}
