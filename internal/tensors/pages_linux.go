package tensors

import "syscall"

// adviseLargePages is only a hint, so its failure changes nothing.
func adviseLargePages(memory []byte) { _ = syscall.Madvise(memory, syscall.MADV_HUGEPAGE) }
