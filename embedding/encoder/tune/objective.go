package tune

import (
	"math"
	"slices"

	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/kernels/dense"
)

// sharpness multiplies cosines before the softmax.
const sharpness = 16

// An objective is the loss: the cross-entropy of a softmax over the cosines
// between a text's vector and a learned prototype of each class. A text's
// target is shared equally among its classes.
type objective struct {
	prototypes dense.Matrix
	// Scratch, kept between steps.
	units, gradient dense.Matrix
	lengths, scores []float32
}

// newObjective starts each prototype at the centroid of its class.
func newObjective(examples []example) *objective {
	classes, dim := 0, len(examples[0].frozen)
	for _, e := range examples {
		classes = max(classes, slices.Max(e.classes)+1)
	}
	o := &objective{
		prototypes: dense.New(classes, dim), units: dense.New(classes, dim), gradient: dense.New(classes, dim),
		lengths: make([]float32, classes), scores: make([]float32, batchTexts*classes),
	}
	for _, e := range examples {
		for _, class := range e.classes {
			kernels.Axpy(1, e.frozen, o.prototypes.Row(class))
		}
	}
	for class := range classes {
		kernels.Normalize(o.prototypes.Row(class))
	}
	return o
}

// differentiate returns the batch's mean loss, writes its gradient with respect
// to the vectors, and gives the learner that of the prototypes.
func (o *objective) differentiate(batch []*example, vectors, gradient dense.Matrix, l learner) (loss float64) {
	for class := range o.lengths {
		o.lengths[class] = normalize(o.units.Row(class), o.prototypes.Row(class))
	}
	scores := dense.Of(len(batch), o.units.Rows, o.scores)
	dense.Mul(scores, sharpness, vectors, false, o.units, true, 0)
	for i, e := range batch {
		row, target := scores.Row(i), 1/float32(len(e.classes))
		kernels.Softmax(row)
		for _, class := range e.classes {
			loss -= float64(target) * math.Log(float64(row[class]))
			row[class] -= target
		}
	}
	share := 1 / float32(len(batch))
	dense.Mul(gradient, sharpness*share, scores, false, o.units, false, 0)
	dense.Mul(o.gradient, sharpness*share, scores, true, vectors, false, 0)
	for class, length := range o.lengths {
		undoNormalize(o.gradient.Row(class), o.units.Row(class), length)
	}
	l.learn(o.prototypes.Data, o.gradient.Data)
	return loss * float64(share)
}
