package classifier

import (
	"cmp"
	"errors"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/kernels/dense"
	"github.com/turnout-router/turnout/internal/tensors"
)

// A Space prepares vectors for a head. It reads no labels.
type Space struct {
	// Center is the mean training vector. Some embedders, such as e5, put all
	// texts in a narrow cone; taking the mean away makes their cosines comparable.
	Center []float32
	// Projection, if set, shortens a centred vector.
	Projection *Table
}

// FitSpace centres the vectors.
func FitSpace(vectors [][]float32) Space {
	center := make([]float32, len(vectors[0]))
	for _, v := range vectors {
		kernels.Axpy(1/float32(len(vectors)), v, center)
	}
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
	return Space{s.Center, newTable(projection, 2)}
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
	if s.Projection != nil {
		return s.Projection.width
	}
	return len(s.Center)
}

// Apply returns the vector centred, projected and at unit length. It overwrites its argument.
func (s Space) Apply(vector []float32) []float32 {
	kernels.Axpy(-1, s.Center, vector)
	if p := s.Projection; p != nil {
		var scratch [2 * maxComponents]float32
		projected := make([]float32, p.width)
		p.add(projected, p.all, vector, scratch[:])
		vector = projected
	}
	kernels.Normalize(vector)
	return vector
}

const maxComponents = 256

// Tensors returns the space in its stored form.
func (s Space) Tensors() tensors.Set {
	set := tensors.Set{"center": tensors.Of(s.Center)}
	set.Include("projection.", s.Projection.tensors())
	return set
}

// LoadSpace is the inverse of Tensors, for vectors of the given length.
func LoadSpace(set tensors.Set, dim int) (Space, error) {
	components := 0
	if shape := set["projection.values"].Shape; len(shape) == 3 {
		if components = shape[2]; components < 1 || components > maxComponents {
			return Space{}, errors.New("the projection has a bad size")
		}
	}
	center, err1 := tensors.Get[float32](set, "center", dim)
	projection, err2 := loadTable(set.Under("projection."), dim, 2, components)
	return Space{center, projection}, cmp.Or(err1, err2)
}
