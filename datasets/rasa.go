package datasets

import (
	"regexp"
	"strings"
)

var (
	// entityMark is [text](entity), [text]{"entity": ...} or [text][{...}, {...}].
	entityMark  = regexp.MustCompile(`\[([^\[\]]+)\](\([^()]+\)|\{[^{}]+\}|\[\{[^\[\]]+\}\])`)
	sectionHead = regexp.MustCompile(`^##\s*([^:]*?)\s*:(.*)`)
	comment     = regexp.MustCompile(`<!--.*?-->`)
)

func withoutEntityMarks(text string) string {
	if !strings.Contains(text, "[") {
		return text
	}
	return entityMark.ReplaceAllString(text, "$1")
}

// listItem returns a line of a Markdown or Rasa list without its bullet.
func listItem(line string) (text string, isItem bool) {
	if line = trim(line); line == "" || !strings.ContainsAny(line[:1], "-*+") {
		return line, false
	}
	return trim(line[1:]), true
}

// readRasaMarkdown reads the lists under "## intent:name" headings.
func readRasaMarkdown(lines *lineReader) *table {
	intent, inIntent, inComment := "", false, false
	return textAndLabel("Rasa Markdown", lines.rows(func(l line) ([]row, error) {
		text := l.text
		if inComment {
			text = "<!--" + text
		}
		text, _, inComment = strings.Cut(comment.ReplaceAllString(text, ""), "<!--")
		if text = trim(text); strings.HasPrefix(text, "#") {
			if head := sectionHead.FindStringSubmatch(text); head != nil {
				intent, inIntent = head[2], strings.EqualFold(head[1], "intent")
			}
			return nil, nil
		}
		text, isItem := listItem(text)
		switch {
		case !inIntent || text == "":
			return nil, nil
		case !isItem: // reported as a row with no label
			return []row{{cells: []string{text}}}, nil
		}
		return []row{{cells: []string{withoutEntityMarks(text), intent}}}, nil
	}))
}
