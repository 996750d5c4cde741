//go:build noasm || !(amd64 || arm64)

package kernels

func supported() []path { return []path{portable} }
