package main

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	avo "github.com/mmcloughlin/avo/reg"
)

// x86 emits AVX2, or AVX-512 with VNNI if wide is set.
type x86 struct {
	c       *build.Context
	wide    bool
	general []avo.GPVirtual
	data    map[string]operand.Mem
}

func newX86(wide bool) *x86 {
	m := &x86{c: build.NewContext(), wide: wide, data: map[string]operand.Mem{}}
	m.c.ConstraintExpr("!noasm")
	return m
}

func (m *x86) file() ([]byte, error) {
	file, err := m.c.Result()
	if err != nil {
		return nil, err
	}
	if err := pass.Compile.Execute(file); err != nil {
		return nil, err
	}
	return printer.NewGoAsm(printer.Config{Name: generator}).Print(file)
}

func (m *x86) function(name string, signature *gotypes.Signature) {
	m.c.Function(name)
	m.c.Attributes(attr.NOSPLIT)
	m.c.Signature(signature)
	m.general = nil
}

func (m *x86) ret() {
	m.c.VZEROUPPER()
	m.c.RET()
}

func (m *x86) r(r reg) avo.GPVirtual {
	for len(m.general) <= int(r) {
		m.general = append(m.general, m.c.GP64())
	}
	return m.general[r]
}

// Vector registers are physical, since avo would give AVX2 code the upper sixteen too.
func xmm(v vec) operand.Op { return avo.Vector.Lookup(avo.Index(v), avo.S128) }
func ymm(v vec) operand.Op { return avo.Vector.Lookup(avo.Index(v), avo.S256) }

func (m *x86) v(v vec) operand.Op {
	if m.wide {
		return avo.Vector.Lookup(avo.Index(v), avo.S512)
	}
	return ymm(v)
}

func (m *x86) mem(a mem) operand.Mem {
	out := operand.Mem{Base: m.r(a.base), Disp: a.offset}
	if a.scale != 0 {
		out.Index, out.Scale = m.r(a.index), uint8(a.scale)
	}
	return out
}

// bits returns read-only memory that holds a 32-bit constant.
func (m *x86) bits(value uint32) operand.Mem {
	name := fmt.Sprintf("bits%08x", value)
	if _, ok := m.data[name]; !ok {
		m.data[name] = m.c.ConstData(name, operand.U32(value))
	}
	return m.data[name]
}

func (m *x86) loadArg(dst reg, arg gotypes.Component) { m.c.Load(arg, m.r(dst)) }

func (m *x86) broadcastArg(dst vec, arg gotypes.Component) {
	m.c.VBROADCASTSS(must(arg.Resolve()).Addr, m.v(dst))
}

func (m *x86) storeResult(result gotypes.Component, v vec) {
	m.c.VMOVSS(xmm(v), must(result.Resolve()).Addr)
}

func (m *x86) address(dst reg, a mem)      { m.c.LEAQ(m.mem(a), m.r(dst)) }
func (m *x86) multiplyInt(dst, by reg)     { m.c.IMULQ(m.r(by), m.r(dst)) }
func (m *x86) shiftLeft(dst reg, bits int) { m.c.SHLQ(operand.U8(bits), m.r(dst)) }
func (m *x86) loadInt32(dst reg, a mem)    { m.c.MOVLQSX(m.mem(a), m.r(dst)) }
func (m *x86) label(name string)           { m.c.Label(name) }
func (m *x86) prefetch(a mem)              { m.c.PREFETCHT1(m.mem(a)) }
func (m *x86) load(dst vec, a mem)         { m.c.VMOVUPS(m.mem(a), m.v(dst)) }
func (m *x86) store(a mem, v vec)          { m.c.VMOVUPS(m.v(v), m.mem(a)) }
func (m *x86) broadcast(dst vec, a mem)    { m.c.VBROADCASTSS(m.mem(a), m.v(dst)) }
func (m *x86) loadInt8(dst vec, a mem)     { m.c.VPMOVSXBD(m.mem(a), m.v(dst)) }
func (m *x86) accumulate(sum, a, b vec)    { m.c.VFMADD231PS(m.v(a), m.v(b), m.v(sum)) }
func (m *x86) horner(p, x, c vec)          { m.c.VFMADD213PS(m.v(c), m.v(x), m.v(p)) }

func (m *x86) jumpIfBelow(r reg, n int, label string) {
	m.c.CMPQ(m.r(r), operand.U32(n))
	m.c.JL(operand.LabelRef(label))
}

func (m *x86) jumpIfAtLeast(r reg, n int, label string) {
	m.c.CMPQ(m.r(r), operand.U32(n))
	m.c.JGE(operand.LabelRef(label))
}

func (m *x86) fill(dst vec, value float32) {
	if value == 0 {
		m.c.VXORPS(m.v(dst), m.v(dst), m.v(dst))
		return
	}
	m.c.VBROADCASTSS(m.bits(math.Float32bits(value)), m.v(dst))
}

func (m *x86) loadQuads(dst vec, a mem, step int) {
	m.c.VMOVUPS(m.mem(a), xmm(dst))
	if !m.wide {
		m.c.VINSERTF128(operand.U8(1), m.mem(a.plus(step)), ymm(dst), ymm(dst))
		return
	}
	for i := 1; i < 4; i++ {
		m.c.VINSERTF32X4(operand.U8(i), m.mem(a.plus(i*step)), m.v(dst), m.v(dst))
	}
}

func (m *x86) storeBytes(a mem, values []vec) {
	if m.wide {
		m.c.VPMOVUSDB(m.v(values[0]), m.mem(a))
		return
	}
	low, high := values[0], values[1]
	m.c.VPACKSSDW(ymm(high), ymm(low), ymm(low))
	m.c.VPERMQ(operand.U8(0b11_01_10_00), ymm(low), ymm(low))
	m.c.VEXTRACTI128(operand.U8(1), ymm(low), xmm(high))
	m.c.VPACKUSWB(xmm(high), xmm(low), xmm(low))
	m.c.VMOVDQU(xmm(low), m.mem(a))
}

func (m *x86) binary(o op, dst, a, b vec) {
	map[op]func(...operand.Op){
		add: m.c.VADDPS, sub: m.c.VSUBPS, mul: m.c.VMULPS, div: m.c.VDIVPS, maximum: m.c.VMAXPS, minimum: m.c.VMINPS,
		addInt: m.c.VPADDD, mulInt: m.c.VPMULLD, zipLow: m.c.VUNPCKLPS, zipHigh: m.c.VUNPCKHPS,
	}[o](m.v(b), m.v(a), m.v(dst))
}

func (m *x86) unary(o op, dst, a vec) {
	if o == toExponent {
		m.c.VPSLLD(operand.U8(23), m.v(a), m.v(dst))
		return
	}
	map[op]func(...operand.Op){
		move: m.c.VMOVAPS, sqrt: m.c.VSQRTPS, toFloat: m.c.VCVTDQ2PS, toNearestInt: m.c.VCVTPS2DQ,
	}[o](m.v(a), m.v(dst))
}

func (m *x86) accumulateScalar(sums, v []vec, a mem, spare vec) {
	if m.wide {
		m.c.VFMADD231PS_BCST(m.mem(a), m.v(v[0]), m.v(sums[0]))
		return
	}
	m.broadcast(spare, a)
	for i, sum := range sums {
		m.accumulate(sum, v[i], spare)
	}
}

func (m *x86) reduce(o op, v, spare vec) {
	swaps := []operand.U8{0b01_00_11_10, 0b10_11_00_01}
	if m.wide {
		for _, swap := range swaps {
			m.c.VSHUFF32X4(swap, m.v(v), m.v(v), m.v(spare))
			m.binary(o, v, v, spare)
		}
	} else {
		m.c.VPERM2F128(operand.U8(1), ymm(v), ymm(v), ymm(spare))
		m.binary(o, v, v, spare)
	}
	for _, swap := range swaps {
		m.c.VPERMILPS(swap, m.v(v), m.v(spare))
		m.binary(o, v, v, spare)
	}
}

func (m *x86) dotBytes(e *emitter, sums [][]vec, x, w []mem) {
	if !m.wide {
		m.dotBytesAVX2(e, sums, x, w[0])
		return
	}
	weights, bytes := e.vecs(len(w)), e.vec()
	for quad := range block / word {
		for i, v := range weights {
			m.load(v, w[i].plus(quad*blockSize))
		}
		for r, row := range sums {
			m.c.VPBROADCASTD(m.mem(x[r].plus(quad*word)), m.v(bytes))
			for i, sum := range row {
				m.c.VPDPBUSD(m.v(weights[i]), m.v(bytes), m.v(sum))
			}
		}
	}
}

// dotBytesAVX2 adds the products of two quads in 16 bits before it widens them,
// which the weights' quantisation keeps from overflowing.
func (m *x86) dotBytesAVX2(e *emitter, sums [][]vec, x []mem, w mem) {
	ones, bytes, products, held := e.vec(), e.vecs(2), e.vecs(2), e.vecs(3)
	m.c.VPBROADCASTD(m.bits(1<<16|1), ymm(ones))
	for quad := 0; quad < block/word; quad += 2 {
		// The fourth vector of weights stays in memory, for want of a register.
		var weights []operand.Op
		for i, v := range held {
			m.load(v, w.plus(quad*blockSize+i*blockSize/2))
			weights = append(weights, ymm(v))
		}
		weights = append(weights, m.mem(w.plus(quad*blockSize+3*blockSize/2)))
		for r, row := range sums {
			for i, v := range bytes {
				m.c.VPBROADCASTD(m.mem(x[r].plus((quad+i)*word)), ymm(v))
			}
			for half, sum := range row {
				for i, v := range products {
					m.c.VPMADDUBSW(weights[2*i+half], ymm(bytes[i]), ymm(v))
				}
				m.c.VPADDW(ymm(products[1]), ymm(products[0]), ymm(products[0]))
				m.c.VPMADDWD(ymm(ones), ymm(products[0]), ymm(products[0]))
				m.binary(addInt, sum, sum, products[0])
			}
		}
	}
}
