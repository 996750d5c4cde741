package dense

import "unsafe"

const (
	// tileRows is the height of the tile of a product that is held in registers.
	tileRows = 6
	// maxTileCols is the widest tile of any kernel.
	maxTileCols = 64
)

// A tileFunc sets up to tileRows rows of c to alpha·a·b + beta·c, and does not
// read c when beta is 0. b is depth rows of the tile's width, with no gaps.
// Strides count elements, and depth and rows are at least 1.
type tileFunc func(depth, rows int, a *float32, aStride int, b, c *float32, cStride int, alpha, beta float32)

// A kernel is the code for one instruction set.
type kernel struct {
	name string
	// tiles[i] computes (i+1)·lanes columns.
	lanes int
	tiles []tileFunc
	// transpose turns over count squares that lie side by side in src. square is their side, or 0 for no such code.
	square    int
	transpose func(count int, dst *float32, dstStride int, src *float32, srcStride int)
	// These take a positive multiple of kernels.Lanes values.
	addProduct func(sum, a, b []float32)
	adamW      func(constants *[7]float32, weights, gradient, mean, square []float32)
}

var (
	portable = kernel{"portable", 4, []tileFunc{tilePortable}, 0, nil, addProductPortable, adamWPortable}
	// supported lists the kernels that this processor runs, fastest first.
	supported = append(vectorKernels(), portable)
	active    = &supported[0]
)

// strip returns the width of the next tile when cols columns remain, and that width in whole vectors.
func (k *kernel) strip(cols int) (width, padded int) {
	width = min(cols, k.lanes*len(k.tiles))
	return width, (width + k.lanes - 1) &^ (k.lanes - 1)
}

func tilePortable(depth, rows int, a *float32, aStride int, b, c *float32, cStride int, alpha, beta float32) {
	left := unsafe.Slice(a, (rows-1)*aStride+depth)
	right := unsafe.Slice((*[4]float32)(unsafe.Pointer(b)), depth)
	out := unsafe.Slice(c, (rows-1)*cStride+4)
	for i := range rows {
		var s0, s1, s2, s3 float32
		for p, x := range left[i*aStride:][:len(right)] {
			y := &right[p]
			s0 += x * y[0]
			s1 += x * y[1]
			s2 += x * y[2]
			s3 += x * y[3]
		}
		row := out[i*cStride:][:4]
		for j, sum := range [4]float32{s0, s1, s2, s3} {
			sum *= alpha
			if beta != 0 {
				sum += beta * row[j]
			}
			row[j] = sum
		}
	}
}
