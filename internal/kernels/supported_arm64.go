//go:build !noasm

package kernels

import "golang.org/x/sys/cpu"

// supported lists the paths that this machine can run, fastest first.
func supported() []path {
	if cpu.ARM64.HasASIMDDP {
		return []path{neon, portable}
	}
	return []path{portable}
}
