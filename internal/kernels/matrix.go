package kernels

import (
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/turnout-router/turnout/internal/parallel"
	"github.com/turnout-router/turnout/internal/tensors"
)

const (
	// quad is the number of bytes that a dot-product instruction sums in each lane.
	quad = 4
	// GroupRows is the most rows of a Matrix that one kernel call covers.
	GroupRows = 4 * Lanes
	// groupLimit bounds the weights whose products AVX2 adds in 16 bits: 128·255 < 2¹⁵.
	groupLimit = 128
)

// A Matrix holds immutable int8 weights with one scale for each row. A row is one output.
//
// Rows and columns are padded with zeros to multiples of Lanes. Each Lanes rows
// form a panel, which is stored as [columns/4][Lanes][4].
type Matrix struct {
	rows, cols int
	// stride is the number of columns in a stored panel.
	stride int
	values []int8
	scales []float32
	// sums holds each row's total, which cancels the activations' zero point.
	sums []int32
}

// Quantize rounds the row-major weights w, on all threads.
func Quantize(w []float32, rows, cols int) *Matrix {
	return QuantizeScaled(w, rows, cols, slices.Repeat([]float32{1}, cols))
}

// QuantizeScaled is Quantize with each column first multiplied by its factor.
func QuantizeScaled(w []float32, rows, cols int, factors []float32) *Matrix {
	depth := padded(cols)
	m := &Matrix{rows: rows, cols: cols, stride: depth, values: make([]int8, padded(rows)*depth), scales: make([]float32, padded(rows))}
	parallel.Chunks(rows, GroupRows, func(lo, hi int) {
		row, rounded := make([]float32, depth), make([]int8, depth)
		for r := lo; r < hi; r++ {
			Product(row, w[r*cols:][:cols], factors)
			m.scales[r] = quantizeWeights(rounded, row)
			first := m.index(r, 0)
			for c := 0; c < depth; c += quad {
				*(*[quad]int8)(m.values[first+c*Lanes:]) = [quad]int8(rounded[c:])
			}
		}
	})
	m.sumRows()
	return m
}

// quantizeWeights rounds a row as finely as AVX2 allows. That path adds the
// products of columns c, c+1, c+4 and c+5 in 16 bits, so the positive weights
// among each such four, and the negative ones, may total groupLimit at most.
func quantizeWeights(dst []int8, row []float32) (scale float32) {
	var heaviest float32
	for c := 0; c < len(row); c += 2 * quad {
		w := (*[2 * quad]float32)(row[c:])
		if load := max(twiceLoad(w[0], w[1], w[4], w[5]), twiceLoad(w[2], w[3], w[6], w[7])); load > heaviest {
			heaviest = load
		}
	}
	// Rounding four weights adds less than 2 to their total, once it is an integer.
	scale = max(heaviest/2/(groupLimit-1.5), tiniest)
	roundSigned(dst, row, scale)
	return scale
}

// twiceLoad returns twice the larger of the positive and the negative values' totals.
func twiceLoad(a, b, c, d float32) float32 {
	return abs(a) + abs(b) + abs(c) + abs(d) + abs(a+b+c+d)
}

func abs(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }

func (m *Matrix) index(row, col int) int {
	return whole(row)*m.stride + col/quad*quad*Lanes + row%Lanes*quad + col%quad
}

// sumRows fills m.sums by multiplying the unscaled weights by a row of ones.
func (m *Matrix) sumRows() {
	n := len(m.scales)
	m.sums = make([]int32, n)
	unscaled := *m
	unscaled.scales = make([]float32, n)
	for i := range unscaled.scales {
		unscaled.scales[i] = 1
	}
	var ones Rows
	ones.Reset(1, m.cols)
	ones.ranges[0].scale = 1
	for i := range ones.values {
		ones.values[i] = 1
	}
	totals := make([]float32, n)
	unscaled.Multiply(totals, n, Lanes, &ones, nil, 0, n)
	for i, total := range totals {
		m.sums[i] = int32(total)
	}
}

// Dims returns the number of outputs and of inputs.
func (m *Matrix) Dims() (rows, cols int) { return m.rows, m.cols }

// Outputs returns the rows [lo, hi), where lo is a multiple of Lanes. It shares m's memory, and cannot be stored.
func (m *Matrix) Outputs(lo, hi int) *Matrix {
	end := padded(hi)
	return &Matrix{hi - lo, m.cols, m.stride, m.values[lo*m.stride:], m.scales[lo:end], m.sums[lo:end]}
}

// inputs is like Outputs for columns.
func (m *Matrix) inputs(lo, hi int) *Matrix {
	part := &Matrix{rows: m.rows, cols: hi - lo, stride: m.stride, values: m.values[lo*Lanes:], scales: m.scales}
	part.sumRows()
	return part
}

var noBias [GroupRows]float32

// Multiply computes the outputs [lo, hi) of x·Wᵀ + bias; lo and hi are multiples
// of Lanes and bias may be nil. Output lo+o of row i goes to
// dst[i*rowStride + o/Lanes*panelStride + o%Lanes], which is row-major when
// panelStride is Lanes.
func (m *Matrix) Multiply(dst []float32, rowStride, panelStride int, x *Rows, bias []float32, lo, hi int) {
	n, depth := len(x.ranges), padded(m.cols)
	if x.depth != depth || lo%Lanes != 0 || hi%Lanes != 0 {
		panic("kernels: shapes do not match")
	}
	if n == 0 || lo >= hi {
		return
	}
	_ = dst[(n-1)*rowStride+((hi-lo)/Lanes-1)*panelStride+Lanes-1]
	for at, width := lo, 0; at < hi; at += width {
		width = Lanes
		tileRows := 4
		if active == avx512 && hi-at >= GroupRows {
			width, tileRows = GroupRows, 6
		}
		added := noBias[:]
		if bias != nil {
			added = bias[at:][:width]
		}
		// By the last tile of rows, the next panels have been fetched.
		lookahead := width * Lanes / max((n+tileRows-1)/tileRows, 2)
		if m.stride > depth { // They do not follow in memory.
			lookahead = 0
		}
		multiply(dst[(at-lo)/Lanes*panelStride:], rowStride, panelStride, x.values, x.ranges, depth,
			m.values[at*m.stride:][:(width-Lanes)*m.stride+Lanes*depth], Lanes*m.stride,
			m.sums[at:][:width], m.scales[at:][:width], added, lookahead)
	}
}

// applyRows is the most rows that Apply quantises at a time.
const applyRows = 48

type applyScratch struct {
	x    Rows
	tail [applyRows * Lanes]float32
}

var applyPool = sync.Pool{New: func() any { return new(applyScratch) }}

// Apply sets dst[n×rows] to x[n×cols]·Wᵀ, quantising each row of x by itself.
func (m *Matrix) Apply(dst, x []float32, n int) {
	s := applyPool.Get().(*applyScratch)
	defer applyPool.Put(s)
	full := whole(m.rows)
	for first := 0; first < n; first += applyRows {
		count, out := min(applyRows, n-first), dst[first*m.rows:n*m.rows]
		s.x.Reset(count, m.cols)
		for i := range count {
			s.x.Set(i, x[(first+i)*m.cols:][:m.cols])
		}
		m.Multiply(out, m.rows, Lanes, &s.x, nil, 0, full)
		if full < m.rows {
			m.Multiply(s.tail[:], Lanes, Lanes, &s.x, nil, full, full+Lanes)
			for i := range count {
				copy(out[i*m.rows:][full:m.rows], s.tail[i*Lanes:])
			}
		}
	}
}

// Ints returns a row-major copy of the weights, and each row's scale.
func (m *Matrix) Ints() (values []int8, scales []float32) {
	values = make([]int8, m.rows*m.cols)
	for r := range m.rows {
		for c := range m.cols {
			values[r*m.cols+c] = m.values[m.index(r, c)]
		}
	}
	return values, append(scales, m.scales[:m.rows]...)
}

// Tensors returns the matrix in its stored form, which shares its memory.
func (m *Matrix) Tensors() tensors.Set {
	return tensors.Set{
		"shape":  tensors.Of([]int32{int32(m.rows), int32(m.cols)}),
		"values": tensors.Of(m.values, padded(m.rows)/Lanes, padded(m.cols)/quad, Lanes, quad),
		"scales": tensors.Of(m.scales),
	}
}

// LoadMatrix is the inverse of Tensors. The matrix shares the set's memory.
func LoadMatrix(set tensors.Set) (*Matrix, error) {
	shape, err := tensors.Get[int32](set, "shape", 2)
	if err != nil {
		return nil, err
	}
	if len(shape) != 2 || shape[0] < 0 || shape[1] < 0 {
		return nil, errors.New("matrix has no valid shape")
	}
	m := &Matrix{rows: int(shape[0]), cols: int(shape[1])}
	rows, depth := padded(m.rows), padded(m.cols)
	m.stride = depth
	if m.values, err = tensors.Get[int8](set, "values", rows/Lanes, depth/quad, Lanes, quad); err != nil {
		return nil, err
	}
	if m.scales, err = tensors.Get[float32](set, "scales", rows); err != nil {
		return nil, err
	}
	if len(m.values) != rows*depth || len(m.scales) != rows || !Finite(m.scales) {
		return nil, errors.New("matrix is damaged")
	}
	if rows > 0 {
		m.sumRows()
	}
	return m, nil
}
