// Package audit finds what is wrong in labelled data: likely wrong labels, texts
// under two intents, duplicates, intents that overlap or are too thin, and
// training rows that leak into a test file.
package audit

import (
	"context"

	"github.com/turnout-router/turnout/classifier"
	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/training"
)

// A Report is the output of `audit --json`. Each list has its worst item first.
type Report struct {
	Version  int    `json:"version"`
	Rows     int    `json:"rows"`
	Intents  int    `json:"intents"`
	Embedder string `json:"embedder"`
	// Scored counts the rows whose labels were checked: those whose intent keeps an example without them.
	Scored int `json:"scored"`
	// Agreement is the share of those whose best held-out guess is among their labels, out-of-scope rows aside.
	// Where it is low, wrong labels can hide among the hard rows.
	Agreement float64 `json:"agreement"`
	// Suspects holds the likely wrong labels, and then the next most doubtful up to a tenth of the rows.
	Suspects []Suspect `json:"suspects"`
	// Conflicts are texts with more than one label, and Duplicates texts repeated with one.
	Conflicts  []Repeat  `json:"conflicts"`
	Duplicates []Repeat  `json:"duplicates"`
	Overlaps   []Overlap `json:"overlaps"`
	Thin       []Thin    `json:"thin"`
	// Leakage is nil without test rows.
	Leakage *Leakage `json:"leakage"`
}

// A Row is an example as a finding shows it.
type Row struct {
	File  string `json:"file"`
	Line  int    `json:"line"`
	Text  string `json:"text"`
	Label string `json:"label"`
}

func rowOf(e datasets.Example) Row { return Row{e.File, e.Line, e.Text, datasets.Label(e.Intents)} }

// Run audits the examples and, if there are test rows, their overlap with those.
// Of the settings it uses the embedder, its cache, the seed and Progress.
func Run(ctx context.Context, examples, test []datasets.Example, s training.Settings) (*Report, error) {
	own := training.Defaults(s.Embedder)
	own.Cached, own.Seed, own.Progress = s.Cached, s.Seed, s.Progress
	own.Rungs, own.HoldOutAll, own.OOSShare = []string{router.EmbeddingRung}, true, 0
	// The kernel head holds out every row for the price of one fit, but only the logistic head scales.
	own.Head = training.Logistic
	if intents := max(len(datasets.IntentNames(examples)), 1); len(examples)+intents <= classifier.KernelBudget(intents) {
		own.Head = training.Kernel
	}
	r, summary, err := training.Train(ctx, examples, own)
	if err != nil {
		return nil, err
	}
	report := inspect(examples, r.Intents(), summary.HeldOut)
	if report.Embedder = summary.Embedder; len(test) > 0 {
		report.Leakage, err = findLeakage(ctx, r, examples, test, own)
	}
	return report, err
}

// inspect makes the findings that need no further model.
func inspect(examples []datasets.Example, intents []string, heldOut []training.HeldOut) *Report {
	texts := groupByText(examples)
	r := &Report{Version: 1, Rows: len(examples), Intents: len(intents), Thin: findThin(examples, texts)}
	r.Conflicts, r.Duplicates = findRepeats(examples, texts)
	readings := readingsOf(examples, intents, heldOut)
	r.Scored, r.Agreement = len(readings), agreement(readings)
	r.Suspects = findSuspects(readings, intents, r.Thin)
	r.Overlaps = findOverlaps(readings, intents)
	return r
}

// Likely returns the suspects that are probably wrong, which lead the list.
func (r *Report) Likely() []Suspect {
	n := 0
	for n < len(r.Suspects) && r.Suspects[n].Likely {
		n++
	}
	return r.Suspects[:n]
}

// Clean reports whether nothing was found.
func (r *Report) Clean() bool {
	return len(r.Likely())+len(r.Conflicts)+len(r.Duplicates)+len(r.Overlaps)+len(r.Thin) == 0 && (r.Leakage == nil || len(r.Leakage.Leaks) == 0)
}
