package main

// rangeSize is the size of kernels.rowRange: a float32 scale, then an int32 offset.
const rangeSize = 2 * word

// An intProduct holds the registers that move from one tile to the next.
type intProduct struct {
	*emitter
	dst, x, ranges, depth, upcoming reg
}

// multiply takes one panel, or the machine's tilePanels.
func multiply(e *emitter) {
	p := intProduct{e, e.base("dst"), e.base("x"), e.base("ranges"), e.integer("depth"), e.base("w")}
	e.scope(func() { e.advanceBy(p.upcoming, e.length("w")) })
	left := e.length("ranges")
	cover := func(panels int) {
		e.loop(left, e.tileRows, e.tileRows, func() { p.tile(e.tileRows, panels) })
		for rows := e.tileRows - 1; rows > 0; rows-- {
			fewer := e.newLabel("fewer")
			e.jumpIfBelow(left, rows, fewer)
			e.scope(func() { p.tile(rows, panels) })
			e.ret()
			e.label(fewer)
		}
	}
	if e.tilePanels > 1 {
		narrow := e.newLabel("narrow")
		e.scope(func() { e.jumpIfBelow(e.length("scales"), e.tilePanels*block, narrow) })
		cover(e.tilePanels)
		e.ret()
		e.label(narrow)
	}
	cover(1)
}

func (p intProduct) tile(rows, panels int) {
	width := panels * p.perBlock()
	sums := times(rows, func() []vec { return p.vecs(width) })

	// The sums start from the correction for each row's zero point.
	p.scope(func() {
		totals, offset := p.base("sums"), p.vec()
		for r, row := range sums {
			p.broadcast(offset, at(p.ranges, r*rangeSize+word))
			for i, sum := range row {
				p.load(sum, p.nth(totals, i))
				p.binary(mulInt, sum, sum, offset)
			}
		}
	})

	p.scope(func() {
		panelSize, lookahead := p.integer("panelSize"), p.integer("lookahead")
		x, xCursors := p.spaced(p.copyOf(p.x), p.depth, rows)
		w, wCursors := p.spaced(p.base("w"), panelSize, panels)
		p.loop(p.copyOf(p.depth), block, block, func() {
			for line := range 2 * panels {
				p.prefetch(at(p.upcoming, line*cacheLine))
			}
			p.dotBytes(p.emitter, sums, x, w)
			p.advanceBy(p.upcoming, lookahead)
			for _, cursor := range xCursors {
				p.advance(cursor, block)
			}
			for _, cursor := range wCursors {
				p.advance(cursor, block*block)
			}
		})
	})

	scales, bias, rowStride, panelStride := p.base("scales"), p.base("bias"), p.stride("rowStride"), p.stride("panelStride")
	out, scale := p.reg(), p.vec()
	for _, row := range sums {
		p.broadcast(scale, at(p.ranges, 0))
		p.address(out, at(p.dst, 0))
		for i, sum := range row {
			if i > 0 && i%p.perBlock() == 0 {
				p.advanceBy(out, panelStride)
			}
			p.unary(toFloat, sum, sum)
			p.binary(mul, sum, sum, scale)
			p.scope(func() { p.horner(sum, p.value(p.nth(scales, i)), p.value(p.nth(bias, i))) })
			p.store(p.nth(out, i%p.perBlock()), sum)
		}
		p.advanceBy(p.dst, rowStride)
		p.advanceBy(p.x, p.depth)
		p.advance(p.ranges, rangeSize)
	}
}

// spaced returns n addresses, step bytes apart, and the cursors that they hang on: one for every three.
func (e *emitter) spaced(first, step reg, n int) (places []mem, cursors []reg) {
	cursors = []reg{first}
	for i := range n {
		if i > 0 && i%3 == 0 {
			next := e.pointer(places[i-1])
			e.advanceBy(next, step)
			cursors = append(cursors, next)
		}
		places = append(places, mem{base: cursors[i/3], index: step, scale: i % 3})
	}
	return places, cursors
}
