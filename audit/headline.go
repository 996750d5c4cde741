package audit

import (
	"fmt"

	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/internal/display"
	"github.com/turnout-router/turnout/training"
)

// Headline returns the worst finding in one line, or "" if there is none. It fits
// no head: intents are the model's, and heldOut is what training scored on the
// way, which need not be every row.
func Headline(examples []datasets.Example, intents []string, heldOut []training.HeldOut) string {
	r := inspect(examples, intents, heldOut)
	// Among the faults that teach wrong answers, the worst is the one with the most rows.
	line, most := "", 0
	consider := func(rows int, format string, args ...any) {
		if rows > most {
			line, most = fmt.Sprintf(format, args...), rows
		}
	}
	if n := len(r.Conflicts); n > 0 {
		c := r.Conflicts[0]
		consider(2*n, "%s under two intents, as at %s and %s", display.Count(n, "text"), c.Rows[0].Place(), c.Dissenter().Place())
	}
	if likely := r.Likely(); len(likely) > 0 {
		s := likely[0]
		consider(len(likely), "%s, such as %s (%s, but reads as %s)", display.Count(len(likely), "likely wrong label"), s.Place(), s.Label, s.Suggested)
	}
	if len(r.Overlaps) > 0 {
		o := r.Overlaps[0]
		consider(len(o.Confused), "%s and %s overlap: %d of their %d rows read as the other", o.Intents[0], o.Intents[1], len(o.Confused), o.Rows)
	}
	if n := len(r.Thin); n > 0 {
		consider(1, "%s with fewer than %d distinct texts, such as %s at %s", display.Count(n, "intent"), EnoughTexts, r.Thin[0].Intent, r.Thin[0].Place())
	}
	if n := len(r.Duplicates); n > 0 {
		rows := r.Duplicates[0].Rows
		consider(1, "%s, as at %s and %s", display.Count(n, "repeated text"), rows[0].Place(), rows[1].Place())
	}
	return display.Line(line)
}

// Place returns the row's file and line, as in "data.csv:12".
func (r Row) Place() string { return fmt.Sprintf("%s:%d", r.File, r.Line) }
