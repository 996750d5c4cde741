package benchmark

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
