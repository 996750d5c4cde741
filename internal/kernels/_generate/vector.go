package main

import "math"

func dot(e *emitter) {
	sums := e.filled(unroll, 0)
	e.sweepSlices([]string{"a", "b"}, func(i int, p []mem) { e.accumulate(sums[i], e.value(p[0]), e.value(p[1])) })
	e.result(0, e.fold(add, sums))
}

func axpy(e *emitter) {
	alpha := e.scalar("alpha")
	e.sweepSlices([]string{"x", "y"}, func(_ int, p []mem) {
		y := e.value(p[1])
		e.accumulate(y, alpha, e.value(p[0]))
		e.store(p[1], y)
	})
}

func rescale(e *emitter) {
	alpha := e.scalar("alpha")
	e.sweepSlices([]string{"x"}, func(_ int, p []mem) {
		x := e.value(p[0])
		e.binary(mul, x, x, alpha)
		e.store(p[0], x)
	})
}

func bounds(e *emitter) {
	returnBounds(e, []string{"x"}, func(p []mem) vec { return e.value(p[0]) })
}

func product(e *emitter) {
	returnBounds(e, []string{"dst", "a", "b"}, func(p []mem) vec {
		x := e.value(p[1])
		e.binary(mul, x, x, e.value(p[2]))
		e.store(p[0], x)
		return x
	})
}

func returnBounds(e *emitter, slices []string, next func(places []mem) vec) {
	lo, hi := e.filled(unroll, float32(math.Inf(1))), e.filled(unroll, float32(math.Inf(-1)))
	e.sweepSlices(slices, func(i int, p []mem) {
		x := next(p)
		e.binary(minimum, lo[i], lo[i], x)
		e.binary(maximum, hi[i], hi[i], x)
	})
	e.result(0, e.fold(minimum, lo))
	e.result(1, e.fold(maximum, hi))
}

// exponential loads the constants of eˣ and returns a function that emits it, clobbering x.
// Results are held to 2^lowest or more, and -127 gives 0. An overflow is only caught if capped is set.
func exponential(e *emitter, lowest float32, capped bool) func(x []vec) []vec {
	// Adding this rounds to an integer and leaves it in the low bits with the exponent's bias.
	rounder := e.constant(3<<22 + 127)
	log2e, floor := e.constant(math.Log2E), e.constant(lowest)
	var ceiling vec
	if capped {
		ceiling = e.constant(128)
	}
	// A minimax fit of 2ᶠ on [-½, ½], with a relative error of 1e-7.
	coefficients := e.constants(1, 0.693146978, 0.240222421, 0.0555073381, 0.00967151202, 0.00132647058)
	return func(x []vec) []vec {
		power := e.vecs(len(x))
		for i, v := range x {
			e.binary(mul, v, v, log2e)
			// x86 passes on the second operand's NaN.
			e.binary(maximum, v, floor, v)
			if capped {
				e.binary(minimum, v, ceiling, v)
			}
			e.binary(add, power[i], v, rounder)
			e.scope(func() {
				whole := e.vec()
				e.binary(sub, whole, power[i], rounder)
				e.binary(sub, v, v, whole)
			})
			e.unary(toExponent, power[i], power[i])
		}
		p := e.polynomial(coefficients, x)
		for i, v := range p {
			e.binary(mul, v, v, power[i])
		}
		return p
	}
}

func exp(e *emitter) {
	scale, shift, sum := e.scalar("scale"), e.scalar("shift"), e.constant(0)
	raise, cursor := exponential(e, -127, true), e.base("x")
	e.sweep(e.length("x"), []reg{cursor}, func(vectors int) {
		e.inChains(cursor, vectors, func(_ int, x []vec) []vec {
			for _, v := range x {
				e.horner(v, scale, shift)
			}
			y := raise(x)
			for _, v := range y {
				e.binary(add, sum, sum, v)
			}
			return y
		})
	})
	e.result(0, e.fold(add, []vec{sum}))
}

// gelu takes Φ(x) as ½ + x·P(x²) on [-reach, reach]. P is a minimax fit that
// makes Φ exactly 0 and 1 at the ends; GELU's error is about 0.0002.
func gelu(e *emitter) {
	const reach = 3.875
	coefficients := e.constants(0.397782864, -0.0644332564, 0.00870939191, -0.000801271093,
		4.66782156e-05, -1.53677873e-06, 2.16317083e-08)
	low, high, half := e.constant(-reach), e.constant(reach), e.constant(0.5)
	row, stride := e.base("x"), e.stride("stride")
	e.repeat(e.integer("rows"), func() {
		cursor := e.copyOf(row)
		e.sweep(e.integer("width"), []reg{cursor}, func(vectors int) {
			e.inChains(cursor, vectors, func(_ int, x []vec) []vec {
				held, squares := e.vecs(len(x)), e.vecs(len(x))
				for i, v := range x {
					e.binary(maximum, v, v, low)
					e.binary(minimum, held[i], v, high)
					e.binary(mul, squares[i], held[i], held[i])
				}
				for i, p := range e.polynomial(coefficients, squares) {
					e.horner(p, held[i], half)
					e.binary(mul, x[i], x[i], p)
				}
				return x
			})
		})
		e.advanceBy(row, stride)
	})
}

func addNorm(e *emitter) {
	share, sums, squares := e.scalar("share"), e.filled(unroll, 0), e.filled(unroll, 0)
	e.sweepSlices([]string{"x", "residual"}, func(i int, p []mem) {
		x := e.value(p[0])
		e.binary(add, x, x, e.value(p[1]))
		e.store(p[0], x)
		e.binary(add, sums[i], sums[i], x)
	})
	mean := e.fold(add, sums)
	e.binary(mul, mean, mean, share)
	centred := func(m mem) vec {
		x := e.value(m)
		e.binary(sub, x, x, mean)
		return x
	}
	e.sweepSlices([]string{"x"}, func(i int, p []mem) {
		x := centred(p[0])
		e.accumulate(squares[i], x, x)
	})
	inverse := e.fold(add, squares)
	e.horner(inverse, share, e.scalar("epsilon"))
	e.unary(sqrt, inverse, inverse)
	e.binary(div, inverse, e.constant(1), inverse)
	e.sweepSlices([]string{"x", "gain", "bias"}, func(_ int, p []mem) {
		x := centred(p[0])
		e.binary(mul, x, x, inverse)
		e.horner(x, e.value(p[1]), e.value(p[2]))
		e.store(p[0], x)
	})
}

// addRows takes a few columns at a time through all the rows, so that their sums stay in
// registers. It prefetches the row that it will need a few turns later, as it reads the present one.
func addRows(e *emitter) {
	const lead = 16
	dst, table, stride := e.base("dst"), e.base("table"), e.integer("stride")
	e.sweep(e.length("dst"), []reg{dst}, func(vectors int) {
		rows, weights, left := e.base("rows"), e.base("weights"), e.length("rows")
		rowAt := func(i int) reg {
			r := e.reg()
			e.loadInt32(r, at(rows, i*word))
			e.multiplyInt(r, stride)
			e.advanceBy(r, table)
			return r
		}
		sums := e.vecs(vectors)
		for i, sum := range sums {
			e.load(sum, e.nth(dst, i))
		}
		for _, ahead := range []int{lead, 0} {
			e.loop(left, ahead+1, 1, func() {
				row, later, weight, x := rowAt(0), rowAt(ahead), e.vec(), e.vec()
				e.prefetch(at(later, 0))
				e.prefetch(at(later, cacheLine))
				e.broadcast(weight, at(weights, 0))
				for i, sum := range sums {
					e.loadInt8(x, at(row, i*e.lanes))
					e.unary(toFloat, x, x)
					e.accumulate(sum, x, weight)
				}
				e.advance(rows, word)
				e.advance(weights, word)
			})
		}
		for i, sum := range sums {
			e.store(e.nth(dst, i), sum)
		}
		e.advance(table, vectors*e.lanes)
	})
}

func round(e *emitter) {
	dst, x, inverse, zero := e.base("dst"), e.base("x"), e.scalar("inverse"), e.scalar("zero")
	e.sweep(e.length("x"), []reg{x}, func(vectors int) {
		values := e.vecs(vectors)
		for i, v := range values {
			e.load(v, e.nth(x, i))
			e.binary(mul, v, v, inverse)
			e.unary(toNearestInt, v, v)
			e.binary(addInt, v, v, zero)
		}
		for i := 0; i < vectors; i += e.perBlock() {
			e.storeBytes(at(dst, i*e.lanes), values[i:i+e.perBlock()])
		}
		e.advance(dst, vectors*e.lanes)
	})
}
