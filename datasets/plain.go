package datasets

import (
	"regexp"
	"slices"
	"strings"

	"github.com/turnout-router/turnout/internal/display"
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
func readPlainLines(lines *lineReader, extension string, namedTable bool, opts Options) *table {
	t := &table{format: "plain lines", header: []string{"text"}}
	t.rows = lines.rows(func(l line) ([]row, error) { return []row{{cells: []string{l.text}}}, nil })
	var first []string
	for _, l := range lines.head() {
		first = append(first, strings.Trim(trim(l.text), `"`))
	}
	start := t.nameOnlyColumn(first, namedTable, extension == "", opts)
	lines.ahead = lines.ahead[start:]
	if namedTable || start > 0 {
		t.format, t.rows = "CSV", (&splitter{lines: lines, separator: noSeparator, width: 1}).rows
	}
	return t
}

// nameOnlyColumn looks for a header among the first cells of a table of one column, and returns the index after it, or 0.
// A request can be one word too, so in a file that is not surely a table only the flag or, if it is unnamed, "text" will do.
func (t *table) nameOnlyColumn(cells []string, isTable, unnamed bool, opts Options) (start int) {
	above := 0
	for i, name := range cells {
		if name == "" {
			continue
		}
		plainest := textNames.has(name) && textRank(name) == 0 && !strings.ContainsAny(name, "?!.")
		likely := textNames.has(name) || textRank(name) < unranked && !strings.Contains(name, " ")
		if above == 0 && (sameName(name, opts.TextColumn) || isTable && likely || unnamed && plainest) || isTable && plainest {
			if above > 0 {
				t.notes = append(t.notes, "skipped "+display.Count(above, "line")+" above the header")
			}
			t.header = []string{name}
			return i + 1
		}
		if above++; above > 2 {
			break
		}
	}
	return 0
}
