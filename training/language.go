package training

import (
	"slices"

	"github.com/turnout-router/turnout/internal/tokenizer"
	"github.com/turnout-router/turnout/router/model"
)

// An English encoder is the better one for English, and close to blind in other
// languages, so foreignShare of the rows is enough to rule it out.
const foreignShare = 0.1

// MostlyLatin reports whether few of the texts have letters of another script.
func MostlyLatin(texts []string) bool {
	return shareOf(texts, func(text string) bool {
		return slices.ContainsFunc(model.ScriptsIn([]string{text}), func(script string) bool {
			return !slices.Contains([]string{"Latin", model.Digits, model.Symbols, model.Punctuation}, script)
		})
	}) < foreignShare
}

// VocabularyFits reports whether a tokenizer knows the texts' language. It then
// keeps most words whole, where it cuts those of another language into pieces.
func VocabularyFits(vocabulary *tokenizer.Tokenizer, texts []string) bool {
	// Names and typos fall apart in any language, and weigh more in a short text; hence the two spare pieces.
	long := shareOf(texts, func(text string) bool {
		pieces, words, _ := vocabulary.PiecesPerWord(text)
		return float64(pieces) > 1.3*float64(words)+2
	})
	short := shareOf(texts, func(text string) bool {
		pieces, words, _ := vocabulary.PiecesPerWord(text)
		return float64(pieces) > 1.5*float64(words)
	})
	return long < foreignShare && short < 0.5
}

// shareOf tests up to about 2,000 evenly spaced texts.
func shareOf(texts []string, test func(string) bool) float64 {
	var outcomes []bool
	for i := 0; i < len(texts); i += 1 + len(texts)/2000 {
		outcomes = append(outcomes, test(texts[i]))
	}
	return shareTrue(outcomes)
}
