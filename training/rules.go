package training

import (
	"fmt"
	"slices"
	"strings"

	"github.com/turnout-router/turnout/classifier"
	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/router/model"
	"github.com/turnout-router/turnout/rules"
)

// A rule's confidence is its held-out precision, with priorRows imagined rows
// added: at writtenPrior for a rule that a person wrote, and at the precision
// of all derived rules for a derived one.
const (
	priorRows    = 2
	writtenPrior = 0.98
)

// derivesRules reports whether rules come from the rows. Derived rules are less
// precise than the static rung and hardly faster, so they must be asked for.
func (t *trainer) derivesRules() bool {
	return slices.Contains(t.Rungs, router.RuleRung) && len(datasets.Rules(t.Intents)) == 0
}

// rulesFor returns the rules of a router trained on the given rows.
func (t *trainer) rulesFor(rows []int) []rules.Rule {
	if !t.derivesRules() {
		return datasets.Rules(t.Intents)
	}
	hints, _ := slices.BinarySearch(rows, len(t.examples))
	examples := classifier.Pick(t.examples, rows[:hints])
	intents := make([][]string, len(examples))
	for i, e := range examples {
		intents[i] = e.Intents
	}
	return rules.Derive(datasets.Texts(examples), intents)
}

// matchRules returns the rules that match each trial. A stranger's own intent has none.
func (t *trainer) matchRules() ([][]rules.Rule, error) {
	folds := t.folds[1:]
	if !t.derivesRules() {
		folds = []fold{{known: span(len(t.examples)), strangers: span(len(t.examples))}}
	}
	matched := map[bool][][]rules.Rule{false: make([][]rules.Rule, len(t.examples)), true: make([][]rules.Rule, len(t.examples))}
	for _, f := range folds {
		list := t.rulesFor(f.train)
		set, err := rules.Compile(list)
		if err != nil {
			return nil, err
		}
		for _, row := range f.known {
			matched[false][row] = classifier.Pick(list, set.Match(t.texts[row]))
		}
		for _, row := range f.strangers {
			matched[true][row] = slices.DeleteFunc(classifier.Pick(list, set.Match(t.texts[row])), func(rule rules.Rule) bool {
				return slices.Contains(t.examples[row].Intents, rule.Intent)
			})
		}
	}
	byTrial := make([][]rules.Rule, len(t.trials))
	for i, tr := range t.trials {
		byTrial[i] = matched[tr.stranger][tr.row]
	}
	return byTrial, nil
}

// A record is how a rule did on the trials that it alone decided.
type record struct {
	matched, right float64
	// lead counts the rows that it got right less those that the classifier got right.
	lead float64
}

func (r record) plus(sign float64, other record) record {
	return record{r.matched + sign*other.matched, r.right + sign*other.right, r.lead + sign*other.lead}
}

// fitRules gives each rule its confidence, drops those that do worse than the
// classifier above them, and sets each trial's rule candidate.
func (t *trainer) fitRules(above *judged) (kept []model.Rule, note string, err error) {
	all := t.rulesFor(t.folds[0].train)
	if len(all) == 0 {
		return nil, "no keywords or patterns were given with --intents", nil
	}
	matches, err := t.matchRules()
	if err != nil {
		return nil, "", err
	}
	own, records, pooled := make([]record, len(t.trials)), map[rules.Rule]record{}, record{}
	for i, tr := range t.trials {
		if len(matches[i]) == 0 || slices.ContainsFunc(matches[i], func(r rules.Rule) bool { return r.Intent != matches[i][0].Intent }) {
			continue
		}
		own[i].matched = tr.weight
		if sameSet([]string{matches[i][0].Intent}, tr.want) {
			own[i].right, own[i].lead = tr.weight, 1
		}
		if above != nil && above.readings[i].Right {
			own[i].lead--
		}
		pooled = pooled.plus(1, own[i])
		for _, rule := range matches[i] {
			records[rule] = records[rule].plus(1, own[i])
		}
	}
	// rate returns the rules that earn their place on their record, less one trial's part in it.
	rate := func(list []rules.Rule, less record) (earning []model.Rule) {
		for _, rule := range list {
			r, prior := records[rule].plus(-1, less), writtenPrior
			if rule.Derived {
				prior = (pooled.right + 1) / (pooled.matched + 2)
			}
			if r.lead >= 0 {
				earning = append(earning, model.Rule{Rule: rule, Confidence: (r.right + priorRows*prior) / (r.matched + priorRows)})
			}
		}
		return earning
	}
	for i := range t.trials {
		earning := rate(matches[i], own[i])
		if best := model.RuleVerdict(earning, span(len(earning))); best >= 0 {
			t.trials[i].rule = &router.Step{Rung: router.RuleRung, Intents: []string{earning[best].Intent}, Confidence: earning[best].Confidence}
		}
	}
	return rate(all, record{}), droppedNote(all, records), nil
}

func droppedNote(all []rules.Rule, records map[rules.Rule]record) string {
	var dropped []string
	for _, rule := range all {
		if records[rule].lead < 0 {
			dropped = append(dropped, fmt.Sprintf("%s of %s", rule, rule.Intent))
		}
	}
	if len(dropped) == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %d rules left out as less precise than the classifier on their rows, such as %s",
		len(dropped), len(all), strings.Join(dropped[:min(len(dropped), 3)], ", "))
}
