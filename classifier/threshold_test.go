package classifier

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestStatisticsMatchSciPy(t *testing.T) {
	ref, _, _ := loadReference(t)
	if got := AUROC(ref.Scores, ref.Positive, ref.Weights); math.Abs(got-ref.AUROC) > 1e-6 {
		t.Errorf("AUROC is %v, want %v", got, ref.AUROC)
	}
	for _, b := range ref.Bounds {
		if got := (Point{Right: b[0], Answered: b[1]}).lowerBound(0.1); math.Abs(got-b[2]) > 1e-6 {
			t.Errorf("the bound of %v of %v is %v, want %v", b[0], b[1], got, b[2])
		}
	}
	// 0.9³² is the first power below the test's level of 0.035.
	if got := AnswersNeeded(1, 0.9); got != 32 {
		t.Errorf("%v perfect answers prove 90%%", got)
	}
}

func TestSolve(t *testing.T) {
	curve := Curve{{0.9, 2, 2}, {0.8, 50, 47}, {0.7, 80, 70}, {0.6, 100, 80}}
	for goal, want := range map[float64]float64{0.8: 0.6, 0.85: 0.7, 0.9: 0.8} {
		if p, ok := curve.Solve(goal); !ok || p.Threshold != want {
			t.Errorf("goal %v: got %v, %v", goal, p, ok)
		}
	}
	if p, ok := curve.Solve(0.99); ok || p.Threshold != 0.8 {
		t.Errorf("two lucky answers gave %v, %v", p, ok)
	}
}

// drawCurve samples traffic whose confidence is uniform and calibrated, so that the true precision at t is (1+t)/2.
func drawCurve(random *rand.Rand, rows int, goal float64) Curve {
	var curve Curve
	for _, threshold := range Thresholds(goal) {
		curve = append(curve, Point{Threshold: threshold})
	}
	for range rows {
		confidence := random.Float64()
		right := random.Float64() < confidence
		for i := range curve {
			if confidence >= curve[i].Threshold {
				if curve[i].Answered++; right {
					curve[i].Right++
				}
			}
		}
	}
	return curve
}

func TestCertifiedGoalsAreRarelyFalse(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var certified, missed int
	for range 300 {
		if p, ok := drawCurve(random, 2000, 0.85).Certify(0.85); ok {
			if certified++; (1+p.Threshold)/2 < 0.85 {
				missed++
			}
		}
	}
	if certified < 280 || missed > 30 {
		t.Errorf("of 300 samples, %d were certified and %d of those miss the goal", certified, missed)
	}
}

func TestTooFewRowsSayHowManyAreNeeded(t *testing.T) {
	few := Curve{{0.9, 10, 10}, {0.5, 20, 20}}
	if _, ok := few.Certify(0.9); ok {
		t.Error("20 answers proved 90%")
	}
	needed := few.RowsNeeded(0.9, 40)
	if _, ok := (Curve{{0.5, float64(needed) / 2, float64(needed) / 2}}).Certify(0.9); !ok || needed > 200 {
		t.Errorf("asked for %d rows", needed)
	}
	if got := (Curve{{0.5, 500, 400}}).RowsNeeded(0.9, 500); got != 0 {
		t.Errorf("a precision of 80%% asked for %d rows", got)
	}
}

func TestReweighFindsTheShareOfRightAnswers(t *testing.T) {
	// Right answers score N(1, 1) and wrong ones N(-1, 1), so the likelihood ratio is exp(2x).
	random := rand.New(rand.NewPCG(2, 2))
	const prior, share = 0.8, 0.3
	confidences := make([]float64, 20_000)
	for i := range confidences {
		x := random.NormFloat64() - 1
		if random.Float64() < share {
			x += 2
		}
		confidences[i] = sigmoid(2*x + math.Log(prior/(1-prior)))
	}
	if got := Reweigh(confidences, prior)(prior); math.Abs(got-share) > 0.02 {
		t.Errorf("the share is %v", got)
	}
}

func TestCalibrationRecoversKnownChances(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	truth := Weights{-1, Evidence{1, 5, 0.5}}
	trials := make([]Trial, 20_000)
	for i := range trials {
		e := Evidence{0.5 + random.Float64()/2, random.Float64() / 2, random.Float64()}
		trials[i] = Trial{e, true, random.Float64() < truth.chance(e), 1}
	}
	c := Calibrate(trials, nil, true)
	for _, trial := range trials[:100] {
		if got, want := c.Confidence(trial.Evidence), truth.chance(trial.Evidence); math.Abs(got-want) > 0.03 {
			t.Fatalf("%+v: got %v, want %v", trial.Evidence, got, want)
		}
	}
	scores := Scores{Values: []float32{0.1, 0.7, 0.4, 0}, Familiarity: 0.5}
	v := c.Judge(scores)
	intents, chances := c.Alternatives(scores, v, 5)
	if total := v.Confidence + chances[0] + chances[1] + chances[2]; !slices.Equal(intents, []int{2, 0, 3}) || math.Abs(total-1) > 1e-5 {
		t.Errorf("alternatives %v at %v beside %+v", intents, chances, v)
	}
}

func TestMultiLabelCut(t *testing.T) {
	scores := []Scores{{Values: []float32{0.9, 0.6, 0.1}}, {Values: []float32{0.2, 0.8, 0}}}
	cut := FitCut(scores, [][]int{{0, 1}, {1}})
	intents, evidence := Read(scores[0], &cut)
	if math.Abs(float64(cut)-0.4) > 1e-6 || !slices.Equal(intents, []int{0, 1}) || math.Abs(evidence.Margin-0.2) > 1e-6 {
		t.Errorf("cut %v gives %v with %+v", cut, intents, evidence)
	}
}
