package main

import "math"

// attend keeps one query in each lane of a block, so that softmax needs neither
// masks nor sums across lanes. Its scratch space holds a block of inverse
// sums, a block for each dimension of the queries and a block for each key.
func attend(e *emitter) {
	scores := e.base("scratch")
	e.advance(scores, blockSize)
	e.scope(func() { transposeQueries(e, scores) })
	e.scope(func() { scoreKeys(e, scores) })
	e.scope(func() { softmaxKeys(e, scores) })
	e.scope(func() { weighValues(e, scores) })
}

// transposeQueries scales the queries too, and moves dst past what it writes.
func transposeQueries(e *emitter, dst reg) {
	q, stride, scale := e.base("q"), e.stride("panelStride"), e.scalar("scale")
	a, b := e.vecs(4), e.vecs(4)
	e.repeat(e.integer("panels"), func() {
		for part := range e.perBlock() {
			for column := 0; column < block; column += 4 {
				for i, v := range a {
					e.loadQuads(v, at(q, (part*e.lanes+i)*blockSize+column*word), 4*blockSize)
				}
				// Two perfect shuffles transpose each 4×4 square.
				for range 2 {
					for i := range 2 {
						e.binary(zipLow, b[2*i], a[i], a[i+2])
						e.binary(zipHigh, b[2*i+1], a[i], a[i+2])
					}
					a, b = b, a
				}
				for i, v := range a {
					e.binary(mul, v, v, scale)
					e.store(e.nth(dst, part).plus((column+i)*blockSize), v)
				}
			}
		}
		e.advanceBy(q, stride)
		e.advance(dst, block*blockSize)
	})
}

func (e *emitter) attentionTile() [][]vec {
	return times(e.attentionRows, func() []vec { return e.vecs(e.perBlock()) })
}

// outerProduct adds the block at m, times the float32 for each row, to the tile.
// Those start at scalars and lie step bytes apart.
func (e *emitter) outerProduct(tile [][]vec, m, scalars mem, step int) {
	e.scope(func() {
		values, spare := e.vecs(e.perBlock()), e.vec()
		for i, v := range values {
			e.load(v, m.plus(i*e.lanes*word))
		}
		for r, row := range tile {
			e.accumulateScalar(row, values, scalars.plus(r*step), spare)
		}
	})
}

func scoreKeys(e *emitter, scores reg) {
	dst, keys, left, stride := e.copyOf(scores), e.base("k"), e.integer("keys"), e.stride("panelStride")
	bias := e.base("bias")
	e.address(bias, mem{base: bias, index: left, scale: word, offset: -e.attentionRows * word})
	e.loop(left, 1, e.attentionRows, func() {
		tile := e.attentionTile()
		for r, row := range tile {
			for i, v := range row {
				e.load(v, e.nth(bias, i).plus((e.attentionRows-1-r)*word))
			}
		}
		queries, panel := e.base("scratch"), e.copyOf(keys)
		e.repeat(e.integer("panels"), func() {
			for d := range block {
				e.outerProduct(tile, at(queries, (1+d)*blockSize), at(panel, d*word), blockSize)
			}
			e.advance(queries, block*blockSize)
			e.advanceBy(panel, stride)
		})
		for r, row := range tile {
			for i, v := range row {
				e.store(e.nth(dst, i).plus(r*blockSize), v)
			}
		}
		e.advance(dst, e.attentionRows*blockSize)
		e.advance(keys, e.attentionRows*blockSize)
		e.advance(bias, -e.attentionRows*word)
	})
}

// softmaxKeys leaves the division to weighValues, which has fewer values to divide.
func softmaxKeys(e *emitter, scores reg) {
	overScores := func(body func(cursor reg, vectors int)) {
		cursor, count := e.copyOf(scores), e.integer("keys")
		e.shiftLeft(count, 4)
		e.sweep(count, []reg{cursor}, func(vectors int) { body(cursor, vectors) })
	}
	parts := e.perBlock()
	tops, sums := e.filled(parts, float32(math.Inf(-1))), e.filled(parts, 0)
	overScores(func(cursor reg, vectors int) {
		x := e.vecs(vectors)
		for i, v := range x {
			e.load(v, e.nth(cursor, i))
			if i >= parts {
				e.binary(maximum, x[i%parts], x[i%parts], v)
			}
		}
		for i, top := range tops {
			e.binary(maximum, top, top, x[i])
		}
	})
	// Smaller weights could give subnormal products, which are slow.
	raise := exponential(e, -60, false)
	overScores(func(cursor reg, vectors int) {
		e.inChains(cursor, vectors, func(first int, x []vec) []vec {
			for i, v := range x {
				e.binary(sub, v, v, tops[(first+i)%parts])
			}
			y := raise(x)
			for i, v := range y {
				e.binary(add, sums[(first+i)%parts], sums[(first+i)%parts], v)
			}
			return y
		})
	})
	one, inverses := e.constant(1), e.base("scratch")
	for i, sum := range sums {
		e.binary(div, sum, one, sum)
		e.store(e.nth(inverses, i), sum)
	}
}

func weighValues(e *emitter, scores reg) {
	dst, inverses, left, rowStride := e.base("dst"), e.base("scratch"), e.integer("queries"), e.stride("rowStride")
	e.loop(left, 1, e.attentionRows, func() {
		panel, corner := e.base("v"), e.copyOf(dst)
		e.repeat(e.integer("panels"), func() {
			tile := times(e.attentionRows, func() []vec { return e.filled(e.perBlock(), 0) })
			e.scope(func() {
				value, weights := e.copyOf(panel), e.copyOf(scores)
				e.repeat(e.integer("keys"), func() {
					e.outerProduct(tile, at(value, 0), at(weights, 0), word)
					e.advance(value, blockSize)
					e.advance(weights, blockSize)
				})
			})
			out, inverse, stored := e.copyOf(corner), e.vec(), e.newLabel("stored")
			for r, row := range tile {
				e.jumpIfBelow(left, r+1, stored)
				e.broadcast(inverse, at(inverses, r*word))
				for i, v := range row {
					e.binary(mul, v, v, inverse)
					e.store(e.nth(out, i), v)
				}
				e.advanceBy(out, rowStride)
			}
			e.label(stored)
			e.advanceBy(panel, e.stride("panelStride"))
			e.advance(corner, blockSize)
		})
		e.address(dst, mem{base: dst, index: rowStride, scale: e.attentionRows})
		e.advance(inverses, e.attentionRows*word)
		e.advance(scores, e.attentionRows*word)
	})
}
