package classifier

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/kernels/dense"
	"github.com/turnout-router/turnout/internal/tensors"
)

// A Space prepares vectors for a head. It reads no labels.
type Space struct {
	// Center lies along the mean training vector. Some embedders, such as e5, put
	// all texts in a narrow cone; taking it away makes their cosines comparable.
	Center []float32
	// At most one of these is set. Fold shortens a centred vector before it is
	// scaled to unit length, and Reduction afterwards, so that a text which lies
	// outside the principal components stays far from every landmark.
	Fold, Reduction *Table
}

// FitSpace centres the vectors.
func FitSpace(vectors [][]float32) Space {
	center := make([]float32, len(vectors[0]))
	for _, v := range vectors {
		kernels.Axpy(1/float32(len(vectors)), v, center)
	}
	return Space{Center: center}
}

// maxKinship is the mean cosine between training vectors that Relaxed leaves.
const maxKinship = 0.2

// Relaxed returns a space that centres unit vectors only as far as it must. What the
// training texts share is their domain, which helps to tell them from real strangers.
func (s Space) Relaxed() Space {
	shared, center := float64(kernels.Dot(s.Center, s.Center)), slices.Clone(s.Center)
	kept := math.Sqrt(max(1-shared, 0) * maxKinship / (1 - maxKinship) / max(shared, 1e-12))
	kernels.Scale(float32(max(1-kept, 0)), center)
	return Space{Center: center}
}

// Reduced returns a space that keeps only the first principal components of
// the vectors. Their number is a multiple of 16, and below the vectors' length.
func (s Space) Reduced(vectors [][]float32, components int) Space {
	size := len(s.Center)
	step := 1 + len(vectors)/8192
	sample := dense.New(len(vectors)/step, size)
	for i := range sample.Rows {
		copy(sample.Row(i), s.Apply(slices.Clone(vectors[i*step])))
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(scatter(sample, 1), true) {
		return s
	}
	axes, projection := eigen.RawQ(), dense.New(size, components)
	for i := range size {
		for j := range components {
			projection.Row(i)[j] = float32(axes.At(i, size-1-j))
		}
	}
	return Space{Center: s.Center, Reduction: newTable(projection, 2)}
}

// Folded returns a space that adds the first half of a vector to its second
// half, scaled so that it varies weight times as much. A half's length is a multiple of 16.
func (s Space) Folded(vectors [][]float32, weight float64) Space {
	half := len(s.Center) / 2
	var spreads [2]float64
	for _, v := range vectors {
		for i, x := range v {
			spreads[i/half] += float64((x - s.Center[i]) * (x - s.Center[i]))
		}
	}
	projection := dense.New(2*half, half)
	for i := range half {
		projection.Row(i)[i], projection.Row(half + i)[i] = float32(weight*math.Sqrt(spreads[1]/max(spreads[0], 1e-12))), 1
	}
	return Space{Center: s.Center, Fold: newTable(projection, 2)}
}

// scatter returns scale·XᵀX.
func scatter(x dense.Matrix, scale float32) *mat.SymDense {
	product := dense.New(x.Cols, x.Cols)
	dense.Mul(product, scale, x, true, x, false, 0)
	values := make([]float64, len(product.Data))
	for i, v := range product.Data {
		values[i] = float64(v)
	}
	return mat.NewSymDense(x.Cols, values)
}

// Dim returns the length of the vectors that Apply returns.
func (s Space) Dim() int {
	if t := cmp.Or(s.Fold, s.Reduction); t != nil {
		return t.width
	}
	return len(s.Center)
}

// Apply returns the vector as a head reads it. It overwrites its argument.
func (s Space) Apply(vector []float32) []float32 {
	kernels.Axpy(-1, s.Center, vector)
	if s.Fold != nil {
		half := s.Fold.width
		kernels.Scale(s.Fold.at(0, 0), vector[:half])
		kernels.Axpy(s.Fold.at(half, 0), vector[half:], vector[:half])
		vector = vector[:half]
	}
	kernels.Normalize(vector)
	if s.Reduction == nil {
		return vector
	}
	reduced := make([]float32, s.Reduction.width)
	s.Reduction.add(reduced, s.Reduction.all, vector)
	return reduced
}

// Tensors returns the space in its stored form.
func (s Space) Tensors() tensors.Set {
	set := tensors.Set{"center": tensors.Of(s.Center)}
	set.Include("fold.", s.Fold.tensors())
	set.Include("reduction.", s.Reduction.tensors())
	return set
}

// LoadSpace is the inverse of Tensors, for vectors of the given length.
func LoadSpace(set tensors.Set, dim int) (Space, error) {
	components := 0
	if shape := set["reduction.values"].Shape; len(shape) == 3 {
		components = max(shape[2], 1)
	}
	center, err1 := tensors.Get[float32](set, "center", dim)
	fold, err2 := loadTable(set.Under("fold."), dim, 2, dim/2)
	reduction, err3 := loadTable(set.Under("reduction."), dim, 2, components)
	if fold != nil && reduction != nil {
		return Space{}, errors.New("a rung has both a fold and a reduction")
	}
	if fold != nil && 2*fold.width != dim {
		return Space{}, errors.New("a fold does not halve the vector")
	}
	return Space{center, fold, reduction}, cmp.Or(err1, err2, err3)
}
