//go:build !noasm

package kernels

import "golang.org/x/sys/cpu"

// supported lists the paths that this machine can run, fastest first.
func supported() (paths []path) {
	x := cpu.X86
	if x.HasAVX512F && x.HasAVX512DQ && x.HasAVX512BW && x.HasAVX512VL && x.HasAVX512VNNI {
		paths = append(paths, avx512)
	}
	if x.HasAVX2 && x.HasFMA {
		paths = append(paths, avx2)
	}
	return append(paths, portable)
}
