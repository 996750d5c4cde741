package benchmark

import (
	"cmp"
	"slices"

	"github.com/turnout-router/turnout/router/model"
	"github.com/turnout-router/turnout/rules"
)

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
		// With no winner, a rule is blocked by the first that names another intent.
		rival := slices.IndexFunc(matched, func(i int) bool { return list[i].Intent != list[matched[0]].Intent })
		for _, i := range matched {
			records[i].Matched++
			right[i] += int(indicator(slices.Contains(row.Intents, list[i].Intent)))
			by := winner
			if by < 0 && rival >= 0 {
				if by = matched[0]; list[by].Intent == list[i].Intent {
					by = matched[rival]
				}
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
