package llm

import "strings"

// WithoutThinking returns a reply without its padding and the <think> block that some servers leave at its start.
func WithoutThinking(content string) string {
	if thinking, ok := strings.CutPrefix(strings.TrimSpace(content), "<think>"); ok {
		_, content, _ = strings.Cut(thinking, "</think>")
	}
	return strings.TrimSpace(content)
}
