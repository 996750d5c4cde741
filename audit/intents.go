package audit

import (
	"cmp"
	"slices"

	"github.com/turnout-router/turnout/classifier"
	"github.com/turnout-router/turnout/datasets"
)

// EnoughTexts is the fewest distinct texts of an intent that is not thin.
const EnoughTexts = 5

// A Thin intent has too few distinct texts to learn from. Row is its first row.
type Thin struct {
	Intent string `json:"intent"`
	Texts  int    `json:"texts"`
	Row
}

func findThin(examples []datasets.Example, texts [][]int) []Thin {
	type tally struct{ texts, firstRow, lastText int }
	tallies := map[string]tally{}
	for text, rows := range texts {
		for _, row := range rows {
			for _, intent := range examples[row].Intents {
				if t, seen := tallies[intent]; !seen {
					tallies[intent] = tally{1, row, text}
				} else if t.lastText != text {
					tallies[intent] = tally{t.texts + 1, min(t.firstRow, row), text}
				}
			}
		}
	}
	thin := []Thin{}
	for intent, t := range tallies {
		if t.texts < EnoughTexts {
			thin = append(thin, Thin{intent, t.texts, rowOf(examples[t.firstRow])})
		}
	}
	slices.SortFunc(thin, func(a, b Thin) int { return cmp.Or(a.Texts-b.Texts, cmp.Compare(a.Intent, b.Intent)) })
	return thin
}

// An Overlap is two intents that a head cannot tell apart.
type Overlap struct {
	Intents [2]string `json:"intents"`
	// Rows counts the scored rows of both, and Confused holds those that read as the other intent.
	Rows     int   `json:"rows"`
	Confused []Row `json:"confused"`
	// severity is Confused over the smaller intent's rows: about 1 where the two are the same thing.
	severity float64
}

// Two intents overlap from this many confused rows and this severity on.
const (
	overlapRows     = 6
	overlapSeverity = 0.4
)

func findOverlaps(readings []reading, intents []string) []Overlap {
	sizes, confused := make([]int, len(intents)), map[[2]int][]Row{}
	for _, r := range readings {
		for _, intent := range r.labels {
			sizes[intent]++
		}
		// With as many best guesses as labels, a confusion is one intent in the place of another.
		guesses := classifier.Largest(r.scores, len(r.labels))
		missed, added := without(r.labels, guesses), without(guesses, r.labels)
		if len(missed) == 1 {
			pair := [2]int{min(missed[0], added[0]), max(missed[0], added[0])}
			confused[pair] = append(confused[pair], rowOf(*r.Example))
		}
	}
	// A weak head confuses every intent with some other, so a pair must stand out from its error rate too.
	overlaps, least := []Overlap{}, max(overlapSeverity, 1.25*(1-agreement(readings)))
	for pair, rows := range confused {
		a, b := sizes[pair[0]], sizes[pair[1]]
		if severity := float64(len(rows)) / float64(max(min(a, b), 1)); len(rows) >= overlapRows && severity >= least {
			overlaps = append(overlaps, Overlap{[2]string{intents[pair[0]], intents[pair[1]]}, a + b, rows, severity})
		}
	}
	slices.SortFunc(overlaps, func(a, b Overlap) int {
		return cmp.Or(cmp.Compare(b.severity, a.severity), slices.Compare(a.Intents[:], b.Intents[:]))
	})
	return overlaps
}

func without(items, others []int) []int {
	return slices.DeleteFunc(slices.Clone(items), func(item int) bool { return slices.Contains(others, item) })
}
