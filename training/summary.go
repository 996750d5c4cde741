package training

import (
	"slices"

	"github.com/turnout-router/turnout/classifier"
	"github.com/turnout-router/turnout/router"
)

// A Summary says what training read, chose and expects. It is the output of `train --json`.
type Summary struct {
	Rows       int    `json:"rows"`
	Intents    int    `json:"intents"`
	OOSRows    int    `json:"oos_rows"`
	MultiLabel bool   `json:"multi_label"`
	Embedder   string `json:"embedder,omitempty"`
	Head       string `json:"head,omitempty"`
	// MiddleLayer reports that the head also reads the encoder's middle layer.
	MiddleLayer bool `json:"middle_layer,omitempty"`
	// Strength is logistic regression's C, where that is the head.
	Strength float64 `json:"strength,omitempty"`
	// Compared is what the head was chosen from, each scored on the same held-out rows.
	Compared []Comparison `json:"compared,omitempty"`
	// Tuning is set when Settings.Tune is.
	Tuning *Tuning `json:"tuning,omitempty"`
	// TuneWork estimates the floating-point operations of tuning, for a set small enough to gain by it.
	TuneWork float64       `json:"-"`
	Rungs    []RungSummary `json:"rungs"`
	// Accuracy is that of the best guess on held-out in-scope rows. It is nil if no row could be held out.
	Accuracy *float64 `json:"accuracy"`
	// Unvalidated lists the intents with too few distinct rows to hold one out.
	Unvalidated []string `json:"unvalidated"`

	Goal      float64 `json:"goal"`
	OOSShare  float64 `json:"oos_share"`
	Threshold float64 `json:"threshold"`
	// Evidence is model.Assumed, Estimated or Certified, and says how far Precision and Coverage are proven.
	Evidence  string  `json:"evidence"`
	Precision float64 `json:"precision"`
	Coverage  float64 `json:"coverage"`
	// Reached is false when no threshold meets the goal on rows with labels. The model then has the most precise one that the data supports.
	Reached bool            `json:"reached"`
	Traffic *TrafficSummary `json:"traffic,omitempty"`
	Notes   []string        `json:"notes"`

	// HeldOut has an item for each example that Train was given.
	HeldOut []HeldOut `json:"-"`
}

// A Comparison is one head's accuracy on held-out training rows.
type Comparison struct {
	Head     string  `json:"head"`
	Accuracy float64 `json:"accuracy"`
	Rows     int     `json:"rows"`
}

// Tuning compares the frozen and the tuned encoder on rows that tuning never saw.
type Tuning struct {
	Kept           bool    `json:"kept"`
	Rows           int     `json:"rows"`
	FrozenAccuracy float64 `json:"frozen_accuracy"`
	TunedAccuracy  float64 `json:"tuned_accuracy"`
	// The areas under the out-of-scope ROC curve are 0 where there was no stranger to tell.
	FrozenAUROC float64 `json:"frozen_auroc"`
	TunedAUROC  float64 `json:"tuned_auroc"`
}

// A RungSummary gives a rung's part at the chosen threshold, on held-out training rows.
type RungSummary struct {
	Rung string `json:"rung"`
	Kept bool   `json:"kept"`
	// Share is of all requests, at the assumed out-of-scope share.
	Share     float64 `json:"share"`
	Precision float64 `json:"precision"`
	// Note says why a rung, or part of it, was left out.
	Note string `json:"note,omitempty"`
}

// A TrafficSummary says what was learnt from Settings.Traffic.
type TrafficSummary struct {
	Rows int `json:"rows"`
	// Labelled counts the rows whose labels were used.
	Labelled int `json:"labelled"`
	// Overlap counts the labelled rows that were set aside because training used them.
	Overlap int `json:"overlap"`
	// Confidence is set when the goal is certified.
	Confidence float64 `json:"confidence,omitempty"`
	// RowsNeeded is about how many labelled rows in all would certify the goal, where these were too few.
	RowsNeeded int `json:"rows_needed,omitempty"`
}

// HeldOut is the highest rung's reading of a training row by a head that never
// saw it or its near-duplicates. Guess is nil for a row that was not held out.
type HeldOut struct {
	Guess      []string
	Confidence float64
	// Scores has the head's score for each of the model's intents.
	Scores []float32
}

func (t *trainer) summarise(simulated workload, highest *judged, rungNotes map[string]string) {
	s, m := &t.summary, t.model
	s.Rows, s.Intents, s.MultiLabel, s.Goal, s.OOSShare = len(t.examples), len(t.names), t.multiLabel, t.Precision, t.OOSShare
	s.Embedder, s.Unvalidated, s.Notes = m.Embedder.String(), []string{}, append([]string{}, s.Notes...)
	if m.Embedding != nil {
		s.Head, s.MiddleLayer = m.Embedding.Kind, m.Encoder != nil && m.Encoder.Parameters().Middle
	}
	for _, e := range t.examples {
		s.OOSRows += 1 - min(len(e.Intents), 1)
	}
	for intent, name := range t.names {
		if !t.validated[intent] {
			s.Unvalidated = append(s.Unvalidated, name)
		}
	}
	kept := map[string]bool{router.RuleRung: len(m.Rules) > 0, router.StaticRung: m.Static.Answers(), router.EmbeddingRung: m.Embedding.Answers()}
	for _, rung := range []string{router.RuleRung, router.StaticRung, router.EmbeddingRung} {
		if t.wants(rung) {
			p := simulated.point(s.Threshold, rung)
			s.Rungs = append(s.Rungs, RungSummary{rung, kept[rung], p.Answered / max(simulated.total(), 1), p.Precision(), rungNotes[rung]})
		}
	}
	s.HeldOut = make([]HeldOut, len(t.examples))
	if t.oneShot() { // A score against a name alone sets a threshold, but is no measure of the router.
		return
	}
	if t.scoreGuesses(simulated.traces); highest == nil {
		return
	}
	for row, scores := range highest.known {
		if scores.Values != nil {
			v := highest.Calibration.Judge(scores)
			s.HeldOut[row] = HeldOut{classifier.Pick(t.names, v.Intents), v.Confidence, scores.Values}
		}
	}
}

// scoreGuesses sets the held-out accuracy, and each intent's F1.
func (t *trainer) scoreGuesses(traces []*router.Trace) {
	hits, guessed, wanted := make([]float64, len(t.names)), make([]float64, len(t.names)), make([]float64, len(t.names))
	var outcomes []bool
	for i, tr := range t.trials {
		if !tr.inScope() {
			continue
		}
		step, ok := traces[i].At(t.summary.Threshold)
		if steps := traces[i].Rungs; !ok && len(steps) > 0 {
			step = steps[len(steps)-1]
		}
		outcomes = append(outcomes, sameSet(step.Intents, tr.want))
		for _, name := range step.Intents {
			guessed[t.number(name)]++
			hits[t.number(name)] += indicator(slices.Contains(tr.want, name))
		}
		for _, intent := range t.labels[tr.row] {
			wanted[intent]++
		}
	}
	if len(outcomes) > 0 {
		t.summary.Accuracy = new(shareTrue(outcomes))
	}
	for intent := range t.names {
		if wanted[intent] > 0 {
			t.model.Intents[intent].F1 = new(2 * hits[intent] / (guessed[intent] + wanted[intent]))
		}
	}
}
