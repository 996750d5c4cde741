package export

import (
	"slices"

	"github.com/turnout-router/turnout/classifier"
	"github.com/turnout-router/turnout/export/internal/onnx"
	"github.com/turnout-router/turnout/router/model"
)

// scores is a classifier.Scores for each text.
type scores struct{ values, familiarity onnx.Value }

// score mirrors Space.Apply and Head.Score.
func score(r *model.Rung, vectors onnx.Value, ngrams sparse) scores {
	g, h, intents := vectors.Graph(), r.Head, len(r.Head.Bias)
	times := func(x onnx.Value, t *classifier.Table, width int) onnx.Value {
		if t == nil {
			return x
		}
		weights := t.Floats(width)
		return x.Op("MatMul", onnx.Const(g, weights, len(weights)/width, width))
	}
	x := vectors.Sub(onnx.Const(g, r.Space.Center))
	x = times(normalize(times(x, r.Space.Fold, r.Space.Dim())), r.Space.Reduction, r.Space.Dim())
	cosines := multiply(x, h.Landmarks)
	values := onnx.Const(g, h.Bias)
	if h.Dense != nil {
		values = values.Add(times(x, h.Dense, intents))
	}
	if h.Ngrams != nil {
		weights, scale := h.Ngrams.Ints(intents)
		// The spare row is for padding to point at, should the vocabulary be empty.
		table := onnx.Const(g, slices.Concat(weights, make([]int8, intents)), len(weights)/intents+1, intents)
		values = values.Add(weightedRows(ngrams.value, table.At(ngrams.index).To(onnx.Float)).Mul(scale))
	}
	if h.Dual != nil {
		weights := h.Dual.Floats(intents)
		values = values.Add(cosines.Mul(h.Gamma).Sub(h.Gamma).Op("Exp").Op("MatMul", onnx.Const(g, weights, len(weights)/intents, intents)))
	}
	return scores{values, cosines.Columns(0, h.InScope).Reduce("Max")}
}

// A verdict is a classifier.Verdict for each text, with two of its scores.
type verdict struct {
	// intents has a row for each text, padded with -1.
	intents, confidence, inScope onnx.Value
	top, runnerUp                onnx.Value
}

// judge mirrors Rung.Judge. known is each text's share of known n-grams.
func judge(r *model.Rung, s scores, known onnx.Value) verdict {
	cut, ranked := r.Calibration.Cut, 2
	if cut != nil {
		ranked = len(r.Head.Bias)
	}
	values, intents := s.values.Top(ranked)
	v := verdict{intents: intents.Columns(0, 1), top: values.Column(0), runnerUp: values.Column(1)}
	margin := v.top.Sub(v.runnerUp)
	if cut != nil {
		count := values.Above(*cut).Count()
		margin = values.Sub(*cut).Op("Abs").Reduce("Min")
		margin = margin.Unless(count.Equal(0), margin.Op("Neg"))
		v.intents = intents.Only(intents.Size(1).Range().Below(count.Op("Max", 1).Axis(1)), -1)
	}
	chance := func(w classifier.Weights) onnx.Value {
		term := func(x onnx.Value, weight float64) onnx.Value { return x.To(onnx.Double).Mul(weight) }
		z := term(v.top, w.Top).Add(term(margin, w.Margin)).Add(term(s.familiarity, w.Familiarity)).Add(w.Bias)
		return z.Op("Neg").Op("Exp").Add(1).Op("Reciprocal")
	}
	noise := s.familiarity.Below(r.Noise.Familiarity).And(known.Below(r.Noise.Known))
	guarded := func(x onnx.Value) onnx.Value { return x.Unless(noise, x.Op("Min", model.NoiseConfidence)) }
	inScope := chance(r.Calibration.InScope)
	v.confidence, v.inScope = guarded(inScope.Mul(chance(r.Calibration.Right))), guarded(inScope)
	return v
}
