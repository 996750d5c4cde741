package ngrams

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func hash(h uint32, values ...rune) uint32 {
	for _, v := range values {
		h = uint32((uint64(h) + uint64(uint32(v))) * Multiplier % (1 << 32))
	}
	return h
}

// byDefinition follows the documentation word for word.
func byDefinition(text string) (words, runs []uint32) {
	fields := strings.Fields(strings.Map(Fold, text))
	wordSet, runSet := map[uint32]bool{}, map[uint32]bool{}
	for i, word := range fields {
		wordSet[hash(hash(0, []rune(word)...), WordMark)] = true
		if i > 0 {
			wordSet[hash(hash(0, []rune(fields[i-1])...), PairMark, rune(hash(0, []rune(word)...)), PairMark)] = true
		}
	}
	padded := []rune(" " + strings.Join(fields, " ") + " ")
	for n := MinRun; n <= MaxRun && len(fields) > 0; n++ {
		for i := 0; i+n <= len(padded); i++ {
			runSet[hash(0, padded[i:i+n]...)] = true
		}
	}
	return slices.Sorted(maps.Keys(wordSet)), slices.Sorted(maps.Keys(runSet))
}

func TestHashesFollowTheirDefinition(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.SampledFrom([]rune("aAb ?яЯ好👍")))).Draw(t, "text")
		wantWords, wantRuns := byDefinition(text)
		Hashes(text, func(words, runs []uint32) {
			if !slices.Equal(slices.Sorted(slices.Values(words)), wantWords) || !slices.Equal(slices.Sorted(slices.Values(runs)), wantRuns) {
				t.Fatalf("got %d words and %d runs, want %d and %d", len(words), len(runs), len(wantWords), len(wantRuns))
			}
		})
	})
}

func TestOnlyTheStartOfALongTextIsRead(t *testing.T) {
	start := strings.Repeat("я", MaxRunes)
	Hashes(start+" tail", func(words, _ []uint32) {
		if len(words) != 1 || Truncates(start) || !Truncates(start+"x") {
			t.Errorf("read %d words", len(words))
		}
	})
}
