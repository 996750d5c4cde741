package benchmark

import (
	"slices"

	"github.com/turnout-router/turnout/llm"
	"github.com/turnout-router/turnout/router"
)

// An Outcome is a router's decision on one row.
type Outcome struct {
	// Row is a position in Result.Rows.
	Row        int           `json:"row"`
	Status     router.Status `json:"status"`
	Intents    []string      `json:"intents,omitempty"`
	Guess      string        `json:"guess,omitempty"`
	Confidence float64       `json:"confidence,omitempty"`
	Rung       string        `json:"rung,omitempty"`
	Usage      llm.Usage     `json:"usage,omitzero"`
	Error      string        `json:"error,omitempty"`

	// steps holds each local rung's candidate.
	steps []router.Step
}

func outcomeOf(row int, d router.Decision) Outcome {
	o := Outcome{Row: row, Status: d.Status, Intents: d.Intents, Guess: d.Guess, Confidence: d.Confidence, Rung: d.Rung, Error: d.Error}
	if d.Usage != nil {
		o.Usage = *d.Usage
	}
	if d.Trace != nil {
		o.steps = d.Trace.Rungs
	}
	return o
}

func (o Outcome) answered() bool { return o.Status == router.Routed }

// Right reports whether the router did what the label asks: it gave exactly
// the row's intents, or abstained on a row out of scope. A failure is never right.
func (o Outcome) Right(row Row) bool {
	return o.Status != router.Failed && sameSet(o.Intents, row.Intents)
}

// candidate returns the intents that the confidence is about.
func (o Outcome) candidate() []string {
	if o.answered() || len(o.steps) == 0 {
		return o.Intents
	}
	return o.steps[len(o.steps)-1].Intents
}

// A trial is an outcome beside its row.
type trial struct {
	Outcome
	want Row
}

func trialsOf(rows []Row, outcomes []Outcome) []trial {
	return each(outcomes, func(o Outcome) trial { return trial{o, rows[o.Row]} })
}

func (t trial) inScope() bool     { return len(t.want.Intents) > 0 }
func (t trial) right() bool       { return t.Right(t.want) }
func (t trial) rightAnswer() bool { return t.answered() && t.right() }
func (t trial) rightGuess() bool  { return slices.Contains(t.want.Intents, t.Guess) }
