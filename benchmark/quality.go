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

// A Comparison is one router's quality less another's, on the rows that both decided.
type Comparison struct {
	Router    string      `json:"router"`
	Against   string      `json:"against"`
	Rows      int         `json:"rows"`
	Accuracy  *Difference `json:"accuracy"`
	MacroF1   *Difference `json:"macro_f1"`
	Precision *Difference `json:"precision"`
	Coverage  *Difference `json:"coverage"`
}

// onRowsOf returns the outcomes of the rows that others has too, in the order of others.
func onRowsOf(outcomes, others []Outcome) (shared []Outcome) {
	place := make(map[int]int, len(outcomes))
	for i, o := range outcomes {
		place[o.Row] = i
	}
	for _, other := range others {
		if i, ok := place[other.Row]; ok {
			shared = append(shared, outcomes[i])
		}
	}
	return shared
}

func compare(rows []Row, m, against *Measurement) Comparison {
	shared := onRowsOf(m.Decisions, against.Decisions)
	a, b := trialsOf(rows, shared), trialsOf(rows, onRowsOf(against.Decisions, shared))
	return Comparison{
		Router: m.Name, Against: against.Name, Rows: len(a),
		Accuracy:  accuracyGain(a, b),
		MacroF1:   macroF1(a).minus(macroF1(b)).difference(),
		Precision: precision(a).minus(precision(b)).difference(),
		Coverage:  mcnemar(each(a, trial.answered), each(b, trial.answered)),
	}
}

func accuracyGain(a, b []trial) *Difference {
	return mcnemar(each(filter(a, trial.inScope), trial.rightGuess), each(filter(b, trial.inScope), trial.rightGuess))
}
