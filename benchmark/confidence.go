package benchmark

import (
	"math"
	"slices"
	"sort"

	"github.com/turnout-router/turnout/classifier"
)

// auroc is the chance that a row in scope has a higher confidence than one out of scope.
func auroc(trials []trial) *statistic {
	confidences, inScope := each(trials, func(t trial) float64 { return t.Confidence }), each(trials, trial.inScope)
	value := classifier.AUROC(confidences, inScope, nil)
	if math.IsNaN(value) {
		return nil
	}
	sides := map[bool][]float64{}
	for i, c := range confidences {
		sides[inScope[i]] = append(sides[inScope[i]], c)
	}
	slices.Sort(sides[true])
	slices.Sort(sides[false])
	pairs := float64(len(sides[true])) * float64(len(sides[false]))
	return &statistic{value, each(trials, func(t trial) float64 {
		// The row takes with it its pairs with the other side, and those among them that were in order.
		other := sides[!t.inScope()]
		ordered := float64(sort.SearchFloat64s(other, t.Confidence)+sort.SearchFloat64s(other, math.Nextafter(t.Confidence, 2))) / 2
		if !t.inScope() {
			ordered = float64(len(other)) - ordered
		}
		return quotient(value*pairs-ordered, pairs-float64(len(other)))
	})}
}

const bins = 10

// A Bin holds the rows of one tenth of the confidence scale.
type Bin struct {
	Rows       int     `json:"rows"`
	Confidence float64 `json:"confidence"`
	Right      *Figure `json:"right"`
}

func (t trial) bin() int             { return min(int(t.Confidence*bins), bins-1) }
func (t trial) hasCandidate() bool   { return len(t.candidate()) > 0 }
func (t trial) rightCandidate() bool { return sameSet(t.candidate(), t.want.Intents) }

// ece is the expected calibration error of the rows that have a candidate.
func ece(trials []trial) *statistic {
	if trials = filter(trials, trial.hasCandidate); len(trials) == 0 {
		return nil
	}
	gap := func(t trial) float64 { return t.Confidence - indicator(t.rightCandidate()) }
	var gaps [bins]float64
	for _, t := range trials {
		gaps[t.bin()] += gap(t)
	}
	total, n := 0.0, float64(len(trials))
	for _, g := range gaps {
		total += math.Abs(g)
	}
	return &statistic{total / n, each(trials, func(t trial) float64 {
		return quotient(total-math.Abs(gaps[t.bin()])+math.Abs(gaps[t.bin()]-gap(t)), n-1)
	})}
}

func reliability(trials []trial) (filled []Bin) {
	for bin := range bins {
		if in := filter(trials, func(t trial) bool { return t.hasCandidate() && t.bin() == bin }); len(in) > 0 {
			confidence := mean(each(in, func(t trial) float64 { return t.Confidence }))
			filled = append(filled, Bin{len(in), confidence.value, shareOf(in, trial.rightCandidate)})
		}
	}
	return filled
}
