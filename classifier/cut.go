package classifier

import (
	"cmp"
	"slices"
)

// FitCut returns the score above which an intent should be part of a
// multi-label answer: the one with the best micro-F1 on held-out scores.
func FitCut(scores []Scores, labels [][]int) float32 {
	type candidate struct {
		score float32
		right bool
	}
	var candidates []candidate
	var hits, answers, wanted float64
	for i, s := range scores {
		wanted += float64(len(labels[i]))
		for rank, intent := range Largest(s.Values, len(labels[i])+5) {
			if right := slices.Contains(labels[i], intent); rank > 0 {
				candidates = append(candidates, candidate{s.Values[intent], right})
			} else if answers++; right { // The best intent is always in the answer.
				hits++
			}
		}
	}
	if len(candidates) == 0 {
		return 0.5
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
	cut, best := candidates[0].score, hits/(answers+wanted)
	for i, c := range candidates[:len(candidates)-1] {
		if answers++; c.right {
			hits++
		}
		if f1 := hits / (answers + wanted); f1 > best {
			cut, best = (c.score+candidates[i+1].score)/2, f1
		}
	}
	return cut
}
