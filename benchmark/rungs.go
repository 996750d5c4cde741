package benchmark

import (
	"cmp"
	"slices"

	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/router/model"
	"github.com/turnout-router/turnout/rules"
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

// A RuleRecord is how one rule did on the test rows.
type RuleRecord struct {
	rules.Rule
	Matched   int     `json:"matched"`
	Precision *Figure `json:"precision"`
	// Shadowed counts its rows that another rule decided, or blocked by naming another intent.
	Shadowed int `json:"shadowed"`
	// ShadowedBy is the rule that did so most often.
	ShadowedBy *rules.Rule `json:"shadowed_by,omitempty"`
}

// rules judges the rules of the rule router, or else the lead's. The most errors come first.
func (b *run) rules() []RuleRecord {
	list := b.lead.Router.Model().Rules
	for _, e := range b.Entries {
		if e.Kind == Rules {
			list = e.Router.Model().Rules
		}
	}
	return ruleRecords(list, b.result.Rows)
}

func ruleRecords(list []model.Rule, rows []Row) []RuleRecord {
	set, _ := model.CompileRules(list) // A router has compiled them.
	records := each(list, func(rule model.Rule) RuleRecord { return RuleRecord{Rule: rule.Rule} })
	right, most, shadows := make([]int, len(list)), make([]int, len(list)), map[[2]int]int{}
	for _, row := range rows {
		matched := set.Match(model.Clean(row.Text))
		winner := model.RuleVerdict(list, matched)
		for _, i := range matched {
			records[i].Matched++
			right[i] += int(indicator(slices.Contains(row.Intents, list[i].Intent)))
			by := winner
			if rival := slices.IndexFunc(matched, func(j int) bool { return list[j].Intent != list[i].Intent }); by < 0 && rival >= 0 {
				by = matched[rival]
			}
			if pair := [2]int{i, by}; by >= 0 && by != i {
				records[i].Shadowed++
				if shadows[pair]++; shadows[pair] > most[i] {
					most[i], records[i].ShadowedBy = shadows[pair], &list[by].Rule
				}
			}
		}
	}
	errors := map[rules.Rule]int{}
	for i := range records {
		records[i].Precision, errors[records[i].Rule] = proportion(right[i], records[i].Matched), records[i].Matched-right[i]
	}
	slices.SortStableFunc(records, func(a, b RuleRecord) int {
		return cmp.Or(errors[b.Rule]-errors[a.Rule], b.Shadowed-a.Shadowed, b.Matched-a.Matched)
	})
	return records
}
