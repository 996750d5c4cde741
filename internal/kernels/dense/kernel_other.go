//go:build noasm || !(amd64 || arm64)

package dense

func vectorKernels() []kernel { return nil }
