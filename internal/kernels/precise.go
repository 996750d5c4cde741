package kernels

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"sync"
	"unsafe"

	"github.com/turnout-router/turnout/internal/tensors"
)

// A Precise matrix is for long sums in which one byte's rounding errors would
// add up. Weights and inputs each get a second byte, for what the first left over.
type Precise struct{ coarse, fine *Matrix }

// QuantizePrecise rounds the row-major weights w.
func QuantizePrecise(w []float32, rows, cols int) *Precise {
	coarse, rest := Quantize(w, rows, cols), slices.Clone(w)
	coarse.addTo(rest, -1)
	return &Precise{coarse, Quantize(rest, rows, cols)}
}

func (m *Matrix) addTo(w []float32, sign float32) {
	values, scales := m.Ints()
	for r, scale := range scales {
		for i := r * m.cols; i < (r+1)*m.cols; i++ {
			w[i] += sign * scale * float32(values[i])
		}
	}
}

// Dims returns the number of outputs and of inputs.
func (p *Precise) Dims() (rows, cols int) { return p.coarse.Dims() }

// Inputs returns the columns [lo, hi), where lo is a multiple of Lanes. It shares p's memory, and cannot be stored.
func (p *Precise) Inputs(lo, hi int) *Precise {
	return &Precise{p.coarse.inputs(lo, hi), p.fine.inputs(lo, hi)}
}

// Floats returns the weights as they were rounded, row-major.
func (p *Precise) Floats() []float32 {
	w := make([]float32, p.coarse.rows*p.coarse.cols)
	p.coarse.addTo(w, 1)
	p.fine.addTo(w, 1)
	return w
}

type preciseScratch struct {
	x         Rows
	rest, out []float32
}

var precisePool = sync.Pool{New: func() any { return new(preciseScratch) }}

// Add adds x[n×cols]·Wᵀ to dst[n×rows]. No value of x is negative.
func (p *Precise) Add(dst, x []float32, n int) {
	rows, cols := p.Dims()
	width, depth := padded(rows), padded(cols)
	s := precisePool.Get().(*preciseScratch)
	defer precisePool.Put(s)
	s.x.Reset(2*n, cols)
	s.rest = slices.Grow(s.rest[:0], depth)[:depth]
	s.out = slices.Grow(s.out[:0], 2*n*width)[:2*n*width]
	for i := range n {
		clear(s.rest[copy(s.rest, x[i*cols:][:cols]):])
		// Bytes up to 127 read alike as signed and as unsigned.
		scale := signedScale(s.rest)
		first := s.x.setSteps(2*i, s.rest, scale, 0)
		AddRows(s.rest, unsafe.Slice((*int8)(unsafe.Pointer(&first[0])), depth), 0, []int32{0}, []float32{-scale})
		s.x.setSteps(2*i+1, s.rest, scale/(2*math.MaxInt8), 128-signedShift())
	}
	// Over thousands of columns, even the product of the two second bytes moves a score by thousandths.
	for _, plane := range []*Matrix{p.coarse, p.fine} {
		plane.Multiply(s.out, width, Lanes, &s.x, nil, 0, width)
		for i := range 2 * n {
			Axpy(1, s.out[i*width:][:rows], dst[i/2*rows:])
		}
	}
}

// Tensors returns the matrix in its stored form, which shares its memory.
func (p *Precise) Tensors() tensors.Set {
	set := tensors.Set{}
	set.Include("coarse.", p.coarse.Tensors())
	set.Include("fine.", p.fine.Tensors())
	return set
}

// LoadPrecise is the inverse of Tensors, for a matrix of the given size.
func LoadPrecise(set tensors.Set, rows, cols int) (*Precise, error) {
	coarse, err1 := LoadMatrix(set.Under("coarse."))
	fine, err2 := LoadMatrix(set.Under("fine."))
	if err := cmp.Or(err1, err2); err != nil {
		return nil, err
	}
	if coarse.rows != rows || fine.rows != rows || coarse.cols != cols || fine.cols != cols {
		return nil, errors.New("matrix has the wrong size")
	}
	return &Precise{coarse, fine}, nil
}
