//go:build !linux

package tensors

func adviseLargePages([]byte) {}
