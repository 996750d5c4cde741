package router_test

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/turnout-router/turnout/router"
)

// The files in testdata/v1 were written in format version 1, each with its decisions. They are never rewritten.
func TestStoredModelsDecideAsTheyDid(t *testing.T) {
	paths := must(filepath.Glob("testdata/v1/*.turnout"))
	if len(paths) < 2 {
		t.Fatalf("found %v", paths)
	}
	for _, path := range paths {
		r := must(router.Load(path))
		for line := range strings.Lines(string(must(os.ReadFile(strings.TrimSuffix(path, "turnout") + "jsonl")))) {
			var want router.Decision
			if err := json.Unmarshal([]byte(line), &want); err != nil {
				t.Fatal(err)
			}
			got := must(r.Route(t.Context(), want.Text))
			// Instruction sets round floats differently.
			if got.Status != want.Status || got.Guess != want.Guess || got.Rung != want.Rung || !slices.Equal(got.Intents, want.Intents) || math.Abs(got.Confidence-want.Confidence) > 0.01 {
				t.Errorf("%s: got %+v\nwant %+v", path, got, want)
			}
		}
	}
}
