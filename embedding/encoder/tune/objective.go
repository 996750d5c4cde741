package tune

import (
	"math"
	"slices"

	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/kernels/dense"
)

const (
	// sharpness multiplies cosines before a softmax.
	sharpness       = 12
	prototypeWeight = 0.5
	// maxPeers keeps the cost of a step from growing with the number of examples.
	maxPeers = 4096
)

// An objective is the loss. It adds two cross-entropies, each of a softmax over cosines:
// a text should pick its classes among learned prototypes, and its classmates
// among the other examples, as they were last seen (a supervised contrastive term).
type objective struct {
	prototypes dense.Matrix
	// peers has a row for each example in rowOf. classmates lists each class's rows.
	peers      dense.Matrix
	rowOf      map[*example]int
	classmates [][]int

	// Scratch, kept between steps.
	units, gradient dense.Matrix
	lengths, scores []float32
	wanted          []int
}

// newObjective starts from the frozen vectors, with each prototype at the centroid of its class.
func newObjective(examples []example) *objective {
	classes, dim, peers := 0, len(examples[0].frozen), min(len(examples), maxPeers)
	for _, e := range examples {
		classes = max(classes, slices.Max(e.classes)+1)
	}
	o := &objective{
		prototypes: dense.New(classes, dim), units: dense.New(classes, dim), gradient: dense.New(classes, dim),
		peers: dense.New(peers, dim), rowOf: map[*example]int{}, classmates: make([][]int, classes),
		lengths: make([]float32, classes), scores: make([]float32, batchTexts*max(classes, peers)),
	}
	for _, e := range examples {
		for _, class := range e.classes {
			kernels.Axpy(1, e.frozen, o.prototypes.Row(class))
		}
	}
	for class := range classes {
		kernels.Normalize(o.prototypes.Row(class))
	}
	for row := range peers {
		e := &examples[row*len(examples)/peers]
		o.rowOf[e] = row
		copy(o.peers.Row(row), e.frozen)
		for _, class := range e.classes {
			o.classmates[class] = append(o.classmates[class], row)
		}
	}
	return o
}

// differentiate returns the batch's mean loss, adds its gradient with respect
// to the vectors to gradient, and gives the learner that of the prototypes.
func (o *objective) differentiate(batch []*example, vectors, gradient dense.Matrix, l learner) float64 {
	return o.prototypeTerm(batch, vectors, gradient, l) + o.peerTerm(batch, vectors, gradient)
}

func (o *objective) prototypeTerm(batch []*example, vectors, gradient dense.Matrix, l learner) (loss float64) {
	for class := range o.lengths {
		o.lengths[class] = normalize(o.units.Row(class), o.prototypes.Row(class))
	}
	scores, share := o.score(vectors, o.units), prototypeWeight/float32(len(batch))
	for i, e := range batch {
		loss += crossEntropy(scores.Row(i), e.classes)
	}
	dense.Mul(gradient, sharpness*share, scores, false, o.units, false, 1)
	dense.Mul(o.gradient, sharpness*share, scores, true, vectors, false, 0)
	for class, length := range o.lengths {
		undoNormalize(o.gradient.Row(class), o.units.Row(class), length)
	}
	l.learn(o.prototypes.Data, o.gradient.Data)
	return loss * float64(share)
}

func (o *objective) peerTerm(batch []*example, vectors, gradient dense.Matrix) (loss float64) {
	scores, share := o.score(vectors, o.peers), 1/float32(len(batch))
	for i, e := range batch {
		o.wanted = o.wanted[:0]
		for _, class := range e.classes {
			o.wanted = append(o.wanted, o.classmates[class]...)
		}
		if own, ok := o.rowOf[e]; ok {
			scores.Row(i)[own] = -3 * sharpness // far below any cosine
			o.wanted = slices.DeleteFunc(o.wanted, func(row int) bool { return row == own })
		}
		loss += crossEntropy(scores.Row(i), o.wanted)
	}
	dense.Mul(gradient, sharpness*share, scores, false, o.peers, false, 1)
	return loss * float64(share)
}

// remember keeps the batch's vectors as peers for later steps.
func (o *objective) remember(batch []*example, vectors dense.Matrix) {
	for i, e := range batch {
		if row, ok := o.rowOf[e]; ok {
			copy(o.peers.Row(row), vectors.Row(i))
		}
	}
}

func (o *objective) score(vectors, others dense.Matrix) dense.Matrix {
	scores := dense.Of(vectors.Rows, others.Rows, o.scores)
	dense.Mul(scores, sharpness, vectors, false, others, true, 0)
	return scores
}

// crossEntropy returns the loss against a target that is shared equally among the
// wanted places, and replaces the scores with its gradient. With none wanted, both are zero.
func crossEntropy(scores []float32, wanted []int) (loss float64) {
	if len(wanted) == 0 {
		clear(scores)
		return 0
	}
	kernels.Softmax(scores)
	for _, at := range wanted {
		loss -= math.Log(float64(scores[at]))
	}
	for _, at := range wanted {
		scores[at] -= 1 / float32(len(wanted))
	}
	return loss / float64(len(wanted))
}
