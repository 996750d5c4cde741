package parallel

import (
	"slices"
	"sync"
	"testing"
	"time"
)

type memberFunc func(member, lo, hi int)

func (f memberFunc) Do(member, lo, hi int) { f(member, lo, hi) }

// A crew of its own lets the test have more threads than the machine has cores.
func TestCrewDoesEachPartOnceAndThenEnds(t *testing.T) {
	c := crew{wake: make(chan struct{}, 1)}
	c.threads.Store(MaxCrew + 2)
	var callers sync.WaitGroup
	for range 3 {
		callers.Go(func() {
			c.busy.Add(1)
			defer c.leave()
			for round := range 500 {
				done := make([]int, round%40)
				c.restUntil.Store(0)
				c.share(memberFunc(func(member, lo, hi int) {
					if round%25 == member {
						time.Sleep(5 * patience) // A late helper makes the caller park.
					}
					for i := lo; i < hi; i++ {
						done[i]++
					}
				}), len(done), 3, round%2 == 0)
				if slices.ContainsFunc(done, func(n int) bool { return n != 1 }) {
					t.Errorf("the parts were done %v times", done)
				}
			}
		})
	}
	callers.Wait()
	for deadline := time.Now().Add(time.Minute); c.helpers.Load() > 0; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("helpers still spin with no work")
		}
	}
}

func TestALoneBriefJobWakesNoHelper(t *testing.T) {
	c := crew{wake: make(chan struct{}, 1)}
	c.threads.Store(MaxCrew)
	c.busy.Add(1)
	for range 20 {
		time.Sleep(2 * patience)
		c.share(jobFunc(func(lo, hi int) {
			if lo != 0 || hi != 100 {
				t.Errorf("the job was cut to [%d, %d)", lo, hi)
			}
		}), 100, 1, false)
	}
}
