//go:build (amd64 || arm64) && !noasm

package parallel

// pause tells the processor that the caller is spinning, so that a sibling thread gets the core.
func pause()
