// Package ngrams hashes the words, word pairs and runs of 2 to 5 characters of
// a text. It uses only integer arithmetic on code points, modulo 2³², so that
// an ONNX graph can compute the same values; docs/model-file.md defines them.
package ngrams

import (
	"math/bits"
	"slices"
	"sync"
	"unicode"
	"unicode/utf8"
)

const (
	// MaxRunes is how many code points of a text are read.
	MaxRunes = 2048
	// MinRun is the length of the shortest run of characters.
	MinRun = 2
	// MaxRun is the length of the longest.
	MaxRun = 5
	// Multiplier is the base of the hash: each value v turns h into (h+v)·Multiplier.
	Multiplier = 0x2c9277b5
	// WordMark is hashed after a word, to keep it apart from a run.
	WordMark = 0x110001
	// PairMark does the same for a pair of words.
	PairMark = 0x110002
)

// Fold returns the code point in lower case if it can be part of a word, and a space if not.
func Fold(r rune) rune {
	switch {
	case 'a' <= r && r <= 'z', '0' <= r && r <= '9':
		return r
	case 'A' <= r && r <= 'Z':
		return r + 'a' - 'A'
	case r < unicode.MaxASCII:
		return ' '
	case unicode.IsLetter(r), unicode.In(r, unicode.N, unicode.M, unicode.So):
		return unicode.ToLower(r)
	}
	return ' '
}

func step(h, v uint32) uint32 { return (h + v) * Multiplier }

// Hashes calls use with the distinct hashes of the text's words and word
// pairs, and those of its runs of characters. It must not keep them.
func Hashes(text string, use func(words, runs []uint32)) {
	s := scratches.Get().(*scratch)
	s.fold(text)
	s.hashWords()
	s.hashRuns()
	use(s.distinct(s.words), s.distinct(s.runs))
	scratches.Put(s)
}

type scratch struct {
	runes, words, runs []uint32
	slots              []uint16
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// fold leaves the words in runes, with one space before, between and after them.
func (s *scratch) fold(text string) {
	s.runes = append(s.runes[:0], ' ')
	read := 0
	for _, r := range text {
		if read++; read > MaxRunes {
			break
		}
		if r = Fold(r); r != ' ' || s.runes[len(s.runes)-1] != ' ' {
			s.runes = append(s.runes, uint32(r))
		}
	}
	if s.runes[len(s.runes)-1] != ' ' {
		s.runes = append(s.runes, ' ')
	}
}

func (s *scratch) hashWords() {
	s.words = s.words[:0]
	var word, previous uint32
	for _, r := range s.runes[1:] {
		if r != ' ' {
			word = step(word, r)
			continue
		}
		if len(s.words) > 0 {
			s.words = append(s.words, step(step(step(previous, PairMark), word), PairMark))
		}
		s.words, previous, word = append(s.words, step(word, WordMark)), word, 0
	}
}

func (s *scratch) hashRuns() {
	s.runs = s.runs[:0]
	for i, first := range s.runes {
		h := step(0, first)
		for _, r := range s.runes[i+1 : min(i+MaxRun, len(s.runes))] {
			h = step(h, r)
			s.runs = append(s.runs, h)
		}
	}
}

// distinct keeps the first of equal hashes, using slots as a set of positions plus one.
func (s *scratch) distinct(hashes []uint32) []uint32 {
	width := bits.Len(uint(len(hashes))) + 2
	s.slots = slices.Grow(s.slots[:0], 1<<width)[:1<<width]
	clear(s.slots)
	kept := hashes[:0]
	for _, h := range hashes {
		at := int(h >> (32 - width))
		for s.slots[at] != 0 && kept[s.slots[at]-1] != h {
			at = (at + 1) & (len(s.slots) - 1)
		}
		if s.slots[at] == 0 {
			kept = append(kept, h)
			s.slots[at] = uint16(len(kept))
		}
	}
	return kept
}

// Truncates reports whether the text is longer than Hashes reads.
func Truncates(text string) bool {
	return len(text) > MaxRunes && utf8.RuneCountInString(text) > MaxRunes
}
