//go:build !noasm

package dense

import "golang.org/x/sys/cpu"

//go:generate go run -C ../_generate ./dense -out ../dense/tile_amd64.s -stubs ../dense/tile_amd64.go -pkg dense

func vectorKernels() (kernels []kernel) {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return nil
	}
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ {
		kernels = append(kernels, kernel{"avx512", 16, []tileFunc{tileAVX512x1, tileAVX512x2, tileAVX512x3, tileAVX512x4}, 8, transposeAVX2})
	}
	return append(kernels, kernel{"avx2", 8, []tileFunc{tileAVX2x1, tileAVX2x2}, 8, transposeAVX2})
}
