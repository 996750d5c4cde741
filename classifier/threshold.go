package classifier

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/integrate"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// A Point is what a router does at one threshold.
type Point struct {
	Threshold float64
	// Answered and Right count rows. They are fractions where rows are weighted or have no label.
	Answered, Right float64
}

// Precision returns the share of answers that are right, and 0 with no answers.
func (p Point) Precision() float64 {
	if p.Answered == 0 {
		return 0
	}
	return p.Right / p.Answered
}

// lowerBound returns the exact one-sided bound that the precision exceeds, except with the given risk.
func (p Point) lowerBound(risk float64) float64 {
	if p.Right <= 0 {
		return 0
	}
	return distuv.Beta{Alpha: p.Right, Beta: max(p.Answered-p.Right, 0) + 1}.Quantile(risk)
}

// A Curve holds a Point for each of Thresholds, the strictest first.
type Curve []Point

// Thresholds returns the settings that a goal is solved over, the strictest
// first. They end at half the goal, or at 0.25: below that, answers are mostly wrong even
// where the average still meets it.
func Thresholds(goal float64) []float64 {
	thresholds := []float64{0.9999, 0.9995, 0.999, 0.998, 0.997}
	for step := 199; float64(step)/200 >= max(goal/2, 0.25); step-- {
		thresholds = append(thresholds, float64(step)/200)
	}
	return thresholds
}

// fewestAnswers is the least that a measured precision may rest on.
const fewestAnswers = 5

// Solve returns the loosest point that meets the goal. If none does, it returns
// false and the most precise point that the rows support.
func (c Curve) Solve(goal float64) (Point, bool) {
	best := c[len(c)-1]
	for _, p := range slices.Backward(c) {
		if p.Answered >= fewestAnswers && p.Precision() >= goal {
			return p, true
		}
		if p.lowerBound(0.1) > best.lowerBound(0.1) {
			best = p
		}
	}
	return best, false
}

// At returns the point of a threshold that the curve has.
func (c Curve) At(threshold float64) Point {
	return c[slices.IndexFunc(c, func(p Point) bool { return p.Threshold == threshold })]
}

// CertifiedConfidence is the confidence that Certify states.
const CertifiedConfidence = 0.9

// testRisk is the level of each test. It is stricter than the stated 10%, so
// that the claim also holds for the precision measured on a new sample as large
// as this one: the difference of two samples varies √2 times as much as one.
const testRisk = 0.035

// Certify returns the loosest point whose precision is proven to meet the goal,
// on a curve of labelled traffic. It tests from strict to loose and stops at
// the first failure, so that all tests together keep the level of one.
func (c Curve) Certify(goal float64) (certified Point, ok bool) {
	// The start depends on no label, only on where the test gets power.
	fewest, most := AnswersNeeded(1, goal), c[len(c)-1].Answered
	start := max(fewest, most/10, min(most/2, 4*fewest))
	for _, p := range c {
		if p.Answered < start {
			continue
		}
		if p.lowerBound(testRisk) < goal {
			break
		}
		certified, ok = p, true
	}
	return certified, ok
}

// AnswersNeeded returns how many answers of the given precision prove the goal, or +Inf.
func AnswersNeeded(precision, goal float64) float64 {
	for n := 1.0; precision > goal && n < 1e8; n = math.Ceil(n * 1.02) {
		if (Point{Answered: n, Right: precision * n}).lowerBound(testRisk) >= goal {
			return n
		}
	}
	return math.Inf(1)
}

// RowsNeeded estimates how many rows of traffic would certify the goal, from a
// curve that was measured on too few. It returns 0 if no number would.
func (c Curve) RowsNeeded(goal float64, rows int) int {
	fewest := math.Inf(1)
	for _, p := range c {
		if p.Answered > 0 {
			// A perfect record on few rows is partly luck, so a fraction of an error is added.
			hoped := (p.Right + goal) / (p.Answered + 1)
			fewest = min(fewest, AnswersNeeded(hoped, goal)*float64(rows)/p.Answered)
		}
	}
	if math.IsInf(fewest, 1) {
		return 0
	}
	return max(int(math.Ceil(fewest)), rows+rows/2)
}

// Reweigh returns a function that corrects a confidence for traffic on which
// right answers are more or less common than the prior that it was calibrated
// under. It estimates their share by expectation-maximisation, from the
// traffic's confidences alone (Saerens, Latinne and Decaestecker, 2002).
func Reweigh(confidences []float64, prior float64) func(confidence float64) float64 {
	odds := func(p float64) float64 { p = min(max(p, 1e-6), 1-1e-6); return p / (1 - p) }
	share := prior
	corrected := func(confidence float64) float64 {
		o := odds(confidence) * odds(share) / odds(prior)
		return o / (1 + o)
	}
	for range 500 {
		// Two rows at the prior keep a small sample from running to 0 or 1.
		sum := 2 * prior
		for _, confidence := range confidences {
			sum += corrected(confidence)
		}
		next := sum / float64(len(confidences)+2)
		settled := math.Abs(next-share) < 1e-5
		if share = next; settled {
			break
		}
	}
	return corrected
}

// AUROC returns the chance that a positive row outranks a negative one, ties
// counting half. Weights may be nil. It is NaN if either kind is missing.
func AUROC(scores []float64, positive []bool, weights []float64) float64 {
	scores, positive, weights = slices.Clone(scores), slices.Clone(positive), slices.Clone(weights)
	if !slices.Contains(positive, true) || !slices.Contains(positive, false) {
		return math.NaN()
	}
	stat.SortWeightedLabeled(scores, positive, weights)
	hits, falseAlarms, _ := stat.ROC(nil, scores, positive, weights)
	return integrate.Trapezoidal(falseAlarms, hits)
}
