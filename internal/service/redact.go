package service

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	hidden = "[hidden]"
	// secretBytes is the shortest run that counts as part of a secret.
	secretBytes = 8
	// messageRunes is how much of a server's words an error repeats.
	messageRunes = 300
)

var word = regexp.MustCompile(`[^\s"'\\,;:()\[\]{}<>&?]+`)

// printable makes a server's words one short line without secrets. Servers
// echo keys whole, clipped or starred, and paths and queries can hold keys too.
func (c *client) printable(text string) string {
	secrets := []string{c.key, c.base.RawQuery}
	secrets = append(secrets, strings.Split(c.base.Path, "/")...)
	for _, values := range c.base.Query() {
		secrets = append(secrets, values...)
	}
	text = word.ReplaceAllStringFunc(c.HideKey(text[:min(len(text), 16*messageRunes)]), func(w string) string {
		if w == c.key || strings.Contains(w, "***") || slices.ContainsFunc(secrets, func(s string) bool { return overlap(w, s) }) {
			return hidden
		}
		return w
	})
	line := []rune(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " "))
	if len(line) > messageRunes {
		line = append(line[:messageRunes], '…')
	}
	return string(line)
}

// HideKey removes the key from a reply. A short one, such as "ollama", is a
// placeholder that a reply may hold by right.
func (c *client) HideKey(text string) string {
	if len(c.key) < secretBytes {
		return text
	}
	return strings.ReplaceAll(text, c.key, hidden)
}

func overlap(text, secret string) bool {
	for i := 0; i+secretBytes <= len(secret); i++ {
		if strings.Contains(text, secret[i:i+secretBytes]) {
			return true
		}
	}
	return false
}
