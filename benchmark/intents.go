package benchmark

import (
	"cmp"
	"slices"

	"github.com/turnout-router/turnout/datasets"
)

// An IntentScore is how the lead's decisions did on one intent.
type IntentScore struct {
	Intent    string  `json:"intent"`
	Rows      int     `json:"rows"`
	Precision *Figure `json:"precision"`
	Recall    *Figure `json:"recall"`
	F1        float64 `json:"f1"`
}

// intentScores lists the intents that were wanted or given, the worst first.
func intentScores(trials []trial) (scores []IntentScore) {
	for name, c := range talliesOf(trials) {
		scores = append(scores, IntentScore{name, c.wanted, proportion(c.hits, c.given), proportion(c.hits, c.wanted), c.f1()})
	}
	slices.SortFunc(scores, func(a, b IntentScore) int { return cmp.Or(cmp.Compare(a.F1, b.F1), cmp.Compare(a.Intent, b.Intent)) })
	return scores
}

// A Confusion counts the rows of one label that the lead took for another.
type Confusion struct {
	Label string `json:"label"`
	Guess string `json:"guess"`
	Rows  int    `json:"rows"`
}

// confusions returns the commonest wrong guesses. On a row out of scope only an answer is wrong.
func confusions(trials []trial) (pairs []Confusion) {
	const most = 20
	counts := map[Confusion]int{}
	for _, t := range trials {
		if t.Guess != "" && !t.rightGuess() && (t.inScope() || t.answered()) {
			counts[Confusion{Label: datasets.Label(t.want.Intents), Guess: t.Guess}]++
		}
	}
	for pair, rows := range counts {
		pairs = append(pairs, Confusion{pair.Label, pair.Guess, rows})
	}
	slices.SortFunc(pairs, func(a, b Confusion) int {
		return cmp.Or(b.Rows-a.Rows, cmp.Compare(a.Label, b.Label), cmp.Compare(a.Guess, b.Guess))
	})
	return pairs[:min(len(pairs), most)]
}
