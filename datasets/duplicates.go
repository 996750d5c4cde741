package datasets

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/turnout-router/turnout/rules"
)

const (
	// A typo is one edit to a word of at least typoLetters in a text of at least typoWords.
	typoLetters, typoWords = 4, 4
	// A small word has at most smallLetters, and may differ in a text that keeps
	// at least longWords and longBytes without it.
	smallLetters, longWords, longBytes = 3, 5, 20
	// maxWordings stops small differences from chaining into one huge group.
	maxWordings = 16
	// reach is how many texts at each end of a bucket a text is compared with.
	reach = 4
)

// NearDuplicates gives each text a group number, counting from 0 in order of
// first appearance. Texts share a group when they differ only by letter case,
// punctuation, spacing or word order or, if long enough, by a typo or a small word.
func NearDuplicates(texts []string) []int {
	parent, wordings := make([]int, len(texts)), make([]int, len(texts))
	for i := range parent {
		parent[i], wordings[i] = i, 1
	}
	root := func(i int) int {
		for parent[i] != i {
			parent[i] = parent[parent[i]]
			i = parent[i]
		}
		return i
	}
	nearPairs(texts, func(i, j int, sameWords bool) {
		a, b := min(root(i), root(j)), max(root(i), root(j))
		switch {
		case sameWords:
			parent[b] = a
		case a != b && wordings[a]+wordings[b] <= maxWordings:
			parent[b] = a
			wordings[a] += wordings[b]
		}
	})
	groups, next := make([]int, len(texts)), 0
	for i := range groups {
		if first := root(i); first < i {
			groups[i] = groups[first]
		} else {
			groups[i] = next
			next++
		}
	}
	return groups
}

// Overlap returns for each test text the index of a training text that it
// nearly duplicates, or -1.
func Overlap(train, test []string) []int {
	found := slices.Repeat([]int{-1}, len(test))
	nearPairs(slices.Concat(train, test), func(i, j int, _ bool) {
		if j -= len(train); i < len(train) && j >= 0 && found[j] < 0 {
			found[j] = i
		}
	})
	return found
}

// A gapped text is a text with one word, or none, left out.
type gapped struct {
	rest       uint64 // an order-free hash of the other words
	text       int32
	start, end int32 // of the word left out
	small      bool
	misspelt   bool // whether the word is long enough to hide a typo
}

// nearPairs calls visit with i < j for near-duplicate texts, first for those
// with the same words. Texts meet in buckets by hash, so the work is linear.
func nearPairs(texts []string, visit func(i, j int, sameWords bool)) {
	words := make([]string, len(texts))
	count := len(texts)
	for i, text := range texts {
		words[i] = cmp.Or(rules.Words(text), strings.TrimSpace(text))
		count += strings.Count(words[i], " ") + 1
	}
	all := make([]gapped, 0, count)
	first := make(map[uint64]int, 2*len(texts))
	for i, text := range words {
		var bag uint64
		for word := range strings.SplitSeq(text, " ") {
			bag += hashLetters(word)
		}
		for _, key := range [...]uint64{^hashLetters(text), bag} {
			if j, seen := first[key]; seen {
				visit(j, i, true)
			} else {
				first[key] = i
			}
		}
		all = appendGapped(all, int32(i), text, bag)
	}

	slices.SortFunc(all, func(a, b gapped) int {
		if a.rest != b.rest {
			return cmp.Compare(a.rest, b.rest)
		}
		return cmp.Or(int(a.text-b.text), int(a.start-b.start))
	})
	start := 0
	for j, b := range all {
		if b.rest != all[start].rest {
			start = j
		}
		for i := start; i < j; i++ {
			if i == start+reach {
				i = max(i, j-reach)
			}
			a := all[i]
			if a.text != b.text && (a.small && b.small ||
				a.misspelt && b.misspelt && oneEditApart(words[a.text][a.start:a.end], words[b.text][b.start:b.end])) {
				visit(int(a.text), int(b.text), false)
			}
		}
	}
}

func appendGapped(all []gapped, index int32, text string, bag uint64) []gapped {
	count := strings.Count(text, " ") + 1
	if count >= longWords && len(text) >= longBytes {
		all = append(all, gapped{rest: bag, text: index, start: -1, end: -1, small: true})
	}
	start := 0
	for word := range strings.SplitSeq(text, " ") {
		letters := utf8.RuneCountInString(word)
		g := gapped{
			rest: bag - hashLetters(word), text: index, start: int32(start), end: int32(start + len(word)),
			small:    letters <= smallLetters && count > longWords && len(text)-len(word) > longBytes,
			misspelt: letters >= typoLetters-1 && count >= typoWords,
		}
		if g.small || g.misspelt {
			all = append(all, g)
		}
		start += len(word) + 1
	}
	return all
}

// hashLetters is FNV-1a over all but spaces, mixed so that sums of hashes do not collide.
func hashLetters(s string) uint64 {
	h := uint64(14695981039346656037)
	for i := range len(s) {
		if s[i] != ' ' {
			h = (h ^ uint64(s[i])) * 1099511628211
		}
	}
	h = (h ^ h>>32) * 0x9e3779b97f4a7c15
	return h ^ h>>29
}

// oneEditApart reports whether two words differ by one letter, or by two letters swapped.
func oneEditApart(first, second string) bool {
	a, b := []rune(first), []rune(second)
	if max(len(a), len(b)) < typoLetters {
		return false
	}
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return max(len(a), len(b)) <= 1 || len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
}
