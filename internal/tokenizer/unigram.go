package tokenizer

import (
	"slices"
	"unicode/utf8"
)

// unigram cuts a word into the pieces with the best total score (Viterbi).
type unigram struct {
	vocab        *vocabulary
	unknown      int32
	unknownScore float64
	// reach is the longest piece that starts with two given bytes, which spares most look-ups.
	reach [1 << 16]int32
}

// unknownPenalty is how far an unknown character scores below the worst piece.
const unknownPenalty = 10

func newUnigram(vocab *vocabulary, unknown int32) *unigram {
	m := &unigram{vocab: vocab, unknown: unknown, unknownScore: slices.Min(vocab.scores) - unknownPenalty}
	for entry := range vocab.len() {
		if piece := vocab.piece(entry); len(piece) > 1 {
			m.reach[leadingPair(piece)] = max(m.reach[leadingPair(piece)], int32(len(piece)))
		}
	}
	return m
}

func leadingPair(text []byte) uint16 { return uint16(text[0])<<8 | uint16(text[1]) }

// A latticeNode is the last piece of the best cut up to a byte of the word.
type latticeNode struct {
	score float64
	size  int32 // 0 until a cut ends here
	id    int32
}

func (n *latticeNode) offer(score float64, size int, id int32) {
	if n.size == 0 || score > n.score {
		*n = latticeNode{score, int32(size), id}
	}
}

func (m *unigram) cut(s *scratch, word []byte) {
	s.lattice = slices.Grow(s.lattice[:0], len(word)+1)[:len(word)+1]
	best := s.lattice
	clear(best)
	for start := 0; start < len(word); {
		rest, score := word[start:], best[start].score
		_, charSize := utf8.DecodeRune(rest)
		if id := m.vocab.id(rest[:charSize]); id >= 0 {
			best[start+charSize].offer(score+m.vocab.scores[id], charSize, id)
		} else {
			best[start+charSize].offer(score+m.unknownScore, charSize, m.unknown)
		}
		if len(rest) > charSize {
			for size := min(len(rest), int(m.reach[leadingPair(rest)])); size > charSize; size-- {
				if size < len(rest) && !utf8.RuneStart(rest[size]) {
					continue
				}
				if id := m.vocab.id(rest[:size]); id >= 0 {
					best[start+size].offer(score+m.vocab.scores[id], size, id)
				}
			}
		}
		start += charSize
	}
	first := len(s.ids)
	for end := len(word); end > 0; end -= int(best[end].size) {
		// A run of unknown characters is one token.
		if id := best[end].id; id != m.unknown || len(s.ids) == first || s.ids[len(s.ids)-1] != id {
			s.ids = append(s.ids, id)
		}
	}
	slices.Reverse(s.ids[first:])
}
