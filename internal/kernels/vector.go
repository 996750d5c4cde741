package kernels

import "math"

// Dot returns the inner product of a and the first len(a) values of b.
func Dot(a, b []float32) float32 {
	b, n := b[:len(a)], whole(len(a))
	return dot(a[:n], b) + dotPortable(a[n:], b[n:])
}

// Axpy adds alpha·x to the first len(x) values of y.
func Axpy(alpha float32, x, y []float32) {
	y, n := y[:len(x)], whole(len(x))
	axpy(alpha, x[:n], y)
	axpyPortable(alpha, x[n:], y[n:])
}

// Scale multiplies x by alpha in place.
func Scale(alpha float32, x []float32) {
	n := whole(len(x))
	rescale(alpha, x[:n])
	rescalePortable(alpha, x[n:])
}

// Product sets the first len(a) values of dst to a∘b.
func Product(dst, a, b []float32) {
	dst, b, n := dst[:len(a)], b[:len(a)], whole(len(a))
	product(dst[:n], a, b)
	productPortable(dst[n:], a[n:], b[n:])
}

// Max returns the largest value of x, or -Inf if there is none.
func Max(x []float32) float32 {
	_, hi := extremes(x)
	return hi
}

func extremes(x []float32) (lo, hi float32) {
	n := whole(len(x))
	lo, hi = bounds(x[:n])
	for _, v := range x[n:] {
		lo, hi = min(lo, v), max(hi, v)
	}
	return lo, hi
}

// Exp sets x to exp(scale·x + shift) in place.
func Exp(x []float32, scale, shift float32) { expSum(x, scale, shift) }

// Softmax turns scores into probabilities in place.
func Softmax(x []float32) { Scale(1/expSum(x, 1, -Max(x)), x) }

// expSum pads the tail, so that a value's result does not depend on its place.
func expSum(x []float32, scale, shift float32) float32 {
	n := whole(len(x))
	sum := exp(x[:n], scale, shift)
	if n < len(x) {
		var tail [Lanes]float32
		copy(tail[:], x[n:])
		exp(tail[:], scale, shift)
		for _, v := range tail[:copy(x[n:], tail[:])] {
			sum += v
		}
	}
	return sum
}

// AddRows adds weights[i]·table[rows[i]*stride:][:len(dst)] to dst for every i.
// The length of dst is a multiple of Lanes.
func AddRows(dst []float32, table []int8, stride int, rows []int32, weights []float32) {
	needWhole(len(dst))
	for _, row := range rows {
		if start := int(row) * stride; start < 0 || start > len(table)-len(dst) {
			panic("kernels: row lies outside the table")
		}
	}
	if len(rows) > 0 {
		addRows(dst, table, stride, rows, weights[:len(rows)])
	}
}

// GELU applies x·Φ(x) in place, to within 0.001, to rows that start stride values apart.
// Their width is a multiple of Lanes.
func GELU(x []float32, rows, width, stride int) {
	needWhole(width)
	if rows > 0 {
		gelu(x[:(rows-1)*stride+width], rows, width, stride)
	}
}

// AddNorm sets x to the layer norm of x + residual. The length of x is a multiple of Lanes.
func AddNorm(x, residual, gain, bias []float32, epsilon float32) {
	n := len(x)
	needWhole(n)
	addNorm(x, residual[:n], gain[:n], bias[:n], 1/float32(n), epsilon)
}

// Normalize scales x to unit length. A zero vector stays as it is.
func Normalize(x []float32) {
	if squares := Dot(x, x); squares > 0 {
		Scale(float32(1/math.Sqrt(float64(squares))), x)
	}
}

func needWhole(n int) {
	if n%Lanes != 0 {
		panic("kernels: length is not a multiple of 16")
	}
}

// Finite reports whether x is free of NaNs, infinities and values so large that their squares overflow.
func Finite(x []float32) bool { return Dot(x, x) <= math.MaxFloat32 }
