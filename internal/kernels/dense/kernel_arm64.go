//go:build !noasm

package dense

// Every arm64 processor that Go runs on has NEON.
func vectorKernels() []kernel {
	return []kernel{{"neon", 16, []tileFunc{tileNEON}, 4, transposeNEON, addProductNEON, adamWNEON}}
}

//go:noescape
func tileNEON(depth, rows int, a *float32, aStride int, b, c *float32, cStride int, alpha, beta float32)

//go:noescape
func transposeNEON(count int, dst *float32, dstStride int, src *float32, srcStride int)

//go:noescape
func addProductNEON(sum, a, b []float32)

//go:noescape
func adamWNEON(constants *[7]float32, weights, gradient, mean, square []float32)
