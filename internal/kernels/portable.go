package kernels

import "math"

// The functions of this file define what the assembly of the same name does.
// The assembly checks no bounds and takes lengths that are multiples of Lanes.

func dotPortable(a, b []float32) (sum float32) {
	for i, v := range a {
		sum += v * b[i]
	}
	return sum
}

func axpyPortable(alpha float32, x, y []float32) {
	for i, v := range x {
		y[i] += alpha * v
	}
}

func rescalePortable(alpha float32, x []float32) {
	for i := range x {
		x[i] *= alpha
	}
}

func productPortable(dst, a, b []float32) (lo, hi float32) {
	for i := range dst {
		dst[i] = a[i] * b[i]
	}
	return boundsPortable(dst)
}

func boundsPortable(x []float32) (lo, hi float32) {
	lo, hi = float32(math.Inf(1)), float32(math.Inf(-1))
	for _, v := range x {
		lo, hi = min(lo, v), max(hi, v)
	}
	return lo, hi
}

func expPortable(x []float32, scale, shift float32) (sum float32) {
	for i, v := range x {
		x[i] = float32(math.Exp(float64(scale*v + shift)))
		sum += x[i]
	}
	return sum
}

func geluPortable(x []float32, rows, width, stride int) {
	for r := range rows {
		for i, v := range x[r*stride:][:width] {
			x[r*stride+i] = v * float32(1+math.Erf(float64(v)/math.Sqrt2)) / 2
		}
	}
}

// share is 1/len(x).
func addNormPortable(x, residual, gain, bias []float32, share, epsilon float32) {
	var sum, squares float32
	for i := range x {
		x[i] += residual[i]
		sum += x[i]
	}
	mean := sum * share
	for _, v := range x {
		squares += (v - mean) * (v - mean)
	}
	inverse := float32(1 / math.Sqrt(float64(squares*share+epsilon)))
	for i, v := range x {
		x[i] = (v-mean)*inverse*gain[i] + bias[i]
	}
}

func addRowsPortable(dst []float32, table []int8, stride int, rows []int32, weights []float32) {
	for i, row := range rows {
		for j, v := range table[int(row)*stride:][:len(dst)] {
			dst[j] += weights[i] * float32(v)
		}
	}
}

// roundPortable sets dst to x·inverse, rounded to even, plus zero, held to a byte's range.
func roundPortable(dst []uint8, x []float32, inverse float32, zero int32) {
	for i, v := range x {
		dst[i] = uint8(min(max(int32(math.RoundToEven(float64(v*inverse)))+zero, 0), math.MaxUint8))
	}
}

// multiplyPortable multiplies len(ranges) rows of x by len(scales)/Lanes panels of w.
// Row i's outputs for panel p go to dst[i*rowStride+p*panelStride:]. The assembly
// also prefetches what follows the panels, moving on by lookahead bytes a step.
func multiplyPortable(dst []float32, rowStride, panelStride int, x []uint8, ranges []rowRange, depth int,
	w []int8, panelSize int, sums []int32, scales, bias []float32, _ int) {
	for p := range len(scales) / Lanes {
		for i, r := range ranges {
			var total [Lanes]int32
			row, panel := x[i*depth:][:depth], w[p*panelSize:]
			for k := 0; k < depth; k += quad {
				a, block := (*[quad]uint8)(row[k:]), (*[Lanes * quad]int8)(panel[k*Lanes:])
				a0, a1, a2, a3 := int32(a[0]), int32(a[1]), int32(a[2]), int32(a[3])
				for j := range total {
					total[j] += a0*int32(block[quad*j]) + a1*int32(block[quad*j+1]) +
						a2*int32(block[quad*j+2]) + a3*int32(block[quad*j+3])
				}
			}
			for j, sum := range total {
				o := p*Lanes + j
				dst[i*rowStride+p*panelStride+j] = float32(sum+r.offset*sums[o])*r.scale*scales[o] + bias[o]
			}
		}
	}
}

// attendPortable computes one head's output for up to Lanes queries; see Head.
// The score of query i for key j starts from bias[keys-1-j+i].
func attendPortable(dst []float32, rowStride int, q, k, v []float32, panels, panelStride, queries, keys int,
	bias []float32, scale float32, scratch []float32) {
	scores := scratch[:keys]
	for i := range queries {
		for j := range scores {
			var sum float32
			for p := range panels {
				sum += dotPortable(q[p*panelStride+i*Lanes:][:Lanes], k[p*panelStride+j*Lanes:])
			}
			scores[j] = sum*scale + bias[keys-1-j+i]
		}
		_, top := boundsPortable(scores)
		rescalePortable(1/expPortable(scores, 1, -top), scores)
		for p := range panels {
			out := dst[i*rowStride+p*Lanes:][:Lanes]
			clear(out)
			for j, weight := range scores {
				axpyPortable(weight, v[p*panelStride+j*Lanes:][:Lanes], out)
			}
		}
	}
}
