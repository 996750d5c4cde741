// Package parallel spreads independent pieces of work over GOMAXPROCS threads.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// For calls work(i) for every i in [0, n) and returns when all are done.
func For(n int, work func(i int)) {
	Chunks(n, 1, func(lo, _ int) { work(lo) })
}

// Chunks cuts [0, n) into ranges of the given size and calls work on each.
// The cuts do not depend on the number of threads, so neither do results.
func Chunks(n, size int, work func(lo, hi int)) {
	var next atomic.Int64
	drain := func() {
		for {
			lo := int(next.Add(int64(size))) - size
			if lo >= n {
				return
			}
			work(lo, min(lo+size, n))
		}
	}
	var others sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), (n+size-1)/size) - 1 {
		others.Go(drain)
	}
	drain()
	others.Wait()
}
