package mine

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/router"
)

// WriteSheet writes the picks for a person to label, in a form that datasets.Read
// reads back. With blank set the label column is left empty, so that only the
// rows that someone has labelled can train.
func (r *Result) WriteSheet(w io.Writer, blank bool) error {
	rows := make([][]string, len(r.Picks))
	for i, p := range r.Picks {
		if blank {
			p.Label = ""
		}
		rows[i] = []string{p.Text, p.Label, p.Guess, strconv.FormatFloat(p.Confidence, 'f', 2, 64), r.why(p)}
	}
	return datasets.WriteSheet(w, []string{"text", "label", "guess", "confidence", "why"}, rows)
}

func (r *Result) why(p Pick) string {
	var why string
	switch {
	case p.Cluster > 0:
		why = fmt.Sprintf("new intent? cluster %d: %s", p.Cluster, strings.Join(r.Clusters[p.Cluster-1].Words, ", "))
	case p.Status == router.Routed:
		why = "answered, but a wording that training lacks"
	case p.Status == router.OutOfScope:
		why = "unanswered: seems out of scope"
	default:
		why = "unanswered: unsure"
	}
	if p.Count > 1 {
		why += fmt.Sprintf(" (seen %d times)", p.Count)
	}
	return why
}
