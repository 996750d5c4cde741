package datasets

import (
	"regexp"
	"slices"
	"strings"
)

// isTable tells a table from plain lines whose sentences hold the separator.
func isTable(sample []row, separator byte, namedTable bool, opts Options) bool {
	width, share := usualWidth(sample)
	even := width > 1 && share >= 0.9
	if at := namedHeader(sample, opts); at >= 0 {
		header := sample[at]
		spaced := strings.HasPrefix(header.cells[1], " ")
		k := recognise(header.cells, opts)
		if k.count() > 1 && k.exact && allShort(header) || !spaced && (even || namedTable) {
			return true
		}
		if even && namedTable && k.exact && len(header.cells) == width && textRank(header.cells[0]) == 0 {
			return true
		}
	}
	if opts.TextColumn != "" || opts.LabelColumn != "" {
		return even || width > 1 && namedTable
	}
	if !even || separator == '\t' {
		return even
	}
	// In a sentence, a space follows a comma.
	tight, joined := 0, 0
	for _, r := range sample {
		if len(r.cells) > 1 && !slices.ContainsFunc(r.cells[1:], func(cell string) bool { return strings.HasPrefix(cell, " ") }) {
			tight++
		}
		if slices.ContainsFunc(r.cells, func(cell string) bool { return identifier.MatchString(trim(cell)) }) {
			joined++
		}
	}
	return 2*joined > len(sample) && len(sample) > 2 || namedTable && 2*tight > len(sample)
}

var identifier = regexp.MustCompile(`^[\pL\pN]+(_[\pL\pN]+)+$`)

// readPlainLines reads a request from each line. In a file named as a table the
// lines are one column, which may be quoted and have a name.
func readPlainLines(lines *lineReader, extension string, opts Options) *table {
	t := &table{format: "plain lines", header: []string{"text"}}
	t.rows = lines.rows(func(l line) ([]row, error) { return []row{{cells: []string{l.text}}}, nil })
	namedTable := extension == ".csv" || extension == ".tsv"
	above := 0
	for i, l := range lines.head() {
		name := strings.Trim(trim(l.text), `"`)
		if name == "" {
			continue
		}
		plainest := textNames.has(name) && textRank(name) == 0 && !strings.ContainsAny(name, "?!.")
		likely := textNames.has(name) || textRank(name) < unranked && !strings.Contains(name, " ")
		if above == 0 && (sameName(name, opts.TextColumn) || namedTable && likely || extension == "" && plainest) || namedTable && plainest {
			if above > 0 {
				t.notes = append(t.notes, "skipped "+counted(above, "line")+" above the header")
			}
			t.header, namedTable = []string{name}, true
			lines.ahead = lines.ahead[i+1:]
			break
		}
		if above++; above > 2 {
			break
		}
	}
	if namedTable {
		t.format, t.rows = "CSV", (&splitter{lines: lines, separator: noSeparator, width: 1}).rows
	}
	return t
}

const fastTextPrefix = "__label__"

// readFastText reads lines of "__label__a __label__b text".
func readFastText(lines *lineReader) *table {
	return textAndLabel("fastText", lines.rows(func(l line) ([]row, error) {
		var labels []string
		text := trim(l.text)
		for strings.HasPrefix(text, fastTextPrefix) {
			end := strings.IndexAny(text+" ", " \t")
			labels = append(labels, strings.TrimSuffix(text[len(fastTextPrefix):end], ","))
			text = trim(text[end:])
		}
		return []row{{cells: []string{text, strings.Join(labels, "|")}}}, nil
	}))
}
