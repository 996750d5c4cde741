package accuracy

import (
	"math/rand/v2"
	"path"
	"slices"
	"testing"

	"github.com/turnout-router/turnout/classifier"
	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/router/model"
)

func TestGoalWithNoStrangers(t *testing.T) {
	s, _ := evaluate(t, "banking77/train", "--oos-share", "0", "--precision", "0.95")
	atLeast(t, "precision", s.precision, 94.5)
	atLeast(t, "coverage", s.coverage, 95)
	if s.calibrationError >= 3 {
		t.Errorf("the expected calibration error is %.1f%%", s.calibrationError)
	}
}

func TestUnlabelledTraffic(t *testing.T) {
	for name, floor := range map[string]float64{"clinc150/train_10": 85, "hint3-curekart/train": 85, "hint3-sofmattress/train": 80} {
		s, summary := evaluate(t, name, "--precision", "0.9", "--traffic", writeTexts(t, read(t, path.Dir(name)+"/test")))
		if summary.Evidence != model.Estimated {
			t.Errorf("%s: the evidence is %s", name, summary.Evidence)
		}
		atLeast(t, name+", precision", s.precision, floor)
	}
}

// TestCertifiedGoalsHold certifies on one half of the traffic and measures on the other.
func TestCertifiedGoalsHold(t *testing.T) {
	const splits = 200
	// Each goal is one that its set reaches at some thresholds and misses at others.
	for name, goal := range map[string]float64{"banking77/train_10": 0.95, "clinc150/train_10": 0.95, "hint3-curekart/train": 0.75, "hint3-sofmattress/train": 0.7} {
		file, _ := train(t, name)
		traffic := read(t, path.Dir(name)+"/test")
		decisions := route(t, file, traffic, "--explain")
		var certified, missed int
		var coverage float64
		for seed := range uint64(splits) {
			order := rand.New(rand.NewPCG(seed, 0)).Perm(len(traffic))
			seen, unseen := order[:len(order)/2], order[len(order)/2:]
			var curve classifier.Curve
			for _, threshold := range classifier.Thresholds(goal) {
				curve = append(curve, pointAt(threshold, seen, decisions, traffic))
			}
			if p, ok := curve.Certify(goal); ok {
				p = pointAt(p.Threshold, unseen, decisions, traffic)
				if certified, coverage = certified+1, coverage+p.Answered/float64(len(unseen)); p.Precision() < goal {
					missed++
				}
			}
		}
		t.Logf("%s: certified in %d of %d splits, at a mean coverage of %.1f; missed in %d", name, certified, splits, 100*coverage/float64(max(certified, 1)), missed)
		if float64(missed) > (1-classifier.CertifiedConfidence)*splits {
			t.Errorf("%s: the goal was missed in %d of %d splits", name, missed, splits)
		}
	}
}

func pointAt(threshold float64, rows []int, decisions []router.Decision, traffic []datasets.Example) classifier.Point {
	p := classifier.Point{Threshold: threshold}
	for _, row := range rows {
		if step, ok := decisions[row].Trace.At(threshold); ok {
			if p.Answered++; len(step.Intents) == 1 && slices.Equal(step.Intents, traffic[row].Intents) {
				p.Right++
			}
		}
	}
	return p
}
