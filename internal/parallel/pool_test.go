package parallel

import (
	"runtime"
	"testing"
)

func TestPoolKeepsOneValueAThreadThroughCollections(t *testing.T) {
	var p Pool[int]
	for range runtime.NumCPU() + 3 {
		p.Put(new(7))
	}
	for range 3 {
		runtime.GC()
	}
	kept := 0
	for *p.Get() == 7 {
		kept++
	}
	if kept != runtime.NumCPU() {
		t.Errorf("kept %d values on %d threads", kept, runtime.NumCPU())
	}
}
