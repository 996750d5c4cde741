package main

import (
	"bytes"
	"fmt"
	"math"
	"math/bits"

	"github.com/mmcloughlin/avo/gotypes"
)

// Registers that the NEON emitter keeps for itself. R18 belongs to the platform.
const (
	spareReg reg = 17
	spareVec vec = 31
)

// An encoding is an instruction with all its registers zero. Go's assembler lacks most of NEON.
type encoding struct {
	name string
	bits uint32
}

var (
	neonOps = map[op]encoding{
		add: {"fadd", 0x4e20d400}, sub: {"fsub", 0x4ea0d400}, mul: {"fmul", 0x6e20dc00}, div: {"fdiv", 0x6e20fc00},
		maximum: {"fmax", 0x4e20f400}, minimum: {"fmin", 0x4ea0f400}, addInt: {"add", 0x4ea08400},
		mulInt: {"mul", 0x4ea09c00}, zipLow: {"zip1", 0x4e803800}, zipHigh: {"zip2", 0x4e807800},
		sqrt: {"fsqrt", 0x6ea1f800}, toFloat: {"scvtf", 0x4e21d800}, toNearestInt: {"fcvtns", 0x4e21a800},
		toExponent: {"shl #23", 0x4f375400},
	}
	pairwise = map[op]encoding{add: {"faddp", 0x6e20d400}, maximum: {"fmaxp", 0x6e20f400}, minimum: {"fminp", 0x6ea0f400}}

	fmla     = encoding{"fmla", 0x4e20cc00}
	fmlaLane = encoding{"fmla by lane 0", 0x4f801000}
	sxtl8    = encoding{"sxtl.8h", 0x0f08a400}
	sxtl16   = encoding{"sxtl.4s", 0x0f10a400}
	sqxtn32  = [2]encoding{{"sqxtn.4h", 0x0e614800}, {"sqxtn2.8h", 0x4e614800}}
	sqxtn16  = [2]encoding{{"sqxtn.8b", 0x0e214800}, {"sqxtn2.16b", 0x4e214800}}
)

func sdotLane(lane int) encoding {
	return encoding{fmt.Sprint("sdot by lane ", lane), 0x4f80e000 | uint32(lane&1)<<21 | uint32(lane>>1)<<11}
}

// neon emits arm64 with the dot-product extension.
type neon struct{ text bytes.Buffer }

func newNEON() *neon {
	m := new(neon)
	fmt.Fprintf(&m.text, "%s\n\n//go:build !noasm\n\n#include \"textflag.h\"\n", header)
	return m
}

func (m *neon) file() ([]byte, error) { return m.text.Bytes(), nil }

func (m *neon) line(format string, args ...any) { fmt.Fprintf(&m.text, "\t"+format+"\n", args...) }

// word emits an instruction on a destination and one or two sources.
func (m *neon) word(e encoding, registers ...vec) {
	comment := e.name
	for i, v := range registers {
		e.bits |= uint32(v) << [...]int{0, 5, 16}[i]
		comment += fmt.Sprintf(" v%d", v)
	}
	m.line("WORD $0x%08x // %s", e.bits, comment)
}

func (m *neon) function(name string, signature *gotypes.Signature) {
	fmt.Fprintf(&m.text, "\nTEXT ·%s(SB), NOSPLIT, $0-%d\n", name, signature.Bytes())
}

func frame(c gotypes.Component) string { return must(c.Resolve()).Addr.Asm() }

// mem returns the operand for an address, after adding any index in the spare register.
func (m *neon) mem(a mem) string {
	if a.scale != 0 {
		m.address(spareReg, mem{base: a.base, index: a.index, scale: a.scale})
		a.base = spareReg
	}
	return fmt.Sprintf("%d(R%d)", a.offset, a.base)
}

func (m *neon) address(dst reg, a mem) {
	if a.scale != 0 {
		m.line("ADD R%d<<%d, R%d, R%d", a.index, bits.TrailingZeros(uint(a.scale)), a.base, dst)
		a.base = dst
	}
	if a.offset != 0 || a.base != dst {
		m.line("ADD $%d, R%d, R%d", a.offset, a.base, dst)
	}
}

func (m *neon) loadArg(dst reg, arg gotypes.Component) {
	if dst >= spareReg {
		panic("out of general registers")
	}
	m.line("MOVD %s, R%d", frame(arg), dst)
}

func (m *neon) broadcastArg(dst vec, arg gotypes.Component) {
	m.line("FMOVS %s, F%d", frame(arg), dst)
	m.spread(dst)
}

func (m *neon) broadcast(dst vec, a mem) {
	m.line("FMOVS %s, F%d", m.mem(a), dst)
	m.spread(dst)
}

func (m *neon) storeResult(result gotypes.Component, v vec) {
	m.line("FMOVS F%d, %s", v, frame(result))
}

func (m *neon) spread(v vec)                    { m.line("VDUP V%d.S[0], V%[1]d.S4", v) }
func (m *neon) ret()                            { m.line("RET") }
func (m *neon) multiplyInt(dst, by reg)         { m.line("MUL R%d, R%d", by, dst) }
func (m *neon) shiftLeft(dst reg, bits int)     { m.line("LSL $%d, R%d", bits, dst) }
func (m *neon) loadInt32(dst reg, a mem)        { m.line("MOVW %s, R%d", m.mem(a), dst) }
func (m *neon) label(name string)               { fmt.Fprintf(&m.text, "\n%s:\n", name) }
func (m *neon) prefetch(a mem)                  { m.line("PRFM %s, PLDL2KEEP", m.mem(a)) }
func (m *neon) load(dst vec, a mem)             { m.line("FMOVQ %s, F%d", m.mem(a), dst) }
func (m *neon) store(a mem, v vec)              { m.line("FMOVQ F%d, %s", v, m.mem(a)) }
func (m *neon) loadQuads(dst vec, a mem, _ int) { m.load(dst, a) }
func (m *neon) binary(o op, dst, a, b vec)      { m.word(neonOps[o], dst, a, b) }
func (m *neon) accumulate(sum, a, b vec)        { m.word(fmla, sum, a, b) }

func (m *neon) jumpIfBelow(r reg, n int, label string) {
	m.line("CMP $%d, R%d\n\tBLT %s", n, r, label)
}

func (m *neon) jumpIfAtLeast(r reg, n int, label string) {
	m.line("CMP $%d, R%d\n\tBGE %s", n, r, label)
}

func (m *neon) fill(dst vec, value float32) {
	if value == 0 {
		m.line("VMOVI $0, V%d.B16", dst)
		return
	}
	m.line("MOVD $0x%08x, R%d // %g", math.Float32bits(value), spareReg, value)
	m.line("VDUP R%d, V%d.S4", spareReg, dst)
}

func (m *neon) loadInt8(dst vec, a mem) {
	m.line("FMOVS %s, F%d", m.mem(a), dst)
	m.word(sxtl8, dst, dst)
	m.word(sxtl16, dst, dst)
}

func (m *neon) storeBytes(a mem, values []vec) {
	for i, v := range values {
		m.word(sqxtn32[i%2], values[i&^1], v)
	}
	m.word(sqxtn16[0], values[0], values[0])
	m.word(sqxtn16[1], values[0], values[2])
	m.store(a, values[0])
}

func (m *neon) unary(o op, dst, a vec) {
	if o == move {
		m.line("VMOV V%d.B16, V%d.B16", a, dst)
		return
	}
	m.word(neonOps[o], dst, a)
}

func (m *neon) accumulateScalar(sums, v []vec, a mem, spare vec) {
	m.line("FMOVS %s, F%d", m.mem(a), spare)
	for i, sum := range sums {
		m.word(fmlaLane, sum, v[i], spare)
	}
}

func (m *neon) horner(p, x, c vec) {
	m.unary(move, spareVec, c)
	m.accumulate(spareVec, p, x)
	m.unary(move, p, spareVec)
}

func (m *neon) reduce(o op, v, _ vec) {
	m.word(pairwise[o], v, v, v)
	m.word(pairwise[o], v, v, v)
}

func (m *neon) dotBytes(e *emitter, sums [][]vec, x, w []mem) {
	rows, weights := e.vecs(len(sums)), e.vecs(e.perBlock())
	for r, v := range rows {
		m.load(v, x[r])
	}
	for quad := range block / word {
		for i, v := range weights {
			m.load(v, w[0].plus(quad*blockSize+i*e.lanes*word))
		}
		for r, row := range sums {
			for i, sum := range row {
				m.word(sdotLane(quad), sum, weights[i], rows[r])
			}
		}
	}
}
