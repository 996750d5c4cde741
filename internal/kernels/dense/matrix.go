// Package dense multiplies and inverts row-major float32 matrices, and updates
// weights, on vector instructions chosen at run time. No result depends on the
// number of threads. A shape that does not fit is a programming mistake and panics.
package dense

// A Matrix holds element (i, j) at Data[i*Stride+j].
type Matrix struct {
	Rows, Cols, Stride int
	Data               []float32
}

// New returns a matrix of zeros.
func New(rows, cols int) Matrix { return Of(rows, cols, make([]float32, rows*cols)) }

// Of returns a matrix over the first rows·cols values of data.
func Of(rows, cols int, data []float32) Matrix {
	return Matrix{Rows: rows, Cols: cols, Stride: cols, Data: data[:rows*cols]}
}

// Row returns row i, which shares the matrix's storage.
func (m Matrix) Row(i int) []float32 {
	start := i * m.Stride
	return m.Data[start : start+m.Cols : start+m.Cols]
}

// Slice returns rows [i0, i1) and columns [j0, j1), which share the matrix's storage.
func (m Matrix) Slice(i0, i1, j0, j1 int) Matrix {
	if i0 < 0 || i1 < i0 || m.Rows < i1 || j0 < 0 || j1 < j0 || m.Cols < j1 {
		panic("dense: slice out of range")
	}
	if i0 == i1 || j0 == j1 {
		return Matrix{Rows: i1 - i0, Cols: j1 - j0}
	}
	return Matrix{Rows: i1 - i0, Cols: j1 - j0, Stride: m.Stride, Data: m.Data[i0*m.Stride+j0 : (i1-1)*m.Stride+j1]}
}

// copyFrom copies src into the top left corner of m.
func (m Matrix) copyFrom(src Matrix) {
	for i := range src.Rows {
		copy(m.Row(i), src.Row(i))
	}
}

// transposeFrom writes the transpose of src into the top left corner of m.
func (m Matrix) transposeFrom(src Matrix) {
	var rows, cols int // the part that vector code covers
	if side := active.square; side > 0 && src.Cols >= side {
		rows, cols = src.Rows/side*side, src.Cols/side*side
		for i := 0; i < rows; i += side {
			active.transpose(cols/side, &m.Data[i], m.Stride, &src.Data[i*src.Stride], src.Stride)
		}
	}
	for i := range src.Rows {
		row, from := src.Row(i), 0
		if i < rows {
			from = cols
		}
		for j := from; j < len(row); j++ {
			m.Data[j*m.Stride+i] = row[j]
		}
	}
}

// An operand is a matrix or its transpose.
type operand struct {
	Matrix
	transposed bool
}

func (o operand) shape() (rows, cols int) {
	if o.transposed {
		return o.Cols, o.Rows
	}
	return o.Rows, o.Cols
}

func (o operand) slice(i0, i1, j0, j1 int) operand {
	if o.transposed {
		return operand{o.Slice(j0, j1, i0, i1), true}
	}
	return operand{o.Slice(i0, i1, j0, j1), false}
}
