package dense

import (
	"sort"

	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/parallel"
)

// side is the height of a row panel, and the side of the square blocks that it is worked on in.
const side = blockCols

// A Lower holds the lower triangle of a symmetric positive definite matrix A,
// in little more than half the memory of the square.
type Lower struct {
	n int
	// panels[i] holds side rows, from column 0 to the end of their diagonal block.
	panels []Matrix
}

// NewLower returns a matrix of zeros of order n.
func NewLower(n int) *Lower {
	l := &Lower{n: n, panels: make([]Matrix, ceilDiv(n, side))}
	for i := range l.panels {
		from, to := l.span(i)
		// An odd number of cache lines in a row spreads a column over the whole cache.
		stride := (ceilDiv(to, 16) | 1) * 16
		l.panels[i] = New(to-from, stride).Slice(0, to-from, 0, to)
	}
	return l
}

// span returns the rows, or columns, of the i-th block.
func (l *Lower) span(i int) (from, to int) { return i * side, min((i+1)*side, l.n) }

func (l *Lower) block(i, j int) Matrix {
	from, to := l.span(j)
	return l.panels[i].Slice(0, l.panels[i].Rows, from, to)
}

// eachPanel works on all panels in parallel, the longest first.
func (l *Lower) eachPanel(work func(i int)) {
	parallel.For(len(l.panels), func(i int) { work(len(l.panels) - 1 - i) })
}

// Fill calls fill, in parallel, with each panel of rows. A panel runs from column 0
// to the diagonal element of its last row; what is written above the diagonal is ignored.
func (l *Lower) Fill(fill func(firstRow int, panel Matrix)) {
	l.eachPanel(func(i int) { fill(i*side, l.panels[i]) })
}

// Solve returns A⁻¹·y. It follows InvertFactor.
func (l *Lower) Solve(y Matrix) Matrix {
	if y.Rows != l.n {
		panic("dense: shapes do not match")
	}
	rowsOf := func(m Matrix, i int) Matrix {
		from, to := l.span(i)
		return m.Slice(from, to, 0, m.Cols)
	}
	half, x := New(l.n, y.Cols), New(l.n, y.Cols)
	l.eachPanel(func(i int) {
		MulSerial(rowsOf(half, i), 1, l.panels[i], false, y.Slice(0, l.panels[i].Cols, 0, y.Cols), false, 0)
	})
	parallel.For(len(l.panels), func(j int) {
		for i := j; i < len(l.panels); i++ {
			MulSerial(rowsOf(x, j), 1, l.block(i, j), true, rowsOf(half, i), false, 1)
		}
	})
	return x
}

// InverseBlocks returns, for each group G of ascending indices, the block
// A⁻¹[G, G]. It follows InvertFactor, and reads the factor once for all groups.
func (l *Lower) InverseBlocks(groups [][]int) []Matrix {
	blocks := make([]Matrix, len(groups))
	for g, group := range groups {
		blocks[g] = New(len(group), len(group))
	}
	// A⁻¹[a, b] is the product of columns a and b of L⁻¹. Each panel adds its part.
	turned := make([]float32, l.n*side)
	for i, panel := range l.panels {
		columns := Of(panel.Cols, panel.Rows, turned)
		parallel.For(i+1, func(j int) {
			from, to := l.span(j)
			columns.Slice(from, to, 0, columns.Cols).transposeFrom(l.block(i, j))
		})
		parallel.Chunks(len(groups), ceilDiv(len(groups)+1, 64), func(lo, hi int) {
			var gathered []float32
			for g := lo; g < hi; g++ {
				reached := groups[g][:sort.SearchInts(groups[g], columns.Rows)]
				gathered = addGram(blocks[g], columns, reached, gathered)
			}
		})
	}
	return blocks
}

// addGram adds the products of the picked rows of m to the top left corner of sum.
// It returns scratch for the next call.
func addGram(sum, m Matrix, picked []int, scratch []float32) []float32 {
	const worthPacking = 12
	if len(picked) < worthPacking {
		for i, a := range picked {
			for j, b := range picked[:i+1] {
				sum.Row(i)[j] += kernels.Dot(m.Row(a), m.Row(b))
				sum.Row(j)[i] = sum.Row(i)[j]
			}
		}
		return scratch
	}
	scratch = scratch[:0]
	for _, a := range picked {
		scratch = append(scratch, m.Row(a)...)
	}
	rows := Of(len(picked), m.Cols, scratch)
	MulSerial(sum.Slice(0, rows.Rows, 0, rows.Rows), 1, rows, false, rows, true, 1)
	return scratch
}
