package rules

import (
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Words returns the words of a text as keywords see them: folded, without
// punctuation, and joined by single spaces. docs/rules.md gives the steps.
func Words(text string) string {
	var folded, words [256]byte
	return string(appendWords(words[:0], appendFolded(folded[:0], text)))
}

// appendFolded appends text in the form in which spellings that differ only by
// letter case or Unicode form are equal.
func appendFolded(dst []byte, text string) []byte {
	if norm.NFKC.QuickSpanString(text) < len(text) {
		text = norm.NFKC.String(text)
	}
	for _, r := range text {
		if r < utf8.RuneSelf {
			if 'A' <= r && r <= 'Z' {
				r += 'a' - 'A'
			}
			dst = append(dst, byte(r))
			continue
		}
		switch r = unicode.ToLower(r); {
		case r == 'ß':
			dst = append(dst, "ss"...)
		case r == '\u0307' && len(dst) > 0 && dst[len(dst)-1] == 'i': // how most libraries lower İ
		case isInvisible(r):
		default:
			dst = utf8.AppendRune(dst, plain(r))
		}
	}
	return dst
}

// plain removes the differences between lower-case letters that capitals do not
// show (Greek capitals carry no accent), and straightens apostrophes.
func plain(r rune) rune {
	switch r {
	case 'ı':
		return 'i'
	case 'ς':
		return 'σ'
	case 'ά':
		return 'α'
	case 'έ':
		return 'ε'
	case 'ή':
		return 'η'
	case 'ί':
		return 'ι'
	case 'ό':
		return 'ο'
	case 'ύ':
		return 'υ'
	case 'ώ':
		return 'ω'
	case 'ΐ':
		return 'ϊ'
	case 'ΰ':
		return 'ϋ'
	case '‘', '’', 'ʼ':
		return '\''
	}
	return r
}

func isInvisible(r rune) bool {
	return (r == '\u00ad' || r >= 0x600) && unicode.Is(unicode.Cf, r)
}

// A kind says what part a character plays in cutting a text into words.
type kind uint8

const (
	gap      kind = iota // separates words
	letter               // or digit
	unspaced             // a letter of a script without word edges: a word by itself
	mark                 // belongs to the letter before it
	symbol               // a word by itself
)

// commonKinds covers the Latin, Greek, Cyrillic, Hebrew and Arabic alphabets.
var commonKinds = func() (kinds [0x700]kind) {
	for r := range kinds {
		kinds[r] = lookUpKind(rune(r))
	}
	return kinds
}()

func kindOf(r rune) kind {
	if uint(r) < uint(len(commonKinds)) {
		return commonKinds[r]
	}
	return lookUpKind(r)
}

func lookUpKind(r rune) kind {
	switch {
	case unicode.IsLetter(r) || unicode.IsNumber(r):
		if unicode.Is(unspacedScripts, r) {
			return unspaced
		}
		return letter
	case unicode.IsMark(r):
		return mark
	case r == '#' || r == '%' || r == '&' || r == '@' || unicode.In(r, unicode.Sm, unicode.Sc, unicode.So):
		return symbol
	}
	return gap
}

// unspacedScripts is a list of blocks, which callers in other languages can copy.
// Korean has spaces, but joins particles to its nouns.
var unspacedScripts = &unicode.RangeTable{
	R16: []unicode.Range16{
		{Lo: 0x0E00, Hi: 0x109F, Stride: 1}, // Thai, Lao, Tibetan, Myanmar
		{Lo: 0x1780, Hi: 0x17FF, Stride: 1}, // Khmer
		{Lo: 0x3000, Hi: 0x9FFF, Stride: 1}, // kana, Han
		{Lo: 0xAC00, Hi: 0xD7AF, Stride: 1}, // Hangul
		{Lo: 0xF900, Hi: 0xFAFF, Stride: 1}, // Han
	},
	R32: []unicode.Range32{{Lo: 0x20000, Hi: 0x3FFFF, Stride: 1}}, // Han
}

// appendWords appends the words of a folded text to an empty dst, a space between them.
func appendWords(dst, folded []byte) []byte {
	open := gap // the kind of the word being written
	for i := 0; i < len(folded); {
		r, size := utf8.DecodeRune(folded[i:])
		i += size
		k := kindOf(r)
		if k == gap || k == mark && open != letter && open != unspaced {
			open = gap
			continue
		}
		if k != mark {
			if len(dst) > 0 && (k != letter || open != letter) {
				dst = append(dst, ' ')
			}
			open = k
		}
		dst = utf8.AppendRune(dst, r)
	}
	return dst
}
