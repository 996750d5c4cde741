//go:build !noasm

package dense

import "golang.org/x/sys/cpu"

//go:generate go run -C ../_generate ./dense -out ../dense/vector_amd64.s -stubs ../dense/vector_amd64.go -pkg dense

func vectorKernels() (kernels []kernel) {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return nil
	}
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ {
		tiles := []tileFunc{tileAVX512x1, tileAVX512x2, tileAVX512x3, tileAVX512x4}
		kernels = append(kernels, kernel{"avx512", 16, tiles, 8, transposeAVX2, addProductAVX512, adamWAVX512})
	}
	return append(kernels, kernel{"avx2", 8, []tileFunc{tileAVX2x1, tileAVX2x2}, 8, transposeAVX2, addProductAVX2, adamWAVX2})
}
