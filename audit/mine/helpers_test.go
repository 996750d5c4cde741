package mine

import (
	"iter"
	"testing"

	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/training"
)

// logOf numbers the texts' lines from 1.
func logOf(texts []string) iter.Seq2[datasets.Request, error] {
	return func(yield func(datasets.Request, error) bool) {
		for i, text := range texts {
			if !yield(datasets.Request{Text: text, Line: i + 1}, nil) {
				return
			}
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func train(t testing.TB, examples []datasets.Example, s training.Settings) *router.Router {
	t.Helper()
	r, _, err := training.Train(t.Context(), examples, s)
	if err != nil {
		t.Fatal(err)
	}
	return r
}
