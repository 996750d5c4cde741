package classifier

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"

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

func (w Weights) chance(e Evidence) float64 {
	return sigmoid(w.Bias + w.Top*e.Top + w.Margin*e.Margin + w.Familiarity*e.Familiarity)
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
	// The margin's weight says how fast the odds fall with the score.
	steepness := float32(max(c.Right.Margin, 0))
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
func Calibrate(trials []Trial, cut *float32) Calibration {
	// Heads score on different scales; this one puts a typical top score at 0.75.
	var sum, count float64
	for _, t := range trials {
		if t.InScope {
			sum, count = sum+math.Abs(t.Top), count+1
		}
	}
	scale := 0.75 * (count + 1) / (sum + 0.75)

	// Left-out intents are nearer than real strangers, and a free fit to them ranks real ones
	// worse than this fixed blend does. Only its slope and offset are fitted.
	blend := Evidence{scale, scale / 2, 1}
	if cut != nil {
		blend.Margin = 0
	}
	var scope, right regression
	for _, t := range trials {
		scope.add(t.InScope, t.Weight, 1, blend.Top*t.Top+blend.Margin*t.Margin+blend.Familiarity*t.Familiarity)
		if t.InScope {
			right.add(t.Right, t.Weight, 1, scale*t.Top, scale*t.Margin, t.Familiarity)
		}
	}
	c := Calibration{Cut: cut, InScope: Weights{Bias: 30}}
	if slices.ContainsFunc(trials, func(t Trial) bool { return !t.InScope && t.Weight > 0 }) {
		w := scope.fit([]float64{-4, 4}, []float64{10, 8})
		slope := max(w[1], 0)
		c.InScope = Weights{w[0], Evidence{slope * blend.Top, slope * blend.Margin, slope * blend.Familiarity}}
	}
	w := right.fit([]float64{-1.5, 1, 7, 1}, []float64{4, 2, 4, 1.5})
	c.Right = Weights{w[0], Evidence{w[1] * scale, w[2] * scale, w[3]}}
	return c
}

// regression gathers the rows of a small weighted logistic regression.
type regression struct {
	features, weights []float64
	outcomes          []bool
}

func (r *regression) add(outcome bool, weight float64, features ...float64) {
	r.features, r.weights, r.outcomes = append(r.features, features...), append(r.weights, weight), append(r.outcomes, outcome)
}

// fit returns the most probable coefficients under independent normal priors.
func (r *regression) fit(means, deviations []float64) []float64 {
	size := len(means)
	problem := optimize.Problem{
		Func: func(w []float64) (loss float64) {
			for j := range w {
				loss += math.Pow((w[j]-means[j])/deviations[j], 2) / 2
			}
			r.each(w, func(_ []float64, z, target, weight float64) { loss += weight * (softplus(z) - target*z) })
			return loss
		},
		Grad: func(gradient, w []float64) {
			for j := range w {
				gradient[j] = (w[j] - means[j]) / (deviations[j] * deviations[j])
			}
			r.each(w, func(x []float64, z, target, weight float64) { floats.AddScaled(gradient, weight*(sigmoid(z)-target), x) })
		},
		Hess: func(hessian *mat.SymDense, w []float64) {
			sums := make([]float64, size*size)
			r.each(w, func(x []float64, z, _, weight float64) {
				p := sigmoid(z)
				for j := range x {
					floats.AddScaled(sums[j*size:][:size], weight*p*(1-p)*x[j], x)
				}
			})
			for j := range w {
				sums[j*size+j] += 1 / (deviations[j] * deviations[j])
			}
			hessian.CopySym(mat.NewSymDense(size, sums))
		},
	}
	// The problem is convex, so an error only says that the line search ran out of digits.
	result, _ := optimize.Minimize(problem, means, &optimize.Settings{GradientThreshold: 1e-3, MajorIterations: 50}, &optimize.Newton{})
	return result.X
}

func (r *regression) each(w []float64, visit func(x []float64, logit, target, weight float64)) {
	for i, weight := range r.weights {
		x, target := r.features[i*len(w):][:len(w)], 0.0
		if r.outcomes[i] {
			target = 1
		}
		visit(x, floats.Dot(w, x), target, weight)
	}
}

// FitCut returns the score above which an intent should be part of a
// multi-label answer: the one with the best micro-F1 on held-out scores.
func FitCut(scores []Scores, labels [][]int) float32 {
	type candidate struct {
		score float32
		right bool
	}
	var candidates []candidate
	var hits, answers, wanted float64
	for i, s := range scores {
		wanted += float64(len(labels[i]))
		for rank, intent := range Largest(s.Values, len(labels[i])+5) {
			if right := slices.Contains(labels[i], intent); rank > 0 {
				candidates = append(candidates, candidate{s.Values[intent], right})
			} else if answers++; right { // The best intent is always in the answer.
				hits++
			}
		}
	}
	if len(candidates) == 0 {
		return 0.5
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
	cut, best := candidates[0].score, hits/(answers+wanted)
	for i, c := range candidates[:len(candidates)-1] {
		if answers++; c.right {
			hits++
		}
		if f1 := hits / (answers + wanted); f1 > best {
			cut, best = (c.score+candidates[i+1].score)/2, f1
		}
	}
	return cut
}
