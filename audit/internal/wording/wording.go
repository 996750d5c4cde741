// Package wording says when audit and mine count two texts as the same.
package wording

import (
	"cmp"
	"strings"

	"github.com/turnout-router/turnout/rules"
)

// Key is equal for texts that differ only by letter case, punctuation or
// spacing. A text with no words, such as "?!", equals only itself.
func Key(text string) string { return cmp.Or(rules.Words(text), strings.TrimSpace(text)) }
