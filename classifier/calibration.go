package classifier

import (
	"math"
	"slices"

	"github.com/turnout-router/turnout/internal/kernels"
)

// A Calibration turns a head's scores into an answer and the chance that it is
// right. That chance is the product of two logistic models over the Evidence:
// that the request is in scope, and that the answer is right if it is.
type Calibration struct {
	// Cut is set for multi-label data: every intent that scores above it is part of the answer.
	Cut     *float32 `json:"cut,omitempty"`
	InScope Weights  `json:"in_scope"`
	Right   Weights  `json:"right"`
}

// Evidence is what confidence is computed from.
type Evidence struct {
	Top float64 `json:"top"`
	// Margin is the lead over the second score or, with a Cut, the distance of the closest score from it.
	Margin      float64 `json:"margin"`
	Familiarity float64 `json:"familiarity"`
}

// Weights is a logistic model over Evidence.
type Weights struct {
	Bias float64 `json:"bias"`
	Evidence
}

func (w Weights) chance(e Evidence) float64 { return sigmoid(w.Bias + w.dot(e)) }

func (e Evidence) dot(other Evidence) float64 {
	return e.Top*other.Top + e.Margin*other.Margin + e.Familiarity*other.Familiarity
}

// A Verdict is a head's answer.
type Verdict struct {
	// Intents holds at least one intent, the best first.
	Intents    []int
	Confidence float64
	InScope    float64
}

// Read returns the answer that the scores give and the evidence for it.
func Read(s Scores, cut *float32) ([]int, Evidence) {
	best := Largest(s.Values, 2)
	top := s.Values[best[0]]
	margin, count := top-s.Values[best[1]], 0
	if cut != nil {
		margin = math.MaxFloat32
		for _, v := range s.Values {
			margin = min(margin, max(v-*cut, *cut-v))
			if v > *cut {
				count++
			}
		}
		if count == 0 {
			margin = -margin
		}
	}
	if count > len(best) {
		best = Largest(s.Values, count)
	}
	return best[:max(count, 1)], Evidence{float64(top), float64(margin), float64(s.Familiarity)}
}

// Judge returns the answer and its confidence.
func (c *Calibration) Judge(s Scores) Verdict {
	intents, evidence := Read(s, c.Cut)
	return Verdict{intents, c.Confidence(evidence), c.InScope.chance(evidence)}
}

// Confidence returns the chance that an answer with this evidence is right.
func (c *Calibration) Confidence(e Evidence) float64 { return c.InScope.chance(e) * c.Right.chance(e) }

// Alternatives returns the n best intents outside the verdict. They share the
// chance that the request is in scope and the verdict wrong.
func (c *Calibration) Alternatives(s Scores, v Verdict, n int) (intents []int, chances []float64) {
	shares := slices.Clone(s.Values)
	intents = Largest(shares, n+len(v.Intents))[len(v.Intents):]
	if len(intents) == 0 {
		return nil, nil
	}
	// The weights of the top score and the margin say how fast the odds fall with the score.
	steepness := float32(max(c.Right.Top+c.Right.Margin, 0))
	kernels.Exp(shares, steepness, -steepness*shares[intents[0]])
	for _, intent := range v.Intents {
		shares[intent] = 0
	}
	var total float32
	for _, share := range shares {
		total += share
	}
	chances = make([]float64, len(intents))
	for i, intent := range intents {
		chances[i] = min(v.Confidence, (v.InScope-v.Confidence)*float64(shares[intent]/total))
	}
	return intents, chances
}

// A Trial is a head's result on a row that it was not fitted to.
type Trial struct {
	Evidence
	InScope, Right bool
	// Weight is how many rows the trial counts for.
	Weight float64
}

// Calibrate fits both models to held-out trials. Weak priors keep them sensible
// on a handful of trials. With no trial out of scope, every request counts as in scope.
//
// Left-out intents are nearer than real strangers, so a free fit to them ranks
// real ones worse than one fixed blend of the evidence does. InScope always
// follows that blend. So does Right in a rung that faces the hard requests
// (last), when strangers cause more wrong answers than confused intents do.
func Calibrate(trials []Trial, cut *float32, last bool) Calibration {
	var topSum, known, strangers, confused float64
	for _, t := range trials {
		if !t.InScope {
			strangers += t.Weight
		} else if topSum, known = topSum+math.Abs(t.Top), known+1; !t.Right {
			confused += t.Weight
		}
	}
	// Heads score on different scales; this one puts a typical top score at 0.75.
	scale := 0.75 * (known + 1) / (topSum + 0.75)
	blend := []term{{Evidence{scale, scale / 2, 1}, 4, 8}}
	if cut != nil {
		blend[0].Margin = 0
	}
	c := Calibration{Cut: cut, InScope: Weights{Bias: 30}}
	if strangers > 0 {
		c.InScope = regress(trials, func(t Trial) bool { return t.InScope }, -4, blend)
	}
	terms, bias := blend, -4.0
	if cut != nil || !last || strangers <= confused {
		terms, bias = []term{{Evidence{Top: scale}, 1, 2}, {Evidence{Margin: scale}, 7, 4}, {Evidence{Familiarity: 1}, 1, 1.5}}, -1.5
	}
	inScope := slices.DeleteFunc(slices.Clone(trials), func(t Trial) bool { return !t.InScope })
	c.Right = regress(inScope, func(t Trial) bool { return t.Right }, bias, terms)
	return c
}
