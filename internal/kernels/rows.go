package kernels

import (
	"encoding/binary"
	"math"
	"slices"
	"unsafe"
)

// Rows holds activations as bytes, each row spread over its own range.
type Rows struct {
	values []uint8
	ranges []rowRange
	depth  int
}

// A rowRange maps a row's byte b to the value scale·(b+offset).
type rowRange struct {
	scale  float32
	offset int32
}

// tiniest is the smallest scale, which keeps a scale's inverse finite.
const tiniest = 1e-30

// Reset makes room for n rows of cols values.
func (r *Rows) Reset(n, cols int) {
	r.depth = padded(cols)
	r.values = slices.Grow(r.values[:0], n*r.depth)[:n*r.depth]
	r.ranges = slices.Grow(r.ranges[:0], n)[:n]
}

// Set quantises x as row i. Its range is widened to hold zero, which stays exact.
func (r *Rows) Set(i int, x []float32) {
	lo, hi := extremes(x)
	r.setWithin(i, x, lo, hi)
}

func (r *Rows) setWithin(i int, x []float32, lo, hi float32) {
	lo, hi = min(lo, 0), max(hi, 0)
	scale := max((hi-lo)/math.MaxUint8, tiniest)
	r.setSteps(i, x, scale, int32(float32(-lo*(1/scale))+0.5)-signedShift())
}

// setSteps quantises x as row i in steps of scale from the byte zero, and returns the row.
func (r *Rows) setSteps(i int, x []float32, scale float32, zero int32) []uint8 {
	row := r.values[i*r.depth:][:r.depth]
	roundAll(row, x, 1/scale, zero)
	r.ranges[i] = rowRange{scale, -zero}
	return row
}

// SetScaled quantises x·factors as row i, using scratch.
// The length of x is a multiple of Lanes.
func (r *Rows) SetScaled(i int, x, factors, scratch []float32) {
	needWhole(len(x))
	scratch = scratch[:len(x)]
	lo, hi := product(scratch, x, factors[:len(x)])
	r.setWithin(i, scratch, lo, hi)
}

// signedShift is what the path takes from every activation:
// NEON multiplies signed bytes, the others unsigned ones.
func signedShift() int32 {
	if active == neon {
		return 128
	}
	return 0
}

func roundAll(dst []uint8, x []float32, inverse float32, zero int32) {
	dst, n := dst[:len(x)], whole(len(x))
	round(dst, x[:n], inverse, zero)
	if n < len(x) {
		var tail [Lanes]float32
		var rounded [Lanes]uint8
		copy(tail[:], x[n:])
		round(rounded[:], tail[:], inverse, zero)
		copy(dst[n:], rounded[:])
	}
}

// QuantizeRow sets dst to x/scale, rounded, with the largest magnitude at 127.
func QuantizeRow(dst []int8, x []float32) (scale float32) {
	scale = signedScale(x)
	roundSigned(dst, x, scale)
	return scale
}

// signedScale returns the step that puts the largest magnitude at 127.
func signedScale(x []float32) float32 {
	lo, hi := extremes(x)
	return max(max(-lo, hi)/math.MaxInt8, tiniest)
}

func roundSigned(dst []int8, x []float32, scale float32) {
	bytes := unsafe.Slice((*uint8)(unsafe.Pointer(unsafe.SliceData(dst))), len(dst))[:len(x)]
	zero := 128 - signedShift()
	roundAll(bytes, x, 1/scale, zero)
	// Taking 128 from a byte flips its top bit, which can be done eight at a time.
	for ; len(bytes) >= 8; bytes = bytes[8:] {
		binary.LittleEndian.PutUint64(bytes, binary.LittleEndian.Uint64(bytes)^uint64(zero)*0x0101010101010101)
	}
	for i := range bytes {
		bytes[i] ^= uint8(zero)
	}
}
