package audit

import (
	"cmp"
	"math"
	"slices"

	"github.com/turnout-router/turnout/classifier"
	"github.com/turnout-router/turnout/datasets"
)

// A Suspect is a row whose label the other rows do not support.
type Suspect struct {
	Row
	// Suggested is the best label other than the row's own.
	Suggested string `json:"suggested"`
	// Score runs from 0 to 1 and is above 0.5 for a Likely row. It ranks; it is no probability.
	Score  float64 `json:"score"`
	Likely bool    `json:"likely"`
}

const (
	// likelyDoubt is the doubt past which a label is more often wrong than hard.
	likelyDoubt = 11.5
	// strangeOdds is the log odds below which an intent clearly does not fit.
	strangeOdds = -2
	// The list holds at least one row in listedShare.
	listedShare = 10
)

func findSuspects(readings []reading, intents []string, thin []Thin) []Suspect {
	suspects := []Suspect{}
	if len(readings) == 0 {
		return suspects
	}
	j := newJudge(readings)
	isThin := map[string]bool{}
	for _, t := range thin {
		isThin[t.Intent] = true
	}
	order, doubts, likely := make([]int, len(readings)), make([]float64, len(readings)), 0
	for i, r := range readings {
		order[i] = i
		doubts[i], _ = j.doubt(r)
		// A thin intent's rows score badly for want of company, whatever their labels.
		if slices.ContainsFunc(r.Intents, func(name string) bool { return isThin[name] }) {
			doubts[i] = min(doubts[i], likelyDoubt-1)
		}
		if doubts[i] > likelyDoubt {
			likely++
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(doubts[b], doubts[a]) })
	for _, i := range order[:max(likely, (len(order)+listedShare-1)/listedShare)] {
		_, suggested := j.doubt(readings[i])
		suspects = append(suspects, Suspect{
			Row: rowOf(*readings[i].Example), Suggested: datasets.Label(classifier.Pick(intents, suggested)),
			Score: math.Round(1e4*sigmoid((doubts[i]-likelyDoubt)/3)) / 1e4, Likely: doubts[i] > likelyDoubt,
		})
	}
	return suspects
}

// A judge weighs a row's label against its held-out scores.
type judge struct {
	scale
	// These say whether the data has rows out of scope, and many with several intents.
	outOfScope, multiLabel bool
}

func newJudge(readings []reading) judge {
	j, several := judge{scale: fitScale(readings)}, 0
	for _, r := range readings {
		j.outOfScope = j.outOfScope || len(r.labels) == 0
		if len(r.labels) > 1 {
			several++
		}
	}
	j.multiLabel = 10*several > len(readings)
	return j
}

// doubt returns the evidence against a row's label, in log odds, and the best other label.
func (j judge) doubt(r reading) (float64, []int) {
	if j.multiLabel || len(r.labels) > 1 {
		return j.doubtSet(r)
	}
	suggested := without(classifier.Largest(r.scores, 2), r.labels)[:1]
	rival := j.odds(r.scores[suggested[0]])
	// Rows out of scope are often near misses on purpose, so only so much counts against them.
	own := max(-rival, strangeOdds)
	if len(r.labels) > 0 {
		own = j.odds(r.scores[r.labels[0]])
		if j.outOfScope && max(rival, own) < strangeOdds {
			suggested, rival = nil, strangeOdds
		}
	}
	// A row that is merely hard has a strong rival too, but still some support for its own label.
	return rival - 2*own, suggested
}

// doubtSet judges each intent by itself: the doubt is the log loss of the whole set.
func (j judge) doubtSet(r reading) (doubt float64, suggested []int) {
	weakest, mostAgainst := 0, math.Inf(-1)
	for intent, score := range r.scores {
		against := j.odds(score)
		if against > 0 {
			suggested = append(suggested, intent)
		}
		if slices.Contains(r.labels, intent) {
			against = -against
		}
		if doubt += math.Log1p(math.Exp(against)); against > mostAgainst {
			weakest, mostAgainst = intent, against
		}
	}
	if mostAgainst <= 0 { // The head agrees with the label, so the best other one changes its least sure part.
		if suggested = without(r.labels, []int{weakest}); len(suggested) == len(r.labels) {
			suggested = append(suggested, weakest)
			slices.Sort(suggested)
		}
	}
	if len(suggested) == 0 && !j.outOfScope {
		best := classifier.Largest(r.scores, 2)
		if suggested = best[:1]; slices.Equal(suggested, r.labels) {
			suggested = best[1:]
		}
	}
	return doubt, suggested
}
