package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/gotypes"
)

// block is kernels.Lanes: the number of values that every kernel takes at a time.
const block = 16

// Sizes in bytes.
const (
	word      = 4
	blockSize = block * word
	cacheLine = 64
)

type (
	// A reg is a general register.
	reg int
	// A vec is a vector register of 32-bit lanes.
	vec int
)

// A mem is the address base + index·scale + offset. There is no index if scale is 0.
type mem struct {
	base, index   reg
	scale, offset int
}

func at(base reg, offset int) mem { return mem{base: base, offset: offset} }

func (m mem) plus(offset int) mem {
	m.offset += offset
	return m
}

// An op works lane by lane, on float32 unless its name says otherwise.
type op int

const (
	add op = iota
	sub
	mul
	div
	maximum
	minimum
	addInt
	mulInt
	// The zips interleave the low or high halves of each 128 bits.
	zipLow
	zipHigh

	// These take one operand.
	move
	sqrt
	toFloat
	toNearestInt
	// toExponent shifts an integer into a float32's exponent bits.
	toExponent
)

// A shape holds the sizes that suit an instruction set.
type shape struct {
	// suffix ends the functions' names.
	suffix  string
	lanes   int
	vectors int
	// chains is how many long computations its registers let run side by side.
	chains int
	// A tile of an int8 product is tileRows tokens by tilePanels panels.
	tileRows, tilePanels int
	// attentionRows is the height of a tile of a float32 product.
	attentionRows int
}

// A machine emits one instruction set. The kernels are written once, against this interface.
type machine interface {
	function(name string, signature *gotypes.Signature)
	ret()
	file() ([]byte, error)

	// loadArg loads an integer, or a slice's base or length.
	loadArg(dst reg, arg gotypes.Component)
	broadcastArg(dst vec, arg gotypes.Component)
	storeResult(result gotypes.Component, v vec)

	// address sets dst to m's address; it is also how registers are copied and added.
	address(dst reg, m mem)
	multiplyInt(dst, by reg)
	shiftLeft(dst reg, bits int)
	loadInt32(dst reg, m mem)
	label(name string)
	jumpIfBelow(r reg, n int, label string)
	jumpIfAtLeast(r reg, n int, label string)
	prefetch(m mem)

	load(dst vec, m mem)
	store(m mem, v vec)
	broadcast(dst vec, m mem)
	fill(dst vec, value float32)
	// loadQuads loads each 128 bits of dst from its own place, step bytes apart.
	loadQuads(dst vec, m mem, step int)
	// loadInt8 widens signed bytes to 32-bit integers.
	loadInt8(dst vec, m mem)
	// storeBytes narrows one block of integers to the kind of byte that dotBytes takes. It clobbers them.
	storeBytes(m mem, values []vec)
	binary(o op, dst, a, b vec)
	unary(o op, dst, a vec)
	// accumulate adds a·b to sum.
	accumulate(sum, a, b vec)
	// accumulateScalar adds the float32 at m times v[i] to each sums[i].
	accumulateScalar(sums, v []vec, m mem, spare vec)
	// horner sets p to p·x + c.
	horner(p, x, c vec)
	// reduce folds v's lanes with add, maximum or minimum and leaves the result in all of them.
	reduce(o op, v, spare vec)
	// dotBytes adds the products of one block of each row of x with the panels w to sums[row].
	dotBytes(e *emitter, sums [][]vec, x, w []mem)
}

// An emitter writes one function. It hands out registers, which return to it at the end of a scope.
type emitter struct {
	machine
	shape
	signature *gotypes.Signature
	nextReg   reg
	nextVec   vec
	labels    int
}

func (e *emitter) scope(body func()) {
	r, v := e.nextReg, e.nextVec
	body()
	e.nextReg, e.nextVec = r, v
}

func (e *emitter) reg() reg {
	e.nextReg++
	return e.nextReg - 1
}

func (e *emitter) vec() vec {
	if int(e.nextVec) == e.vectors {
		panic("out of vector registers on " + e.suffix)
	}
	e.nextVec++
	return e.nextVec - 1
}

func (e *emitter) vecs(n int) []vec { return times(n, e.vec) }

func times[T any](n int, next func() T) []T {
	all := make([]T, n)
	for i := range all {
		all[i] = next()
	}
	return all
}

// perBlock returns the number of vectors in a block.
func (e *emitter) perBlock() int { return block / e.lanes }

// nth returns the address of the i-th vector of float32s at base.
func (e *emitter) nth(base reg, i int) mem { return at(base, i*e.lanes*word) }

func (e *emitter) param(name string) gotypes.Component { return e.signature.Params().Lookup(name) }

func (e *emitter) loaded(arg gotypes.Component) reg {
	r := e.reg()
	e.loadArg(r, arg)
	return r
}

func (e *emitter) base(name string) reg    { return e.loaded(e.param(name).Base()) }
func (e *emitter) length(name string) reg  { return e.loaded(e.param(name).Len()) }
func (e *emitter) integer(name string) reg { return e.loaded(e.param(name)) }

// stride loads a count of float32s as bytes.
func (e *emitter) stride(name string) reg {
	r := e.integer(name)
	e.shiftLeft(r, 2)
	return r
}

func (e *emitter) scalar(name string) vec {
	v := e.vec()
	e.broadcastArg(v, e.param(name))
	return v
}

func (e *emitter) constant(value float32) vec {
	v := e.vec()
	e.fill(v, value)
	return v
}

func (e *emitter) constants(values ...float32) (all []vec) {
	for _, value := range values {
		all = append(all, e.constant(value))
	}
	return all
}

func (e *emitter) filled(n int, value float32) []vec {
	return times(n, func() vec { return e.constant(value) })
}

func (e *emitter) result(i int, v vec) { e.storeResult(e.signature.Results().At(i), v) }

func (e *emitter) pointer(m mem) reg {
	r := e.reg()
	e.address(r, m)
	return r
}

func (e *emitter) copyOf(r reg) reg     { return e.pointer(at(r, 0)) }
func (e *emitter) advance(r reg, n int) { e.address(r, at(r, n)) }
func (e *emitter) advanceBy(r, n reg)   { e.address(r, mem{base: r, index: n, scale: 1}) }

func (e *emitter) newLabel(kind string) string {
	e.labels++
	return fmt.Sprint(kind, e.labels)
}

// loop runs body and takes step from count for as long as count is at least least.
func (e *emitter) loop(count reg, least, step int, body func()) {
	top, done := e.newLabel("loop"), e.newLabel("done")
	e.jumpIfBelow(count, least, done)
	e.label(top)
	e.scope(body)
	e.advance(count, -step)
	e.jumpIfAtLeast(count, least, top)
	e.label(done)
}

// repeat runs body count times, and uses count up.
func (e *emitter) repeat(count reg, body func()) { e.loop(count, 1, 1, body) }

// unroll is the number of vectors in a step of a sweep.
const unroll = 4

// sweep covers count values, and uses count up. Each step calls body with the
// number of vectors to handle, then moves the float32 cursors on.
func (e *emitter) sweep(count reg, cursors []reg, body func(vectors int)) {
	steps := []int{unroll * e.lanes}
	if steps[0] > block {
		steps = append(steps, block)
	}
	for _, step := range steps {
		e.loop(count, step, step, func() {
			body(step / e.lanes)
			for _, cursor := range cursors {
				e.advance(cursor, step*word)
			}
		})
	}
}

// sweepSlices sweeps the named slices, as far as the first one's length, a vector at a time.
// The body gets the vector's number within the step and its address in each slice.
func (e *emitter) sweepSlices(names []string, body func(i int, places []mem)) {
	e.scope(func() {
		var cursors []reg
		for _, name := range names {
			cursors = append(cursors, e.base(name))
		}
		e.sweep(e.length(names[0]), cursors, func(vectors int) {
			for i := range vectors {
				var places []mem
				for _, cursor := range cursors {
					places = append(places, e.nth(cursor, i))
				}
				e.scope(func() { body(i, places) })
			}
		})
	})
}

// inChains loads the vectors at cursor, as many at a time as the machine has
// chains. The body gets them and the first one's number, and returns what to store.
func (e *emitter) inChains(cursor reg, vectors int, body func(first int, x []vec) []vec) {
	for first := 0; first < vectors; first += e.chains {
		e.scope(func() {
			x := e.vecs(min(e.chains, vectors-first))
			for i, v := range x {
				e.load(v, e.nth(cursor, first+i))
			}
			for i, v := range body(first, x) {
				e.store(e.nth(cursor, first+i), v)
			}
		})
	}
}

func (e *emitter) value(m mem) vec {
	v := e.vec()
	e.load(v, m)
	return v
}

// fold reduces all the lanes of all the vectors into the first, which it returns.
func (e *emitter) fold(o op, all []vec) vec {
	for half := len(all) / 2; half > 0; half /= 2 {
		for i := range half {
			e.binary(o, all[i], all[i], all[i+half])
		}
	}
	e.scope(func() { e.reduce(o, all[0], e.vec()) })
	return all[0]
}

// polynomial evaluates the coefficients, lowest first, at each x.
func (e *emitter) polynomial(coefficients, x []vec) []vec {
	p, last := e.vecs(len(x)), len(coefficients)-1
	for _, v := range p {
		e.unary(move, v, coefficients[last])
	}
	for c := last - 1; c >= 0; c-- {
		for i, v := range p {
			e.horner(v, x[i], coefficients[c])
		}
	}
	return p
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
