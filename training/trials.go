package training

import (
	"github.com/turnout-router/turnout/classifier"
	"github.com/turnout-router/turnout/router"
)

// A trial is one held-out reading of an example, by every rung. Together the
// weighted trials stand for live traffic with the assumed out-of-scope share.
type trial struct {
	row      int
	stranger bool
	// want is empty for a trial out of scope.
	want   []string
	weight float64
	// rule is the rule rung's candidate, if it has one.
	rule *router.Step
}

func (tr trial) inScope() bool { return len(tr.want) > 0 }

// makeTrials keeps the readings that all rungs have.
func (t *trainer) makeTrials(rungs ...*fitted) []trial {
	var trials []trial
	var inScope, labelled, simulated float64
	add := func(tr trial, count *float64) {
		for _, f := range rungs {
			if f != nil && f.scores(tr).Values == nil {
				return
			}
		}
		trials = append(trials, tr)
		*count++
	}
	known, strangers := span(len(t.examples)), span(len(t.examples))
	if t.derivesRules() || !t.NeedsEmbedder() {
		known, strangers = nil, nil
		for _, f := range t.folds {
			known, strangers = append(known, f.known...), append(strangers, f.strangers...)
		}
	}
	for _, row := range known {
		if want := t.examples[row].Intents; len(want) > 0 {
			add(trial{row: row, want: want}, &inScope)
		} else {
			add(trial{row: row}, &labelled)
		}
	}
	for _, row := range strangers {
		add(trial{row: row, stranger: true}, &simulated)
	}

	// Real out-of-scope rows take over from the simulated ones as they grow in number: at 100 they weigh as much.
	labelledPart := labelled / (labelled + min(simulated, 100) + 1e-9)
	outside := max(inScope, 1) * t.OOSShare / (1 - t.OOSShare)
	for i, tr := range trials {
		switch {
		case tr.inScope():
			trials[i].weight = 1
		case tr.stranger:
			trials[i].weight = outside * (1 - labelledPart) / simulated
		default:
			trials[i].weight = outside * labelledPart / labelled
		}
	}
	return trials
}

func (h heldOut) scores(tr trial) classifier.Scores {
	if tr.stranger {
		return h.stranger[tr.row]
	}
	return h.known[tr.row]
}

// A reading is a rung's answer to one trial.
type reading struct {
	classifier.Trial
	answer []string
}

// A judged rung has a reading for each trial.
type judged struct {
	*fitted
	name     string
	readings []reading
	// last marks the highest local rung.
	last bool
}

func (t *trainer) judge(name string, f *fitted) *judged {
	if f == nil {
		return nil
	}
	f.Calibration.Cut = t.cut(f.heldOut)
	j := &judged{fitted: f, name: name, last: name == router.EmbeddingRung || t.model.Embedding == nil, readings: make([]reading, len(t.trials))}
	for i, tr := range t.trials {
		intents, evidence := classifier.Read(f.scores(tr), f.Calibration.Cut)
		answer := classifier.Pick(t.names, intents)
		j.readings[i] = reading{classifier.Trial{Evidence: evidence, InScope: tr.inScope(), Right: sameSet(answer, tr.want), Weight: tr.weight}, answer}
	}
	return j
}

// calibrate fits the rung's confidence to the trials that reach it.
func (j *judged) calibrate(reaches func(trial int) bool) {
	var reaching []classifier.Trial
	for i, r := range j.readings {
		if reaches(i) {
			reaching = append(reaching, r.Trial)
		}
	}
	j.Calibration = classifier.Calibrate(reaching, j.Calibration.Cut, j.last)
}

func (j *judged) confidence(trial int) float64 {
	return j.Calibration.Confidence(j.readings[trial].Evidence)
}

// traces returns what the router would see of each trial.
func (t *trainer) traces(rungs ...*judged) []*router.Trace {
	traces := make([]*router.Trace, len(t.trials))
	for i, tr := range t.trials {
		traces[i] = &router.Trace{}
		if tr.rule != nil {
			traces[i].Rungs = append(traces[i].Rungs, *tr.rule)
		}
		for _, j := range rungs {
			if j != nil && j.Answers() {
				traces[i].Rungs = append(traces[i].Rungs, router.Step{Rung: j.name, Intents: j.readings[i].answer, Confidence: j.confidence(i), Floor: j.Floor})
			}
		}
	}
	return traces
}

// detection returns how well a confidence tells the trials in scope from the others, or NaN with no others.
func (t *trainer) detection(confidence func(trial int) float64, withStrangers bool) float64 {
	var scores, weights []float64
	var inScope []bool
	for i, tr := range t.trials {
		if tr.weight > 0 && (withStrangers || !tr.stranger) {
			scores, inScope, weights = append(scores, confidence(i)), append(inScope, tr.inScope()), append(weights, tr.weight)
		}
	}
	return classifier.AUROC(scores, inScope, weights)
}
