package encoder

import (
	"context"
	"errors"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/turnout-router/turnout/embedding"
)

func TestVectorsDependOnNeitherBatchNorThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	e := tiny(t)
	text := rapid.Custom(func(t *rapid.T) Tokens {
		n := rapid.IntRange(1, 120).Draw(t, "length")
		return Tokens{IDs: rapid.SliceOfN(rapid.Int32Range(0, 6), n, n).Draw(t, "ids")}
	})
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(text, 1, 12).Draw(t, "texts")
		runtime.GOMAXPROCS(rapid.IntRange(1, 4).Draw(t, "threads"))
		together, err := e.EmbedTokens(t.Context(), texts)
		if err != nil {
			t.Fatal(err)
		}
		runtime.GOMAXPROCS(1)
		for i := range texts {
			if alone, _ := e.EmbedTokens(t.Context(), texts[i:i+1]); !reflect.DeepEqual(alone, together[i:i+1]) {
				t.Fatalf("text %d has another vector alone", i)
			}
		}
	})
}

func TestEmbedTokensRefuses(t *testing.T) {
	e := tiny(t)
	for _, ids := range [][]int32{nil, {-1}, {7}, make([]int32, 121)} {
		if _, err := e.EmbedTokens(t.Context(), []Tokens{{IDs: ids}}); err == nil {
			t.Errorf("accepted %v", ids)
		}
	}
	if _, err := e.Embed(t.Context(), []string{"a", " \n"}); !errors.Is(err, embedding.ErrBlank) {
		t.Errorf("a blank text gave %v", err)
	}
}

// A lapsingContext is cancelled once it has been asked a few times.
type lapsingContext struct {
	context.Context
	asked atomic.Int32
}

func (c *lapsingContext) Err() error {
	if c.asked.Add(1) > 3 {
		return context.Canceled
	}
	return nil
}

func TestCancellationMidwayGivesNoVectors(t *testing.T) {
	texts := slices.Repeat([]Tokens{{IDs: make([]int32, batchTokens)}}, 10)
	if vectors, err := tiny(t).EmbedTokens(&lapsingContext{Context: t.Context()}, texts); vectors != nil || !errors.Is(err, context.Canceled) {
		t.Errorf("got %d vectors and %v", len(vectors), err)
	}
}

type jobFunc func(member, lo, hi int)

func (f jobFunc) do(member, lo, hi int) { f(member, lo, hi) }

// A crew of its own lets the test have more threads than the machine has cores.
func TestCrewDoesEachPartOnceAndThenEnds(t *testing.T) {
	c := crew{wake: make(chan struct{}, 1)}
	c.threads.Store(maxCrew + 2)
	var callers sync.WaitGroup
	for range 3 {
		callers.Go(func() {
			c.busy.Add(1)
			defer c.leave()
			for round := range 500 {
				done := make([]int, round%40)
				c.restUntil.Store(0)
				c.share(jobFunc(func(member, lo, hi int) {
					if round%25 == member {
						time.Sleep(5 * patience) // A late helper makes the caller park.
					}
					for i := lo; i < hi; i++ {
						done[i]++
					}
				}), len(done))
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
