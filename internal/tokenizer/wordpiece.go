package tokenizer

import "unicode/utf8"

// wordPiece cuts a word greedily, longest piece first.
type wordPiece struct {
	vocab    *vocabulary
	prefix   string // marks a piece that continues a word
	maxChars int
	unknown  int32
}

func (m *wordPiece) cut(s *scratch, word []byte) {
	if len(word) > m.maxChars && utf8.RuneCount(word) > m.maxChars {
		s.ids = append(s.ids, m.unknown)
		return
	}
	first := len(s.ids)
	for key, skip := word, 0; ; {
		id, end := m.longest(key, skip)
		if id < 0 {
			s.ids = append(s.ids[:first], m.unknown)
			return
		}
		s.ids = append(s.ids, id)
		if word = word[end-skip:]; len(word) == 0 {
			return
		}
		s.key = append(append(s.key[:0], m.prefix...), word[:min(len(word), m.vocab.longest)]...)
		key, skip = s.key, len(m.prefix)
	}
}

// longest returns the id and length of the longest piece of over skip bytes that starts key, or -1.
func (m *wordPiece) longest(key []byte, skip int) (id int32, end int) {
	for end = min(len(key), m.vocab.longest); end > skip; end-- {
		if end == len(key) || utf8.RuneStart(key[end]) {
			if id = m.vocab.id(key[:end]); id >= 0 {
				return id, end
			}
		}
	}
	return -1, 0
}
