package tokenizer

import (
	"slices"
	"strings"
)

// An addedToken, such as "[SEP]", is one token wherever it occurs in a text.
type addedToken struct {
	ID         int32  `json:"id"`
	Content    string `json:"content"`
	SingleWord bool   `json:"single_word"`
	LStrip     bool   `json:"lstrip"`
	RStrip     bool   `json:"rstrip"`
	Normalized bool   `json:"normalized"`
}

type addedTokens struct {
	firstBytes  []byte
	byFirstByte [256][]*addedToken // longest first
}

func (a *addedTokens) add(token *addedToken) {
	list := &a.byFirstByte[token.Content[0]]
	if len(*list) == 0 {
		a.firstBytes = append(a.firstBytes, token.Content[0])
	}
	at, _ := slices.BinarySearchFunc(*list, token, func(x, y *addedToken) int { return len(y.Content) - len(x.Content) })
	*list = slices.Insert(*list, at, token)
}

// mayOccurIn rules out most texts much faster than findAdded.
func (a *addedTokens) mayOccurIn(text string) bool {
	return slices.ContainsFunc(a.firstBytes, func(b byte) bool { return strings.IndexByte(text, b) >= 0 })
}

// findAdded returns the leftmost, longest token in text, or len(text) and nil.
func findAdded[Text string | []byte](a *addedTokens, text Text) (int, *addedToken) {
	if len(a.firstBytes) == 0 {
		return len(text), nil
	}
	for at := range len(text) {
		for _, token := range a.byFirstByte[text[at]] {
			if end := at + len(token.Content); end <= len(text) && string(text[at:end]) == token.Content {
				return at, token
			}
		}
	}
	return len(text), nil
}
