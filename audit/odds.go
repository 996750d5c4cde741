package audit

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/turnout-router/turnout/classifier"
	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/training"
)

// A reading is an example with the scores of a head that never saw it.
type reading struct {
	*datasets.Example
	labels []int
	scores []float32
}

func readingsOf(examples []datasets.Example, intents []string, heldOut []training.HeldOut) (readings []reading) {
	for row, h := range heldOut {
		if h.Scores == nil {
			continue
		}
		r := reading{Example: &examples[row], scores: h.Scores}
		for _, name := range r.Intents {
			at, _ := slices.BinarySearch(intents, name)
			r.labels = append(r.labels, at)
		}
		readings = append(readings, r)
	}
	return readings
}

func agreement(readings []reading) float64 {
	var agreed, inScope float64
	for _, r := range readings {
		if len(r.labels) > 0 {
			inScope++
		}
		if slices.Contains(r.labels, classifier.Largest(r.scores, 1)[0]) {
			agreed++
		}
	}
	return agreed / max(inScope, 1)
}

// A scale turns a score, whichever head gave it, into the log odds that a row has that intent.
type scale struct{ slope, offset float64 }

func (s scale) odds(score float32) float64 { return s.slope*float64(score) + s.offset }

// fitScale is a logistic regression of every (row, intent) pair of a sample on
// its score. A weak prior keeps it finite where the scores separate perfectly.
func fitScale(readings []reading) scale {
	const pairs, prior, steps = 250_000, 0.1, 25
	var scores, targets []float64
	stride := 1 + len(readings)*len(readings[0].scores)/pairs
	for i := 0; i < len(readings); i += stride {
		start := len(targets)
		for _, score := range readings[i].scores {
			scores, targets = append(scores, float64(score)), append(targets, 0)
		}
		for _, intent := range readings[i].labels {
			targets[start+intent] = 1
		}
	}
	// The fit is in units where other intents score 0 on average and a row's own score 1.
	zero, unit := stat.LinearRegression(targets, scores, nil, false)
	if !(unit > 1e-6) {
		return scale{} // The scores say nothing about the labels.
	}
	var slope, offset float64
	for range steps { // Newton's method
		gs, gOffset, hs, hCross, hOffset := -prior*slope, -prior*offset, prior, 0.0, prior
		for i, score := range scores {
			x := (score - zero) / unit
			p := sigmoid(slope*x + offset)
			miss, curve := targets[i]-p, p*(1-p)
			gs, gOffset = gs+miss*x, gOffset+miss
			hs, hCross, hOffset = hs+curve*x*x, hCross+curve*x, hOffset+curve
		}
		det := hs*hOffset - hCross*hCross
		ds, dOffset := (hOffset*gs-hCross*gOffset)/det, (hs*gOffset-hCross*gs)/det
		length := math.Hypot(ds, dOffset)
		if length < 1e-3 {
			break
		}
		damping := min(1, 4/length) // A full step can overshoot on outlying scores.
		slope, offset = slope+damping*ds, offset+damping*dOffset
	}
	// Wrong labels flatten the fit, most where the intents are few, and so would hide themselves.
	// A head that agrees with most labels is therefore taken to be at least this sharp.
	if least := 9 * min(1, (agreement(readings)-0.7)/0.15); slope > 0 && slope < least {
		slope, offset = least, offset*least/slope
	}
	return scale{slope / unit, offset - slope*zero/unit}
}

func sigmoid(z float64) float64 { return 1 / (1 + math.Exp(-z)) }
