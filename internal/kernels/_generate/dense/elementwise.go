package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// eachVector ends a function with a loop over the named slices, as far as the length of the first.
func (s instructionSet) eachVector(names []string, body func(at []Mem)) {
	n, i := Load(Param(names[0]).Len(), GP64()), GP64()
	var at []Mem
	for _, name := range names {
		at = append(at, Mem{Base: Load(Param(name).Base(), GP64()), Index: i, Scale: 4})
	}
	XORQ(i, i)
	Label("loop")
	body(at)
	ADDQ(Imm(uint64(s.bytes/4)), i)
	CMPQ(i, n)
	JL(LabelRef("loop"))
	VZEROUPPER()
	RET()
}

func (s instructionSet) addProduct() {
	TEXT("addProduct"+s.name, NOSPLIT, "func(sum, a, b []float32)")
	Pragma("noescape")
	s.eachVector([]string{"sum", "a", "b"}, func(at []Mem) {
		sum, a := s.vector(), s.vector()
		VMOVUPS(at[0], sum)
		VMOVUPS(at[1], a)
		VFMADD231PS(at[2], a, sum)
		VMOVUPS(sum, at[0])
	})
}

func (s instructionSet) adamW() {
	TEXT("adamW"+s.name, NOSPLIT, "func(constants *[7]float32, weights, gradient, mean, square []float32)")
	Pragma("noescape")
	field := Mem{Base: argument("constants")}
	next := func() reg.VecVirtual {
		v := s.vector()
		VBROADCASTSS(field, v)
		field = field.Offset(4)
		return v
	}
	keepMean, takeMean, keepSquare, takeSquare := next(), next(), next(), next()
	epsilon, keepWeight, rate := next(), next(), next()
	s.eachVector([]string{"weights", "gradient", "mean", "square"}, func(at []Mem) {
		weight, gradient, mean, square := s.vector(), s.vector(), s.vector(), s.vector()
		VMOVUPS(at[1], gradient)
		VMULPS(at[2], keepMean, mean)
		VFMADD231PS(gradient, takeMean, mean)
		VMOVUPS(mean, at[2])
		VMULPS(gradient, gradient, gradient)
		VMULPS(at[3], keepSquare, square)
		VFMADD231PS(gradient, takeSquare, square)
		VMOVUPS(square, at[3])
		VSQRTPS(square, square)
		VADDPS(epsilon, square, square)
		VDIVPS(square, mean, mean)
		VMULPS(at[0], keepWeight, weight)
		VFNMADD231PS(mean, rate, weight)
		VMOVUPS(weight, at[0])
	})
}
