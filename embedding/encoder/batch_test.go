package encoder

import (
	"context"
	"errors"
	"reflect"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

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
