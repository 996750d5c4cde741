package training

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/turnout-router/turnout/classifier"
	"github.com/turnout-router/turnout/embedding"
	"github.com/turnout-router/turnout/internal/parallel"
	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/router/model"
)

const (
	// accuracyAllowance is the accuracy that the static rung may cost.
	accuracyAllowance = 0.002
	// detectionAllowance is how much more often, in proportion, it may let a request out of
	// scope outrank one in scope. Left-out intents are mostly close twins of kept ones, which
	// no cheap head can tell apart, so rows labelled out of scope get a stricter allowance.
	detectionAllowance, labelledAllowance = 0.25, 0.05
	// A small file tends to repeat its author's words, which flatters a head that leans on
	// them. The floor is therefore at least 1 − rows/trustedRows, whatever the rows show.
	trustedRows = 15_000
	// leastShare of the rows is the least that makes the rung worth keeping.
	leastShare = 0.05
)

const (
	// staticComponents of the encoder's static vector classify as well as all of it, at a third of the cost.
	// Below reducedFrom rows the head is quick without that, and the components would only know those rows.
	staticComponents, reducedFrom = 128, 3000
	// The static head must stay quick, so its landmarks are bounded in number and in bytes.
	staticRows, staticBytes = 10_240, 6 << 20
	// screenRows are enough for a head that only looks for compound requests.
	screenRows = 4096
)

// fitStatic fits the kernel head to vectors that need no transformer layer.
func (t *trainer) fitStatic(ctx context.Context) (f *fitted, err error) {
	m, vectors := t.model, make([][]float32, len(t.texts))
	parallel.Chunks(len(vectors), 256, func(lo, hi int) {
		for row := lo; row < hi; row++ {
			vectors[row] = m.StaticVector(nil, t.texts[row], m.Tokenize(t.texts[row]))
		}
	})
	// Keyboard noise and rare names have much the same static vector, so spelling alone decides here.
	noise := model.Noise{Known: 0.2, Familiarity: 2}
	f = &fitted{Rung: &model.Rung{Kind: Kernel, Noise: noise, Space: classifier.FitSpace(vectors)}}
	if m.Encoder != nil && len(f.Space.Center) > staticComponents && len(vectors) > reducedFrom {
		f.Space = f.Space.Reduced(vectors, staticComponents)
	}
	budget := min(staticRows, staticBytes/(f.Space.Dim()+2*len(t.names)))
	if !t.wants(router.StaticRung) || m.Embedding != nil && m.Embedder.Backend == embedding.Ngram {
		f.Floor, budget = model.Never, min(budget, screenRows)
	}
	defer t.stage("Fitting the static head", 1)(1)
	f.Head, f.heldOut, err = t.fitKernel(ctx, t.view(vectors, f.Space).Data, max(budget, len(t.names)+1), t.folds, f.Answers() && t.OOSShare > 0)
	return f, err
}

// setFloor lets the static rung take as many rows as it can within the
// allowances, and calibrates the embedding rung on the rest.
func (t *trainer) setFloor(static, embedded *judged) {
	confidences := make([]float64, len(t.trials))
	var rows []int
	for i, tr := range t.trials {
		if confidences[i] = static.confidence(i); tr.inScope() && tr.rule == nil {
			rows = append(rows, i)
		}
	}
	slices.SortStableFunc(rows, func(a, b int) int { return cmp.Compare(confidences[b], confidences[a]) })

	// One standard error is added to the loss, so that it stays within the allowance on new rows too.
	taken, gains, losses := 0, 0.0, 0.0
	for _, i := range rows {
		if was, is := embedded.readings[i].Right, static.readings[i].Right; was && !is {
			losses++
		} else if is && !was {
			gains++
		}
		if losses-gains+math.Sqrt(losses+gains+1) > accuracyAllowance*float64(len(rows)) || confidences[i] < 1-float64(len(t.examples))/trustedRows {
			break
		}
		taken++
	}

	// detection calibrates for a floor, and returns how well confidence then tells requests
	// in scope from all others, and from the rows that are labelled out of scope.
	detection := func(floor float64) (all, labelled float64) {
		static.Floor = floor
		embedded.calibrate(func(i int) bool { return t.trials[i].rule == nil && confidences[i] < floor })
		ladder := func(i int) float64 {
			if confidences[i] < floor {
				return embedded.confidence(i)
			}
			return confidences[i]
		}
		return t.detection(ladder, true), t.detection(ladder, false)
	}
	aloneAll, aloneLabelled := detection(model.Never)
	holds := func(taken int) bool {
		// An area is NaN where there is nothing to tell apart, and then it cannot be exceeded.
		all, labelled := detection(confidences[rows[taken-1]])
		exceeded := aloneAll-all > detectionAllowance*(1-aloneAll) || aloneLabelled-labelled > labelledAllowance*(1-aloneLabelled)
		return !exceeded
	}
	for most, step := taken, 1+len(rows)/25; taken > 0 && float64(taken) >= leastShare*float64(len(rows)); taken -= step {
		if !holds(taken) {
			continue
		}
		// Each row that is won back from the last step saves a run of the encoder.
		for range 3 {
			if step /= 2; taken+step < most && holds(taken+step) {
				taken += step
			}
		}
		detection(confidences[rows[taken-1]])
		return
	}
	detection(model.Never)
}
