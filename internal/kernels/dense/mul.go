package dense

import (
	"runtime"
	"sync"

	"github.com/turnout-router/turnout/internal/parallel"
)

const (
	// A packed block of the right operand is blockDepth × blockCols and stays in the second-level cache.
	// blockDepth alone decides how sums are rounded, so a product can be cut anywhere by row and column.
	blockDepth = 384
	blockCols  = 192
	// blockRows is how much of a transposed left operand is turned over at a time.
	blockRows = 768
	// minShare is the fewest multiplications that are worth waking a thread for.
	minShare = 4 << 20
)

// Mul sets c to alpha·a·b + beta·c, with a or b transposed on request, on all
// threads. When beta is 0, c is not read. c must not overlap a or b.
func Mul(c Matrix, alpha float32, a Matrix, transA bool, b Matrix, transB bool, beta float32) {
	left, right := operand{a, transA}, operand{b, transB}
	depth := checkShapes(c, left, right)
	threads := runtime.GOMAXPROCS(0)
	shares := min(4*threads, c.Rows*c.Cols*depth/minShare)
	if threads == 1 || shares < 2 {
		multiply(c, alpha, left, right, beta)
		return
	}
	// Shares in one column each pack the same part of b, so rows are cut last, and no finer than needed.
	width := blockCols * ceilDiv(c.Cols, blockCols*shares)
	across := ceilDiv(c.Cols, width)
	down := min(ceilDiv(shares, across), max(c.Rows/blockCols, ceilDiv(threads, across)))
	height := tileRows * ceilDiv(c.Rows, tileRows*down)
	down = ceilDiv(c.Rows, height)
	parallel.For(down*across, func(share int) {
		i0, j0 := share%down*height, share/down*width
		i1, j1 := min(i0+height, c.Rows), min(j0+width, c.Cols)
		multiply(c.Slice(i0, i1, j0, j1), alpha, left.slice(i0, i1, 0, depth), right.slice(0, depth, j0, j1), beta)
	})
}

// MulSerial is Mul on the calling goroutine, with the same result.
func MulSerial(c Matrix, alpha float32, a Matrix, transA bool, b Matrix, transB bool, beta float32) {
	left, right := operand{a, transA}, operand{b, transB}
	checkShapes(c, left, right)
	multiply(c, alpha, left, right, beta)
}

func checkShapes(c Matrix, a, b operand) (depth int) {
	rows, depth := a.shape()
	inner, cols := b.shape()
	if rows != c.Rows || cols != c.Cols || inner != depth {
		panic("dense: shapes do not match")
	}
	return depth
}

// A workspace is the scratch memory of one thread.
type workspace struct {
	right [blockDepth * blockCols]float32
	left  [blockRows * blockDepth]float32
	edge  [tileRows * maxTileCols]float32
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func multiply(c Matrix, alpha float32, a, b operand, beta float32) {
	_, depth := a.shape()
	if depth == 0 {
		scale(c, beta)
		return
	}
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	for p0 := 0; p0 < depth; p0 += blockDepth {
		p1 := min(p0+blockDepth, depth)
		for i0 := 0; i0 < c.Rows; i0 += blockRows {
			i1 := min(i0+blockRows, c.Rows)
			left := a.slice(i0, i1, p0, p1).Matrix
			if a.transposed {
				turned := Of(i1-i0, p1-p0, w.left[:])
				turned.transposeFrom(left)
				left = turned
			}
			for j0 := 0; j0 < c.Cols; j0 += blockCols {
				j1 := min(j0+blockCols, c.Cols)
				pack(w.right[:], b.slice(p0, p1, j0, j1))
				w.mulPacked(c.Slice(i0, i1, j0, j1), alpha, left, w.right[:], beta)
			}
		}
		beta = 1
	}
}

func scale(c Matrix, by float32) {
	for i := range c.Rows {
		row := c.Row(i)
		if by == 0 {
			clear(row)
		}
		for j := range row {
			row[j] *= by
		}
	}
}

// pack lays b out as strips of one tile's width, the last padded with zeros.
func pack(dst []float32, b operand) {
	depth, cols := b.shape()
	for j := 0; j < cols; {
		width, padded := active.strip(cols - j)
		strip := Of(depth, padded, dst[j*depth:])
		if width < padded {
			clear(strip.Data)
		}
		if part := b.slice(0, depth, j, j+width); b.transposed {
			strip.transposeFrom(part.Matrix)
		} else {
			strip.copyFrom(part.Matrix)
		}
		j += width
	}
}

// mulPacked sets c to alpha·a·b + beta·c for a packed b.
func (w *workspace) mulPacked(c Matrix, alpha float32, a Matrix, b []float32, beta float32) {
	k, depth := active, a.Cols
	widest := k.tiles[len(k.tiles)-1]
	whole := k.lanes * len(k.tiles)
	for i := 0; i < c.Rows; i += tileRows {
		rows, left := min(tileRows, c.Rows-i), &a.Data[i*a.Stride]
		j := 0
		for ; j+whole <= c.Cols; j += whole {
			widest(depth, rows, left, a.Stride, &b[j*depth], &c.Data[i*c.Stride+j], c.Stride, alpha, beta)
		}
		if j == c.Cols {
			continue
		}
		width, padded := k.strip(c.Cols - j)
		tile := k.tiles[padded/k.lanes-1]
		if width == padded {
			tile(depth, rows, left, a.Stride, &b[j*depth], &c.Data[i*c.Stride+j], c.Stride, alpha, beta)
			continue
		}
		// Kernels write whole vectors, so a ragged edge goes through scratch memory.
		target, edge := c.Slice(i, i+rows, j, c.Cols), Matrix{rows, width, padded, w.edge[:]}
		if beta != 0 {
			edge.copyFrom(target)
		}
		tile(depth, rows, left, a.Stride, &b[j*depth], &w.edge[0], padded, alpha, beta)
		target.copyFrom(edge)
	}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
