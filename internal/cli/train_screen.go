package cli

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/turnout-router/turnout/internal/display"
	"github.com/turnout-router/turnout/internal/kernels/dense"
	"github.com/turnout-router/turnout/router/model"
	"github.com/turnout-router/turnout/training"
)

// A screen is paragraphs beside short headings.
type screen struct{ strings.Builder }

func (s *screen) add(heading, format string, args ...any) {
	const indent = 11
	for _, line := range display.Wrap(fmt.Sprintf(format, args...), display.Columns-indent) {
		fmt.Fprintf(s, "%-*s%s\n", indent, heading, line)
		heading = ""
	}
}

// list puts each item on its own line, under one heading.
func (s *screen) list(heading string, items []string) {
	for _, item := range items {
		s.add(heading, "%s", item)
		heading = ""
	}
}

func (a *app) printTraining(r trainResult) error {
	if a.json {
		return a.printJSON(r)
	}
	var s screen
	s.add("Read", "%s in %s, and %s out of scope", display.Count(r.Rows-r.OOSRows, "row"), display.Count(r.Intents, "intent"), display.Number(r.OOSRows))
	s.list("Chosen", choices(r.Summary))
	s.list("Rungs", rungLines(r.Rungs, r.Accuracy != nil))
	if r.Accuracy != nil {
		s.add("Accuracy", "the best guess is right for %s of held-out rows", display.Percent(*r.Accuracy))
	}
	answered := display.Percent(r.Coverage)
	if r.Accuracy == nil && r.Evidence == model.Assumed {
		answered = "an unknown share"
	}
	s.add("Answers", "%s of requests, at a confidence of %v or more; it abstains on the rest", answered, r.Threshold)
	s.add("Precision", "%s", precisionLine(r.Summary))
	notes := r.Notes
	if len(r.Unvalidated) > 0 {
		notes = append(notes, "Unvalidated, for want of two distinct examples: "+display.List(r.Unvalidated, 5)+".")
	}
	s.list("Note", notes)
	if r.Finding != "" {
		s.add("Data", "%s; see `turnout audit`", r.Finding)
	}
	s.list("Changes", changeLines(r.Changes))
	if r.HoldsTexts {
		s.add("Wrote", "%s (%.0f MB). It holds training texts; --no-examples leaves them out.", r.Model, math.Ceil(float64(r.ModelBytes)/1e6))
	} else if r.Model != "" {
		s.add("Wrote", "%s (%.0f MB), with no training text", r.Model, math.Ceil(float64(r.ModelBytes)/1e6))
	}
	s.add("Next", "%s", nextStep(r))
	if r.TuneWork > 0 {
		s.add("", "with few examples an intent, --tune can add accuracy; it takes about %s here", tuningTime(r.TuneWork))
	}
	a.progress.clear()
	_, err := fmt.Fprint(a.stdout, s.String())
	return err
}

func choices(s *training.Summary) []string {
	if s.Head == "" {
		return nil
	}
	lines := []string{fmt.Sprintf("the %s head on %s", s.Head, s.Embedder)}
	if s.MiddleLayer {
		lines[0] += " and its middle layer"
	}
	if s.MultiLabel {
		lines[0] += ", with several intents a request"
	}
	var compared []string
	for _, c := range s.Compared {
		compared = append(compared, c.Head+" "+display.Percent(c.Accuracy))
	}
	if compared != nil {
		lines = append(lines, fmt.Sprintf("compared on %s: %s", display.Count(s.Compared[0].Rows, "held-out row"), strings.Join(compared, ", ")))
	}
	if t := s.Tuning; t != nil {
		verdict := "the tuned encoder is kept"
		if !t.Kept {
			verdict = "tuning did not help, so the frozen encoder is kept"
		}
		line := fmt.Sprintf("%s: on %s, accuracy is %s frozen and %s tuned", verdict, display.Count(t.Rows, "held-out row"), display.Percent(t.FrozenAccuracy), display.Percent(t.TunedAccuracy))
		if t.FrozenAUROC > 0 {
			line += fmt.Sprintf(", and out-of-scope AUROC %.1f and %.1f", 100*t.FrozenAUROC, 100*t.TunedAUROC)
		}
		lines = append(lines, line)
	}
	return lines
}

// tuningTime turns operations into time, by timing a product of the size that tuning runs.
func tuningTime(work float64) time.Duration {
	const tokens, narrow, wide, efficiency = 384, 384, 1536, 0.6
	a, b, c := dense.New(tokens, narrow), dense.New(narrow, wide), dense.New(tokens, wide)
	best := time.Hour
	for range 4 {
		start := time.Now()
		dense.Mul(c, 1, a, false, b, false, 0)
		best = min(best, time.Since(start))
	}
	return max(time.Duration(float64(best)*work/(2*tokens*narrow*wide*efficiency)).Round(5*time.Second), 5*time.Second)
}

func rungLines(rungs []training.RungSummary, measured bool) (lines []string) {
	for _, r := range rungs {
		line := fmt.Sprintf("%s answers %s of requests, %s of them rightly", r.Rung, display.Percent(r.Share), display.Percent(r.Precision))
		switch {
		case !r.Kept:
			line = r.Rung + " is left out"
		case !measured:
			line = r.Rung + " is kept"
		case r.Share == 0:
			line = r.Rung + " answered no held-out row"
		}
		if r.Note != "" {
			line += ": " + r.Note
		}
		lines = append(lines, line)
	}
	return lines
}

func precisionLine(s *training.Summary) string {
	precision, goal := display.Percent(s.Precision), display.Percent(s.Goal)
	if s.Evidence == model.Certified {
		return fmt.Sprintf("certified: at least %s, with %.0f%% confidence, on traffic like the %s (%s measured)",
			goal, 100*s.Traffic.Confidence, display.Count(s.Traffic.Labelled, "labelled row"), precision)
	}
	line := fmt.Sprintf("%s on held-out rows, assuming that %.0f%% of requests are out of scope", precision, 100*s.OOSShare)
	if s.Evidence == model.Estimated {
		line = fmt.Sprintf("%s, estimated on %s of traffic", precision, display.Count(s.Traffic.Rows, "row"))
	} else if s.Accuracy == nil {
		return "unknown, as no row could be held out; goal not verified"
	}
	if !s.Reached {
		return fmt.Sprintf("%s. The goal of %s cannot be reached, so this is the most precise threshold that the data supports.", line, goal)
	}
	if s.Precision < s.Goal {
		return fmt.Sprintf("%s; goal not verified. No threshold gives the %s asked by this estimate, so this is the most precise one.", line, goal)
	}
	return fmt.Sprintf("%s; goal not verified (%s asked)", line, goal)
}

func nextStep(r trainResult) string {
	switch t := r.Traffic; {
	case r.Evidence == model.Certified:
		return fmt.Sprintf("turnout serve %s. Certify again when the traffic changes.", r.Model)
	case t != nil && t.Labelled == 0 && t.Overlap > 0:
		return "the labelled traffic repeats training rows, which prove nothing: label a random sample of other requests"
	case t != nil && t.RowsNeeded > 0:
		return fmt.Sprintf("label about %s of random traffic to certify the goal (%s in all)", display.Count(t.RowsNeeded-t.Labelled, "more row"), display.Number(t.RowsNeeded))
	case r.Accuracy == nil:
		return "add a few more examples of each intent, so that training can measure the router"
	case !r.Reached:
		return "add examples or lower --precision; `turnout audit` finds wrong labels and intents that overlap"
	}
	return "to verify the goal, label a random sample of a few hundred live requests and train again with --traffic FILE"
}

// An intentChange compares an intent with its place in the model that was replaced.
type intentChange struct {
	Intent string `json:"intent"`
	// Before is null for a new intent, and After for a removed one.
	Before *model.Intent `json:"before"`
	After  *model.Intent `json:"after"`
}

// shift is the change in held-out F1, or 0 where one side has none.
func (c intentChange) shift() float64 {
	if c.Before == nil || c.After == nil || c.Before.F1 == nil || c.After.F1 == nil {
		return 0
	}
	return *c.After.F1 - *c.Before.F1
}

func intentChanges(before, after []model.Intent) []intentChange {
	byName := map[string]intentChange{}
	for _, intent := range before {
		byName[intent.Name] = intentChange{Intent: intent.Name, Before: &intent}
	}
	for _, intent := range after {
		byName[intent.Name] = intentChange{intent.Name, byName[intent.Name].Before, &intent}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b intentChange) int {
		return cmp.Or(cmp.Compare(math.Abs(b.shift()), math.Abs(a.shift())), cmp.Compare(a.Intent, b.Intent))
	})
}

func changeLines(changes []intentChange) (lines []string) {
	const most = 6
	var added, removed, moved []string
	for _, c := range changes {
		switch {
		case c.Before == nil:
			added = append(added, c.Intent)
		case c.After == nil:
			removed = append(removed, c.Intent)
		case math.Abs(c.shift()) >= 0.005:
			moved = append(moved, fmt.Sprintf("%s: %d to %s, held-out F1 %.2f to %.2f", c.Intent, c.Before.Rows, display.Count(c.After.Rows, "row"), *c.Before.F1, *c.After.F1))
		case c.Before.Rows != c.After.Rows:
			moved = append(moved, fmt.Sprintf("%s: %d to %s", c.Intent, c.Before.Rows, display.Count(c.After.Rows, "row")))
		}
	}
	if added != nil {
		lines = append(lines, "new: "+display.List(added, most))
	}
	if removed != nil {
		lines = append(lines, "removed: "+display.List(removed, most))
	}
	if lines = append(lines, moved[:min(len(moved), most)]...); len(moved) > most {
		lines = append(lines, fmt.Sprintf("and %s; --json lists each", display.Count(len(moved)-most, "smaller change")))
	}
	if lines == nil && changes != nil {
		return []string{"no intent changed against the model that this replaces"}
	}
	return lines
}
