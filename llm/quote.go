package llm

import (
	"encoding/json"
	"regexp"
	"strings"
)

var (
	bracketMarker = regexp.MustCompile(`\[(/?[A-Z_]{4,}\])`)
	// An operator in code stays readable: no marker has a space there.
	angleMarker = strings.NewReplacer("< ", "< ", "<= ", "<= ", " |>", " |>", "<", `\u003c`, "|>", `|\u003e`)
)

// Quote returns a text, or a list or struct of texts, as JSON on one line with no
// chat template's marker left in it. Servers read one such as <|im_end|> or [INST]
// as the end of a turn even inside quotes.
func Quote(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // texts always encode
	return bracketMarker.ReplaceAllString(angleMarker.Replace(strings.TrimSpace(text.String())), `\u005b$1`)
}
