package datasets

import "strings"

const fastTextPrefix = "__label__"

// readFastText reads lines of "__label__a __label__b text". As in fastText, a label may stand anywhere.
func readFastText(lines *lineReader) *table {
	return textAndLabel("fastText", lines.rows(func(l line) ([]row, error) {
		parts := strings.Split(l.text, fastTextPrefix)
		labels := make([]string, len(parts)-1)
		for i, part := range parts[1:] {
			end := strings.IndexAny(part+" ", " \t")
			labels[i], parts[i+1] = strings.TrimSuffix(part[:end], ","), part[min(end+1, len(part)):]
		}
		return []row{{cells: []string{strings.Join(parts, ""), strings.Join(labels, "|")}}}, nil
	}))
}
