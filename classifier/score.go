package classifier

import (
	"math"
	"slices"

	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/kernels/dense"
	"github.com/turnout-router/turnout/internal/parallel"
)

// Scores is a head's reading of one input.
type Scores struct {
	Values []float32
	// Familiarity is the cosine to the nearest in-scope landmark.
	Familiarity float32
}

// ScoreBlock inputs share one pass over the landmarks.
const ScoreBlock = 12

// Score scores the inputs on all threads. A result does not depend on the other inputs.
func (h *Head) Score(inputs []Input) []Scores {
	h.cutOnce.Do(h.cut)
	scores := make([]Scores, len(inputs))
	parallel.Chunks(len(inputs), ScoreBlock, func(lo, hi int) { h.scoreBlock(scores[lo:hi], inputs[lo:hi]) })
	return scores
}

// A section is a run of landmarks with their weights. It is scored by itself, so its
// kernel values stay in the nearest cache, and cores can share the work on a single text.
type section struct {
	landmarks *kernels.Matrix
	dual      *kernels.Precise
	inScope   int
}

// cut makes sections in pairs, so that two cores get equal shares. Each is rounded by itself, so they must not depend on the machine.
func (h *Head) cut() {
	const landmarksInPair = 5120
	count, _ := h.Landmarks.Dims()
	pairs := 1 + count/landmarksInPair
	size := (count/(2*pairs)/kernels.GroupRows + 1) * kernels.GroupRows
	for lo := 0; lo < count; lo += size {
		hi := min(lo+size, count)
		s := section{landmarks: h.Landmarks.Outputs(lo, hi), inScope: min(h.InScope, hi) - lo}
		if h.Dual != nil {
			s.dual = h.Dual.weights.Inputs(lo, hi)
		}
		h.sections = append(h.sections, s)
	}
}

func (h *Head) scoreBlock(scores []Scores, inputs []Input) {
	// Each section gives a part of every score, and then a familiarity for each input.
	n, intents := len(inputs), len(h.Bias)
	size, pooled := n*(intents+1), floatScratch.Get().(*[]float32)
	defer floatScratch.Put(pooled)
	parts := resized(pooled, len(h.sections)*size)
	scoreSections := func(lo, hi int) {
		for i := lo; i < hi; i++ {
			part := parts[i*size:][:size]
			h.sections[i].score(part[:n*intents], part[n*intents:], inputs, h.Gamma)
		}
	}
	// A few inputs only wait for the weights, which arrive sooner if idle cores fetch some.
	const worthSharing = 256 << 10
	if count, dim := h.Landmarks.Dims(); n < ScoreBlock && count*dim > worthSharing {
		parallel.ShareBrief(len(h.sections), scoreSections)
	} else {
		scoreSections(0, len(h.sections))
	}

	values := slices.Repeat(h.Bias, n)
	for i, in := range inputs {
		s := Scores{values[i*intents:][:intents:intents], -math.MaxFloat32}
		for part := range slices.Chunk(parts, size) {
			kernels.Axpy(1, part[i*intents:][:intents], s.Values)
			s.Familiarity = max(s.Familiarity, part[n*intents+i])
		}
		if h.Dense != nil {
			h.Dense.add(s.Values, h.Dense.all, in.Vector)
		}
		if h.Ngrams != nil {
			h.Ngrams.add(s.Values, in.Ngrams.Index, in.Ngrams.Value)
		}
		scores[i] = s
	}
}

func (s section) score(values, familiarity []float32, inputs []Input, gamma float32) {
	withCosines(s.landmarks, inputs, func(cosines dense.Matrix) {
		for i := range inputs {
			if familiarity[i] = -math.MaxFloat32; s.inScope > 0 {
				familiarity[i] = kernels.Max(cosines.Row(i)[:s.inScope])
			}
		}
		if clear(values); s.dual != nil {
			kernels.Exp(cosines.Data, gamma, -gamma)
			s.dual.Add(values, cosines.Data, len(inputs))
		}
	})
}

// withCosines calls use with the inputs' cosines to the landmarks, which it may overwrite.
func withCosines(landmarks *kernels.Matrix, inputs []Input, use func(cosines dense.Matrix)) {
	count, dim := landmarks.Dims()
	pooled := floatScratch.Get().(*[]float32)
	defer floatScratch.Put(pooled)
	room := resized(pooled, len(inputs)*(count+dim))
	cosines, vectors := room[:len(inputs)*count], room[len(inputs)*count:]
	for i, in := range inputs {
		copy(vectors[i*dim:], in.Vector)
	}
	landmarks.Apply(cosines, vectors, len(inputs))
	use(dense.Of(len(inputs), count, cosines))
}

// Nearest returns the n landmarks most like the input, the nearest first, and their cosines.
func (h *Head) Nearest(in Input, n int) (landmarks []int, cosines []float32) {
	withCosines(h.Landmarks, []Input{in}, func(all dense.Matrix) {
		landmarks = Largest(all.Row(0), n)
		cosines = Pick(all.Row(0), landmarks)
	})
	return landmarks, cosines
}
