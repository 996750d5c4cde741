// Package kernels holds the vector arithmetic of the encoder and the heads.
//
// Each kernel has assembly for AVX2, AVX-512 VNNI and NEON, chosen at start-up,
// and a portable twin, which the noasm build tag selects on any machine. All
// paths quantise alike, so their integer results are equal; float32 results
// differ in the last bits. All but Quantize run on the calling goroutine.
package kernels

//go:generate go run -C _generate . ..

// Lanes is the number of values that the assembly takes at a time.
const Lanes = 16

// A path is one implementation of all the kernels.
type path string

const (
	portable path = "portable"
	avx2     path = "avx2"
	avx512   path = "avx512-vnni"
	neon     path = "neon"
)

// active is the path in use. Only tests change it.
var active = supported()[0]

// Path names the instruction set in use.
func Path() string { return string(active) }

// whole rounds n down to a multiple of Lanes.
func whole(n int) int { return n &^ (Lanes - 1) }

// padded rounds n up to a multiple of Lanes.
func padded(n int) int { return whole(n + Lanes - 1) }
