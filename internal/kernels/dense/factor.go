package dense

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/blas"
	lapack "gonum.org/v1/gonum/lapack/gonum"

	"github.com/turnout-router/turnout/internal/parallel"
)

// errIndefinite is returned for a matrix that has no Cholesky factor in float32.
var errIndefinite = errors.New("the matrix is not positive definite")

// InvertFactor replaces A with L⁻¹, where L is lower triangular and A = L·Lᵀ.
// Elements of either below 1e-18 count as zero, so A's diagonal should be
// within a few orders of magnitude of 1. After an error the matrix holds nothing of use.
func (l *Lower) InvertFactor(ctx context.Context) error {
	// Factoring and inverting share one sweep. Step k finishes row k of L⁻¹ and
	// column k of L, and subtracts their product from every block in the rows below.
	count := len(l.panels)
	s := sweep{Lower: l, column: New(l.n, side), row: New(count, side*side), diagonal: make([]float64, side*side)}
	if count > 0 {
		s.invertDiagonal(0)
	}
	for k := range count {
		if s.indefinite {
			return errIndefinite
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		parallel.For(count, func(j int) { s.finish(k, j) })
		s.updateBelow(k)
	}
	return nil
}

// A sweep is the state of InvertFactor at step k.
type sweep struct {
	*Lower
	// column is block column k of L.
	column Matrix
	// row holds packed blocks: of row k of L⁻¹ as far as the diagonal, then of row k of Lᵀ.
	row        Matrix
	diagonal   []float64
	indefinite bool
}

func (s *sweep) columnBlock(i int) Matrix {
	from, to := s.span(i)
	return s.column.Slice(from, to, 0, side)
}

// invertDiagonal replaces the k-th diagonal block with the inverse of its factor, found in float64.
func (s *sweep) invertDiagonal(k int) {
	block := s.block(k, k)
	n := block.Rows
	// LAPACK is faster on the upper triangle of a row-major matrix.
	for i := range n {
		for j, v := range block.Row(i)[:i+1] {
			s.diagonal[j*n+i] = float64(v)
		}
	}
	var impl lapack.Implementation
	if !impl.Dpotrf(blas.Upper, n, s.diagonal, n) || !impl.Dtrtri(blas.Upper, blas.NonUnit, n, s.diagonal, n) {
		s.indefinite = true
		return
	}
	for i := range n {
		row := block.Row(i)
		for j := range i + 1 {
			row[j] = float32(s.diagonal[j*n+i])
		}
		clear(row[i+1:])
	}
	flushTiny(block)
}

// finish computes and packs the j-th block of s.row.
func (s *sweep) finish(k, j int) {
	inverse, packed := s.block(k, k), s.row.Row(j)
	switch {
	case j < k:
		block := s.block(k, j)
		before := Of(block.Rows, block.Cols, packed)
		before.copyFrom(block)
		MulSerial(block, 1, inverse, false, before, false, 0)
		flushTiny(block)
		pack(packed, operand{block, false})
	case j == k:
		pack(packed, operand{inverse, false})
	default:
		block := s.columnBlock(j)
		MulSerial(block, 1, s.block(j, k), false, inverse, true, 0)
		flushTiny(block)
		pack(packed, operand{block, true})
	}
}

// updateBelow subtracts s.column times s.row from the panels after the k-th.
func (s *sweep) updateBelow(k int) {
	// Each panel is taken from its diagonal leftwards, so the next diagonal
	// block comes first and is inverted while other threads go on.
	var blocks [][2]int
	for i := k + 1; i < len(s.panels); i++ {
		for j := i; j >= 0; j-- {
			blocks = append(blocks, [2]int{i, j})
		}
	}
	parallel.Chunks(len(blocks), 1+len(blocks)/128, func(lo, hi int) {
		w := workspaces.Get().(*workspace)
		defer workspaces.Put(w)
		for _, at := range blocks[lo:hi] {
			i, j := at[0], at[1]
			var keep float32 = 1
			if j == k { // This block passes from holding A to holding L⁻¹.
				keep = 0
			}
			w.mulPacked(s.block(i, j), -1, s.columnBlock(i), s.row.Row(j), keep)
			if i == k+1 && j == i {
				s.invertDiagonal(i)
			}
		}
	})
}

// flushTiny zeroes the elements whose products would be subnormal, which many processors handle a hundred times slower.
func flushTiny(m Matrix) {
	tiny := math.Float32bits(1e-18) << 1
	for i := range m.Rows {
		row := m.Row(i)
		for j, v := range row {
			if math.Float32bits(v)<<1 < tiny {
				row[j] = 0
			}
		}
	}
}
