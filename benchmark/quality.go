package benchmark

import (
	"maps"
	"slices"

	"github.com/turnout-router/turnout/router"
)

// Quality says how well a router decided some rows.
type Quality struct {
	Rows     int `json:"rows"`
	Answered int `json:"answered"`
	Failed   int `json:"failed"`
	// Accuracy is that of the guess, on rows in scope.
	Accuracy *Figure `json:"accuracy"`
	// MacroF1 is of the decisions, over the intents that the rows have.
	MacroF1 *Figure `json:"macro_f1"`
	MicroF1 *Figure `json:"micro_f1"`
	// Precision is right answers over answers, and Coverage answers over rows.
	Precision *Figure `json:"precision"`
	Coverage  *Figure `json:"coverage"`
	// Refused is the share of out-of-scope rows on which the router abstained.
	Refused *Figure `json:"oos_refused"`
	// AUROC and ECE judge the confidence, which only local routers have.
	AUROC *Figure `json:"oos_auroc,omitempty"`
	ECE   *Figure `json:"ece,omitempty"`
}

func shareOf(trials []trial, match func(trial) bool) *Figure {
	return proportion(count(trials, match), len(trials))
}

func accuracyOf(trials []trial) *Figure {
	return shareOf(filter(trials, trial.inScope), trial.rightGuess)
}

func qualityOf(trials []trial) *Quality {
	if len(trials) == 0 {
		return nil
	}
	answered := count(trials, trial.answered)
	return &Quality{
		Rows: len(trials), Answered: answered, Failed: count(trials, func(t trial) bool { return t.Status == router.Failed }),
		Accuracy: accuracyOf(trials), MacroF1: macroF1(trials).share(), MicroF1: microF1(trials).share(),
		Precision: proportion(count(trials, trial.rightAnswer), answered), Coverage: proportion(answered, len(trials)),
		Refused: shareOf(filter(trials, func(t trial) bool { return !t.inScope() }), trial.right),
	}
}

func precision(trials []trial) *statistic {
	return ratio(trials, func(t trial) (float64, float64) { return indicator(t.rightAnswer()), indicator(t.answered()) })
}

func coverage(trials []trial) *statistic {
	return ratio(trials, func(t trial) (float64, float64) { return indicator(t.answered()), 1 })
}

// A tally counts one intent's labels, answers, and the rows that have both.
type tally struct{ wanted, given, hits int }

func (c tally) plus(sign int, other tally) tally {
	return tally{c.wanted + sign*other.wanted, c.given + sign*other.given, c.hits + sign*other.hits}
}

func (c tally) f1() float64 { return quotient(2*float64(c.hits), float64(c.wanted+c.given)) }

// tallies yields what the trial adds to each intent that it involves.
func (t trial) tallies(yield func(string, tally) bool) {
	for _, name := range t.want.Intents {
		hit := int(indicator(slices.Contains(t.Intents, name)))
		if !yield(name, tally{1, hit, hit}) {
			return
		}
	}
	for _, name := range t.Intents {
		if !slices.Contains(t.want.Intents, name) && !yield(name, tally{given: 1}) {
			return
		}
	}
}

func talliesOf(trials []trial) map[string]tally {
	all := map[string]tally{}
	for _, t := range trials {
		for name, part := range t.tallies {
			all[name] = all[name].plus(1, part)
		}
	}
	return all
}

func macroF1(trials []trial) *statistic {
	all := talliesOf(trials)
	var sum, intents float64
	for _, name := range slices.Sorted(maps.Keys(all)) {
		sum, intents = sum+all[name].f1(), intents+indicator(all[name].wanted > 0)
	}
	if intents == 0 {
		return nil
	}
	return &statistic{sum / intents, each(trials, func(t trial) float64 {
		sum, intents := sum, intents
		for name, part := range t.tallies {
			rest := all[name].plus(-1, part)
			sum += rest.f1() - all[name].f1()
			intents -= indicator(part.wanted > 0 && rest.wanted == 0)
		}
		return quotient(sum, intents)
	})}
}

func microF1(trials []trial) *statistic {
	return ratio(trials, func(t trial) (float64, float64) {
		var all tally
		for _, part := range t.tallies {
			all = all.plus(1, part)
		}
		return 2 * float64(all.hits), float64(all.wanted + all.given)
	})
}
