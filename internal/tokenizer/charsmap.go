package tokenizer

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// charsMap is the reference's Precompiled normaliser: SentencePiece's replacement
// rules, as a double-array trie whose leaves point at NUL-terminated strings.
type charsMap struct {
	trie         []uint32
	replacements []byte
	keepsASCII   [utf8.RuneSelf]bool
}

func parseCharsMap(data []byte) (*charsMap, error) {
	damaged := errors.New("the precompiled_charsmap is damaged")
	if len(data) < 4 {
		return nil, damaged
	}
	size, data := binary.LittleEndian.Uint32(data), data[4:]
	if size == 0 || size%4 != 0 || uint64(size) > uint64(len(data)) || !utf8.Valid(data[size:]) {
		return nil, damaged
	}
	m := &charsMap{trie: make([]uint32, size/4), replacements: bytes.Clone(data[size:])}
	for i := range m.trie {
		m.trie[i] = binary.LittleEndian.Uint32(data[4*i:])
	}
	for c := range m.keepsASCII {
		_, replaced := m.replace(string(rune(c)))
		m.keepsASCII[c] = !replaced && c != '\r'
	}
	return m, nil
}

// replace returns the replacement for the shortest prefix of text that has one.
func (m *charsMap) replace(text string) ([]byte, bool) {
	offset := func(unit uint32) uint32 { return unit >> 10 << (unit & (1 << 9) >> 6) }
	size := uint32(len(m.trie))
	node := offset(m.trie[0])
	for i := 0; i < len(text) && text[i] != 0; i++ {
		node ^= uint32(text[i])
		if node >= size || m.trie[node]&(1<<31|0xff) != uint32(text[i]) {
			break
		}
		unit := m.trie[node]
		node ^= offset(unit)
		if hasLeaf := unit&(1<<8) != 0; hasLeaf && node < size {
			start := min(int(m.trie[node]&^(1<<31)), len(m.replacements))
			replacement, _, _ := bytes.Cut(m.replacements[start:], []byte{0})
			return replacement, true
		}
	}
	return nil, false
}

// wholeGraphemeBytes is the length from which the reference stops replacing a
// grapheme as a whole. Below it, a rule for a prefix swallows the rest: SentencePiece
// itself differs, but sentence-transformers runs the reference.
const wholeGraphemeBytes = 6

func (m *charsMap) normalize(dst []byte, text string) ([]byte, string) {
	for text != "" && !stretchEnds(dst) {
		if c := text[0]; c < utf8.RuneSelf && m.keepsASCII[c] && (len(text) == 1 || text[1] < utf8.RuneSelf) {
			dst, text = append(dst, c), text[1:]
			continue
		}
		grapheme := firstGrapheme(text)
		text = text[len(grapheme):]
		if len(grapheme) < wholeGraphemeBytes {
			if replacement, ok := m.replace(grapheme); ok {
				dst = append(dst, replacement...)
				continue
			}
		}
		for at, r := range grapheme {
			char := grapheme[at : at+utf8.RuneLen(r)]
			if replacement, ok := m.replace(char); ok {
				dst = append(dst, replacement...)
			} else {
				dst = append(dst, char...)
			}
		}
	}
	return dst, text
}

func firstGrapheme(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if second, _ := utf8.DecodeRuneInString(text[size:]); neverJoins(first) && neverJoins(second) {
		return text[:size]
	}
	grapheme, _, _, _ := uniseg.FirstGraphemeClusterInString(text, -1)
	// The reference knows marks that are newer than uniseg's Unicode version.
	end := len(text) - len(strings.TrimLeftFunc(text[len(grapheme):], func(r rune) bool { return classOf(r)&isExtender != 0 }))
	if end > len(grapheme) && uniseg.GraphemeClusterCount(grapheme+"\u0301") == 1 {
		return text[:end]
	}
	return grapheme
}

// neverJoins spares Latin, Greek, Cyrillic and Han text the full segmentation rules.
func neverJoins(r rune) bool {
	return r < 0x300 && r != '\r' || 0x370 <= r && r < 0x483 || 0x4E00 <= r && r < 0xA000
}
