package tokenizer

import (
	"slices"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// bertNormalizer is the reference's BertNormalizer.
type bertNormalizer struct {
	clean, padIdeographs, stripAccents, lowercase bool
}

func (n bertNormalizer) normalize(dst []byte, text string) ([]byte, string) {
	var marks []combiningMark // those that outlive stripping, waiting to be put in canonical order
	for text != "" && (len(marks) > 0 || !stretchEnds(dst)) {
		if c := text[0]; ' ' <= c && c <= '~' && len(marks) == 0 {
			if n.lowercase && 'A' <= c && c <= 'Z' {
				c += 'a' - 'A'
			}
			dst, text = append(dst, c), text[1:]
			continue
		}
		r, size := utf8.DecodeRuneInString(text)
		switch class := classOf(r); {
		case n.clean && class&isControl != 0:
		case n.clean && class&isSpace != 0:
			dst, marks = n.appendChar(dst, marks, ' ')
		case n.padIdeographs && class&isIdeograph != 0:
			dst, marks = n.appendChar(dst, marks, ' ')
			dst, marks = n.appendDecomposed(dst, marks, r)
			dst = append(dst, ' ')
		default:
			dst, marks = n.appendDecomposed(dst, marks, r)
		}
		text = text[size:]
	}
	return appendMarks(dst, marks), text
}

type combiningMark struct {
	char  rune
	class uint8
}

// appendDecomposed works a character at a time: norm's own stream would insert
// joiners into long runs of marks and decompose characters newer than the reference's.
func (n bertNormalizer) appendDecomposed(dst []byte, marks []combiningMark, r rune) ([]byte, []combiningMark) {
	if !n.stripAccents || classOf(r)&isComposite == 0 {
		return n.appendChar(dst, marks, r)
	}
	parts := norm.NFD.PropertiesString(string(r)).Decomposition()
	if parts == nil { // Hangul is computed, not looked up
		parts = norm.NFD.AppendString(nil, string(r))
	}
	for _, part := range string(parts) {
		dst, marks = n.appendChar(dst, marks, part)
	}
	return dst, marks
}

func (n bertNormalizer) appendChar(dst []byte, marks []combiningMark, r rune) ([]byte, []combiningMark) {
	if n.stripAccents {
		class := classOf(r)
		if class&isCombiner == 0 && len(marks) > 0 {
			dst, marks = appendMarks(dst, marks), marks[:0]
		}
		if class&isAccent != 0 {
			return dst, marks
		}
		if class&isCombiner != 0 {
			return dst, append(marks, combiningMark{r, norm.NFD.PropertiesString(string(r)).CCC()})
		}
	}
	if n.lowercase {
		if r == 'İ' { // the one letter whose lower case is two characters
			return append(dst, "i\u0307"...), marks
		}
		if lower, ok := recentLower[r]; ok {
			r = lower
		}
		r = unicode.ToLower(r)
	}
	return utf8.AppendRune(dst, r), marks
}

func appendMarks(dst []byte, marks []combiningMark) []byte {
	slices.SortStableFunc(marks, func(a, b combiningMark) int { return int(a.class) - int(b.class) })
	for _, mark := range marks {
		dst = utf8.AppendRune(dst, mark.char)
	}
	return dst
}
