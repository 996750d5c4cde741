package audit

import (
	"cmp"
	"slices"

	"github.com/turnout-router/turnout/audit/internal/wording"
	"github.com/turnout-router/turnout/datasets"
)

// A Repeat is the rows that have one text, but for letter case, punctuation and spacing.
type Repeat struct {
	Rows []Row `json:"rows"`
}

// Dissenter returns the first row whose label is not that of the first row, or else the first row.
func (r Repeat) Dissenter() Row {
	return r.Rows[max(0, slices.IndexFunc(r.Rows, func(row Row) bool { return row.Label != r.Rows[0].Label }))]
}

// groupByText lists the rows of each distinct text, in order of first appearance.
func groupByText(examples []datasets.Example) (groups [][]int) {
	places := make(map[string]int, len(examples))
	for row, e := range examples {
		key := wording.Key(e.Text)
		if _, seen := places[key]; !seen {
			places[key], groups = len(groups), append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], row)
	}
	return groups
}

func findRepeats(examples []datasets.Example, texts [][]int) (conflicts, duplicates []Repeat) {
	conflicts, duplicates = []Repeat{}, []Repeat{}
	for _, rows := range texts {
		if len(rows) == 1 {
			continue
		}
		var r Repeat
		for _, row := range rows {
			r.Rows = append(r.Rows, rowOf(examples[row]))
		}
		if r.Dissenter().Label != r.Rows[0].Label {
			conflicts = append(conflicts, r)
		} else {
			duplicates = append(duplicates, r)
		}
	}
	largestFirst := func(a, b Repeat) int { return cmp.Compare(len(b.Rows), len(a.Rows)) }
	slices.SortStableFunc(conflicts, largestFirst)
	slices.SortStableFunc(duplicates, largestFirst)
	return conflicts, duplicates
}
