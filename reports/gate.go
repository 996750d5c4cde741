package reports

import (
	"fmt"
	"strings"

	"github.com/turnout-router/turnout/internal/display"
)

// gate lists the checks, and the rows that flipped: those that broke first.
func (r report) gate(mostFlips int) []section {
	g := r.Gate
	if g == nil {
		return nil
	}
	checks := section{Title: "Gate: " + either(g.Passed, "passed", "failed"), Table: newTable("Router", "Figure", "Baseline", "Now", "Test", "Result")}
	for _, c := range g.Checks {
		name, format, test := strings.ReplaceAll(c.Metric, "_", " "), points, blank
		switch c.Metric {
		case "macro_f1":
			name = "macro-F1"
		case "token_cost":
			name, format = "tokens per 1,000", Dollars
		case "cpu_seconds":
			name, format = "CPU time", duration
		}
		if c.P != nil {
			test = text(pValue(*c.P))
		}
		checks.Table.add(c.Failed, text(c.Router), text(name), number(c.Before, format(c.Before)), number(c.After, format(c.After)), test, text(either(c.Failed, "WORSE", "ok")))
	}
	checks.Notes = []string{fmt.Sprintf("A share fails when it fell significantly by more than %s points. The runs share %s of %s.",
		points(g.Tolerance), display.Number(g.SharedRows), display.Count(len(r.Rows), "test row"))}
	if len(g.Flips) == 0 {
		return []section{checks}
	}
	flips := section{Table: newTable("Request", "Label", "Baseline", "Now", "Flip")}
	flips.Table.ID = "flips"
	var counts []string
	for _, change := range []string{"broke", "fixed"} {
		before := len(flips.Table.Rows)
		for _, f := range g.Flips {
			if row := r.Rows[f.After.Row]; f.Fixed == (change == "fixed") {
				flips.Table.add(false, r.request(row), label(row), decision(f.Before), decision(f.After), text(f.Router+": "+change))
			}
		}
		counts = append(counts, display.Number(len(flips.Table.Rows)-before)+" "+change)
	}
	flips.Title = "Rows that flipped: " + strings.Join(counts, ", ")
	return []section{checks, flips.cut(mostFlips)}
}
