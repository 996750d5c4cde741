package model

import (
	"maps"
	"slices"
	"unicode"

	"github.com/turnout-router/turnout/internal/ngrams"
)

// Digits, Symbols and Punctuation stand for the script of a text that has no letter.
const (
	Digits      = "digits"
	Symbols     = "symbols"
	Punctuation = "punctuation"
)

// ScriptOf returns the Unicode script of a letter, Digits for a number, Symbols
// for an emoji or the like, and "" for anything else. Japanese and Chinese
// characters count as one script, since one sentence mixes them freely.
func ScriptOf(r rune) string {
	switch {
	case unicode.IsNumber(r):
		return Digits
	case unicode.Is(unicode.So, r):
		return Symbols
	case !unicode.IsLetter(r):
		return ""
	case r < unicode.MaxASCII, unicode.Is(unicode.Latin, r):
		return "Latin"
	case unicode.Is(unicode.Cyrillic, r):
		return "Cyrillic"
	case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana):
		return "Han"
	case unicode.In(r, unicode.Common, unicode.Inherited):
		return ""
	}
	for name, table := range unicode.Scripts {
		if unicode.Is(table, r) {
			return name
		}
	}
	return ""
}

// eachScript calls visit with the script of each letter or, for a text with
// none, once with Digits, Symbols or Punctuation, the first that it has.
func eachScript(text string, visit func(script string)) {
	letters, other, read := false, Punctuation, 0
	for _, r := range text {
		if read++; read > ngrams.MaxRunes {
			break
		}
		switch script := ScriptOf(r); script {
		case "":
		case Digits, Symbols:
			if other != Digits {
				other = script
			}
		default:
			letters = true
			visit(script)
		}
	}
	if !letters {
		visit(other)
	}
}

// ScriptsIn returns the scripts that the texts are written in, sorted.
func ScriptsIn(texts []string) []string {
	seen := map[string]bool{}
	for _, text := range texts {
		eachScript(text, func(script string) { seen[script] = true })
	}
	return slices.Sorted(maps.Keys(seen))
}

// ForeignScript returns a script of the text if most of its letters are in
// scripts that training never saw, and "" otherwise.
func (m *Model) ForeignScript(text string) (foreign string) {
	lead := 0
	eachScript(text, func(script string) {
		if slices.Contains(m.Scripts, script) {
			lead--
		} else {
			foreign, lead = script, lead+1
		}
	})
	if lead <= 0 {
		return ""
	}
	return foreign
}
