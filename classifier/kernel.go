package classifier

import (
	"cmp"
	"context"
	"slices"

	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/kernels/dense"
	"github.com/turnout-router/turnout/internal/parallel"
)

// The kernel is exp(gamma·(cosine − 1)) + ngramWeight·(n-gram cosine).
const (
	// Tuning draws strangers towards the intents too, but less close than their own texts, so it needs a narrower kernel.
	frozenGamma, tunedGamma = 2, 4

	ngramWeight = 0.4
	ridge       = 0.1
	// maxLandmarks bounds the memory of a fit, which is quadratic, and the cost of a decision.
	maxLandmarks = 16_384
)

// KernelBudget returns the most rows that FitKernel takes.
func KernelBudget(intents int) int { return min(maxLandmarks, weightBudget/intents) }

// A KernelFit is a fitted kernel head with what it takes to score it on held-out rows.
type KernelFit struct {
	Head *Head
	// The data, and so the rows of these matrices, are in the order of the landmarks.
	data     Data
	inverse  *dense.Lower
	dual     dense.Matrix
	landmark []int // of each row of the caller's data
}

// FitKernel fits kernel ridge regression to targets of 1 for a row's intents
// and 0 for the others. Every row becomes a landmark.
func FitKernel(ctx context.Context, d Data) (*KernelFit, error) {
	rows := len(d.Inputs)
	h := &Head{Bias: make([]float32, d.Intents), Gamma: frozenGamma}
	if d.Tuned {
		h.Gamma = tunedGamma
	}
	h.setLandmarks(d, rows)
	f := &KernelFit{Head: h, data: d.Subset(h.Rows), landmark: make([]int, rows)}
	targets := dense.New(rows, d.Intents)
	for i, row := range h.Rows {
		f.landmark[row] = i
		for _, intent := range d.Labels[row] {
			targets.Row(i)[intent] = 1
		}
	}
	f.inverse = gram(f.data, h.Gamma)
	if err := f.inverse.InvertFactor(ctx); err != nil {
		return nil, err
	}
	f.dual = f.inverse.Solve(targets)

	// The n-gram part of the kernel is linear, so it folds into one weight for each n-gram.
	ngramWeights := dense.New(d.Features, d.Intents)
	for i, in := range f.data.Inputs {
		for j, feature := range in.Ngrams.Index {
			kernels.Axpy(ngramWeight*in.Ngrams.Value[j], f.dual.Row(i), ngramWeights.Row(int(feature)))
		}
	}
	h.Ngrams = newTable(ngramWeights, 1)
	h.setDual(f.dual, d.Inputs)
	return f, nil
}

// gram returns the kernel between all rows, with the ridge on its diagonal.
func gram(d Data, gamma float32) *dense.Lower {
	// The commonest n-grams meet in most pairs of rows, so a dense product is
	// quicker for them. The others go through lists of the rows that have them.
	const commonest = 512
	type posting struct {
		row   int32
		value float32
	}
	x, common, postings := vectors(d.Inputs), dense.New(len(d.Inputs), commonest), make([][]posting, d.Features)
	for i, in := range d.Inputs {
		for j, feature := range in.Ngrams.Index {
			if feature < commonest {
				common.Row(i)[feature] = in.Ngrams.Value[j]
			} else {
				postings[feature] = append(postings[feature], posting{int32(i), in.Ngrams.Value[j]})
			}
		}
	}
	lower := dense.NewLower(len(d.Inputs))
	lower.Fill(func(first int, panel dense.Matrix) {
		end := first + panel.Rows
		dense.MulSerial(panel, 1, x.Slice(first, end, 0, x.Cols), false, x.Slice(0, panel.Cols, 0, x.Cols), true, 0)
		for i := range panel.Rows {
			row, ngrams := panel.Row(i), d.Inputs[first+i].Ngrams
			kernels.Exp(row, gamma, -gamma)
			row[first+i] += ridge
			for j, feature := range ngrams.Index {
				weight := ngramWeight * ngrams.Value[j]
				for _, p := range postings[feature] {
					if int(p.row) > first+i {
						break
					}
					row[p.row] += weight * p.value
				}
			}
		}
		dense.MulSerial(panel, ngramWeight, common.Slice(first, end, 0, commonest), false, common.Slice(0, panel.Cols, 0, commonest), true, 1)
	})
	return lower
}

// Without returns, for each group of rows, the scores that its rows get from
// the head fitted to all other rows. No refit is needed: with A the inverse of
// the kernel matrix, the errors on a group G are A[G,G]⁻¹·dual[G].
func (f *KernelFit) Without(ctx context.Context, groups [][]int) ([][]Scores, error) {
	sorted := make([][]int, len(groups))
	for g, rows := range groups {
		sorted[g] = Pick(f.landmark, rows)
		slices.Sort(sorted[g])
	}
	blocks := f.inverse.InverseBlocks(sorted)
	scores, errs := make([][]Scores, len(groups)), make([]error, len(groups))
	parallel.For(len(groups), func(g int) {
		var misses dense.Matrix
		if misses, errs[g] = f.misses(ctx, blocks[g], sorted[g]); errs[g] != nil {
			return
		}
		for _, row := range groups[g] {
			at, _ := slices.BinarySearch(sorted[g], f.landmark[row])
			values := misses.Row(at)
			kernels.Scale(-1, values)
			for _, intent := range f.data.Labels[f.landmark[row]] {
				values[intent]++
			}
			scores[g] = append(scores[g], Scores{Values: values})
		}
	})
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	f.setFamiliarity(groups, sorted, scores)
	return scores, nil
}

// misses returns the targets less the held-out scores of a group's landmarks.
func (f *KernelFit) misses(ctx context.Context, block dense.Matrix, landmarks []int) (dense.Matrix, error) {
	dual := dense.New(len(landmarks), f.dual.Cols)
	for i, landmark := range landmarks {
		copy(dual.Row(i), f.dual.Row(landmark))
	}
	if len(landmarks) == 1 {
		kernels.Scale(1/block.Data[0], dual.Data)
		return dual, nil
	}
	system := dense.NewLower(block.Rows)
	system.Fill(func(first int, panel dense.Matrix) {
		for i := range panel.Rows {
			copy(panel.Row(i), block.Row(first+i))
		}
	})
	if err := system.InvertFactor(ctx); err != nil {
		return dual, err
	}
	return system.Solve(dual), nil
}

// setFamiliarity finds each row's nearest in-scope landmark outside its group.
func (f *KernelFit) setFamiliarity(groups, landmarks [][]int, scores [][]Scores) {
	type member struct{ group, position int }
	var members []member
	var inputs []Input
	for g, rows := range groups {
		for i, row := range rows {
			members, inputs = append(members, member{g, i}), append(inputs, f.data.Inputs[f.landmark[row]])
		}
	}
	parallel.Chunks(len(inputs), 2*ScoreBlock, func(lo, hi int) {
		withCosines(f.Head.Landmarks, inputs[lo:hi], func(cosines dense.Matrix) {
			for i, m := range members[lo:hi] {
				row := cosines.Row(i)
				for _, landmark := range landmarks[m.group] {
					row[landmark] = -1
				}
				scores[m.group][m.position].Familiarity = kernels.Max(row[:f.Head.InScope])
			}
		})
	})
}
