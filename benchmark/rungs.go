package benchmark

import (
	"slices"

	"github.com/turnout-router/turnout/router"
)

// Whether a rung earns its place.
const (
	Earns    = "yes"
	Harms    = "no"
	Unproven = "unproven"
	// Idle is a rung that took no test row, and LeftOut one that training dropped.
	Idle    = "idle"
	LeftOut = "left_out"
)

// A Rung is one rung's part in the lead model, or in a ladder.
type Rung struct {
	Rung string `json:"rung"`
	LLM  string `json:"llm,omitempty"`
	// Rows counts what a local rung answers, or what reaches an LLM.
	Rows      int     `json:"rows"`
	Share     *Figure `json:"share"`
	Precision *Figure `json:"precision"`
	// Gain is the share of those rows that it gets right, less that of the highest local rung.
	Gain  *Difference `json:"gain"`
	Earns string      `json:"earns"`
}

// classifierRight reports whether the highest local rung is right when it must
// choose between its candidate and "out of scope".
func (t trial) classifierRight() bool {
	if t.Status == router.OutOfScope || len(t.steps) == 0 {
		return !t.inScope()
	}
	return sameSet(t.steps[len(t.steps)-1].Intents, t.want.Intents)
}

func (b *run) rung(name string, all, taken []trial) Rung {
	own := each(taken, func(t trial) bool { return b.lead.trials[t.Row].classifierRight() })
	return Rung{
		Rung: name, Rows: len(taken), Share: proportion(len(taken), len(all)),
		Precision: shareOf(filter(taken, trial.answered), trial.right), Gain: mcnemar(each(taken, trial.right), own),
	}
}

// rungs judges each rung. A cheap one earns its place by doing no harm, and an LLM only by beating the classifier.
func (b *run) rungs() (rungs []Rung) {
	m := b.lead.Router.Model()
	kept := []bool{len(m.Rules) > 0, m.Static.Answers(), m.Embedding.Answers()}
	for i, name := range []string{router.RuleRung, router.StaticRung, router.EmbeddingRung} {
		r := b.rung(name, b.lead.trials, filter(b.lead.trials, func(t trial) bool { return t.answered() && t.Rung == name }))
		if !slices.Contains(kept[i+1:], true) {
			r.Gain = nil
		}
		switch r.Earns = Earns; {
		case !kept[i]:
			r.Earns = LeftOut
		case r.Rows == 0:
			r.Earns = Idle
		case r.Gain.Sign() < 0:
			r.Earns = Harms
		}
		rungs = append(rungs, r)
	}
	for _, ladder := range b.result.Routers {
		if ladder.Kind != Ladder || ladder.Quality == nil {
			continue
		}
		all := trialsOf(b.result.Rows, ladder.Decisions)
		r := b.rung(router.LLMRung, all, filter(all, func(t trial) bool { return t.Usage.Calls > 0 }))
		if r.LLM, r.Earns = ladder.LLM, [...]string{Harms, Unproven, Earns}[r.Gain.Sign()+1]; r.Rows == 0 {
			r.Earns = Idle
		}
		rungs = append(rungs, r)
	}
	return rungs
}
