package classifier

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"
)

// A term is a direction in the evidence, with a normal prior on its coefficient.
type term struct {
	Evidence
	mean, deviation float64
}

// regress returns the most probable logistic model of an outcome over the terms.
func regress(trials []Trial, outcome func(Trial) bool, usualBias float64, terms []term) Weights {
	const biasDeviation = 8
	means, precisions := []float64{usualBias}, []float64{1.0 / (biasDeviation * biasDeviation)}
	for _, t := range terms {
		means, precisions = append(means, t.mean), append(precisions, 1/(t.deviation*t.deviation))
	}
	size := len(means)
	features, targets := make([]float64, 0, size*len(trials)), make([]float64, len(trials))
	for i, trial := range trials {
		features = append(features, 1)
		for _, t := range terms {
			features = append(features, t.dot(trial.Evidence))
		}
		if outcome(trial) {
			targets[i] = 1
		}
	}
	each := func(w []float64, visit func(x []float64, logit, target, weight float64)) {
		for i, trial := range trials {
			x := features[i*size:][:size]
			visit(x, floats.Dot(w, x), targets[i], trial.Weight)
		}
	}
	problem := optimize.Problem{
		Func: func(w []float64) (loss float64) {
			for j := range w {
				loss += precisions[j] * (w[j] - means[j]) * (w[j] - means[j]) / 2
			}
			each(w, func(_ []float64, z, target, weight float64) { loss += weight * (softplus(z) - target*z) })
			return loss
		},
		Grad: func(gradient, w []float64) {
			floats.MulTo(gradient, floats.SubTo(gradient, w, means), precisions)
			each(w, func(x []float64, z, target, weight float64) {
				floats.AddScaled(gradient, weight*(sigmoid(z)-target), x)
			})
		},
		Hess: func(hessian *mat.SymDense, w []float64) {
			sums := make([]float64, size*size)
			for j, precision := range precisions {
				sums[j*size+j] = precision
			}
			each(w, func(x []float64, z, _, weight float64) {
				p := sigmoid(z)
				for j := range x {
					floats.AddScaled(sums[j*size:][:size], weight*p*(1-p)*x[j], x)
				}
			})
			hessian.CopySym(mat.NewSymDense(size, sums))
		},
	}
	// The problem is convex, so an error only says that the line search ran out of digits.
	result, _ := optimize.Minimize(problem, means, &optimize.Settings{GradientThreshold: 1e-2, MajorIterations: 50}, &optimize.Newton{})
	if size == 2 && result.X[1] < 0 {
		// Stronger evidence never lowers the chance; at worst it says nothing.
		return regress(trials, outcome, 0, nil)
	}
	w := Weights{Bias: result.X[0]}
	for j, t := range terms {
		coefficient := result.X[j+1]
		w.Evidence = Evidence{w.Top + coefficient*t.Top, w.Margin + coefficient*t.Margin, w.Familiarity + coefficient*t.Familiarity}
	}
	return w
}
