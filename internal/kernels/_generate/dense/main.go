// Command dense writes the amd64 kernels of package dense.
package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	tileRows  = 6
	unroll    = 4
	cacheLine = 64
)

// An instructionSet says how wide and how many the vector registers are.
type instructionSet struct {
	name    string
	bytes   int // in a vector
	vectors int // in a row of the widest tile
	vector  func() reg.VecVirtual
}

func main() {
	ConstraintExpr("!noasm")
	for _, set := range []instructionSet{{"AVX2", 32, 2, YMM}, {"AVX512", 64, 4, ZMM}} {
		for vectors := 1; vectors <= set.vectors; vectors++ {
			set.tile(vectors)
		}
		set.addProduct()
		set.adamW()
	}
	transpose()
	Generate()
}

func argument(name string) reg.Register { return Load(Param(name), GP64()) }

func byteStride(name string) reg.Register {
	stride := argument(name)
	SHLQ(Imm(2), stride)
	return stride
}

func (s instructionSet) broadcast(name string) reg.VecVirtual {
	v := s.vector()
	VBROADCASTSS(address(name), v)
	return v
}

func address(name string) Mem {
	at, err := Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return at.Addr
}

// rowPointers returns the start of each row of a tile. Rows past the last repeat it.
func rowPointers(first, stride, rows reg.Register) []reg.Register {
	pointers := []reg.Register{first}
	for i := 1; i < tileRows; i++ {
		next := GP64()
		LEAQ(Mem{Base: pointers[i-1], Index: stride, Scale: 1}, next)
		CMPQ(rows, Imm(uint64(i)))
		CMOVQLE(pointers[i-1], next)
		pointers = append(pointers, next)
	}
	return pointers
}

// tile writes a tileFunc whose rows hold the given number of vectors.
func (s instructionSet) tile(vectors int) {
	TEXT(fmt.Sprintf("tile%sx%d", s.name, vectors), NOSPLIT,
		"func(depth, rows int, a *float32, aStride int, b, c *float32, cStride int, alpha, beta float32)")
	Pragma("noescape")
	rows, width := argument("rows"), vectors*s.bytes
	for _, row := range rowPointers(argument("c"), byteStride("cStride"), rows) {
		for at := 0; at < width; at += cacheLine {
			PREFETCHT0(Mem{Base: row, Disp: at})
		}
	}
	var sums [tileRows][]reg.VecVirtual
	for i := range sums {
		for range vectors {
			sum := s.vector()
			VXORPS(sum, sum, sum)
			sums[i] = append(sums[i], sum)
		}
	}

	a, b := rowPointers(argument("a"), byteStride("aStride"), rows), argument("b")
	depth, p := argument("depth"), GP64()
	XORQ(p, p)
	for _, steps := range []int{unroll, 1} {
		loop, done := fmt.Sprint("by", steps), fmt.Sprint("after", steps)
		CMPQ(depth, Imm(uint64(steps)))
		JL(LabelRef(done))
		Label(loop)
		for step := range steps {
			right := make([]reg.VecVirtual, vectors)
			for j := range right {
				right[j] = s.vector()
				VMOVUPS(Mem{Base: b, Disp: step*width + j*s.bytes}, right[j])
			}
			for i, row := range sums {
				left := s.vector()
				VBROADCASTSS(Mem{Base: a[i], Index: p, Scale: 4, Disp: 4 * step}, left)
				for j, sum := range row {
					VFMADD231PS(right[j], left, sum)
				}
			}
		}
		ADDQ(U32(steps*width), b)
		ADDQ(Imm(uint64(steps)), p)
		SUBQ(Imm(uint64(steps)), depth)
		CMPQ(depth, Imm(uint64(steps)))
		JGE(LabelRef(loop))
		Label(done)
	}
	s.store(sums, rows)
}

// store ends a tileFunc.
func (s instructionSet) store(sums [tileRows][]reg.VecVirtual, rows reg.Register) {
	c, stride := argument("c"), byteStride("cStride")
	alpha, beta := s.broadcast("alpha"), s.broadcast("beta")
	write := func(keep bool) {
		for _, row := range sums {
			for j, sum := range row {
				at := Mem{Base: c, Disp: j * s.bytes}
				VMULPS(alpha, sum, sum)
				if keep {
					VFMADD231PS(at, beta, sum)
				}
				VMOVUPS(sum, at)
			}
			ADDQ(stride, c)
			DECQ(rows)
			JZ(LabelRef("done"))
		}
	}
	TESTL(U32(1<<31-1), address("beta"))
	JZ(LabelRef("overwrite"))
	write(true)
	Label("overwrite")
	write(false)
	Label("done")
	VZEROUPPER()
	RET()
}

// transpose writes a function that turns over a row of 8×8 squares.
func transpose() {
	TEXT("transposeAVX2", NOSPLIT, "func(count int, dst *float32, dstStride int, src *float32, srcStride int)")
	Pragma("noescape")
	count, dst, dstStride := argument("count"), argument("dst"), byteStride("dstStride")
	top, bottom, stride, thrice := argument("src"), GP64(), byteStride("srcStride"), GP64()
	LEAQ(Mem{Base: top, Index: stride, Scale: 4}, bottom)
	LEAQ(Mem{Base: stride, Index: stride, Scale: 2}, thrice)
	fourRows := func(first reg.Register) []Mem {
		return []Mem{{Base: first}, {Base: first, Index: stride, Scale: 1}, {Base: first, Index: stride, Scale: 2}, {Base: first, Index: thrice, Scale: 1}}
	}
	Label("square")
	for half := range 2 {
		// Each register takes four columns of rows i and i+4, which leaves a 4×4 transpose in each of its lanes.
		var rows []reg.VecVirtual
		for i, at := range fourRows(top) {
			v := YMM()
			VMOVUPS(at.Offset(16*half), v.AsX())
			VINSERTF128(Imm(1), fourRows(bottom)[i].Offset(16*half), v, v)
			rows = append(rows, v)
		}
		for _, interleave := range []func(...Op){VUNPCKLPS, VUNPCKHPS} {
			first, second := YMM(), YMM()
			interleave(rows[1], rows[0], first)
			interleave(rows[3], rows[2], second)
			for _, join := range []func(...Op){VUNPCKLPD, VUNPCKHPD} {
				column := YMM()
				join(second, first, column)
				VMOVUPS(column, Mem{Base: dst})
				ADDQ(dstStride, dst)
			}
		}
	}
	ADDQ(Imm(32), top)
	ADDQ(Imm(32), bottom)
	DECQ(count)
	JNZ(LabelRef("square"))
	VZEROUPPER()
	RET()
}
