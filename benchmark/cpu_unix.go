//go:build unix

package benchmark

import (
	"syscall"
	"time"
)

// processTime returns the CPU time that all threads of the process have used.
func processTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on wrong arguments.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
