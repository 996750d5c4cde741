package datasets

import (
	"slices"
	"strings"
	"unicode"
)

// headerRows is how far down a header is looked for.
const headerRows = 20

// known says which kinds of column name a row holds.
type known struct {
	text, label, other bool
	exact              bool // a text or label name is whole, not a word of a longer one
}

func (k known) count() (n int) {
	for _, is := range []bool{k.text, k.label, k.other} {
		if is {
			n++
		}
	}
	return n
}

func recognise(cells []string, opts Options) (k known) {
	for _, cell := range cells {
		switch {
		case isNumber(trim(cell)):
		case sameName(cell, opts.TextColumn):
			k.text, k.exact = true, true
		case sameName(cell, opts.LabelColumn):
			k.label, k.exact = true, true
		case textRank(cell) < unranked:
			k.text, k.exact = true, k.exact || textNames.has(cell)
		case labelNames.rank(cell) < unranked:
			k.label, k.exact = true, k.exact || labelNames.has(cell)
		case otherNames.has(cell) || idNames.has(cell):
			k.other = true
		}
	}
	return k
}

// namedHeader returns the index of the row that holds known column names, or -1.
func namedHeader(rows []row, opts Options) int {
	weak, onlyTitlesAbove := -1, true
	for i, r := range rows[:min(len(rows), headerRows)] {
		if len(r.cells) < 2 || r.tooLong {
			continue
		}
		k := recognise(r.cells, opts)
		switch {
		case k.count() == 0:
		case onlyTitlesAbove && slices.ContainsFunc(r.cells, textNames.has) && slices.ContainsFunc(r.cells, labelNames.has):
			return i
		case recurrences(rows, i) >= k.count():
		case k.text && (k.label || k.other) && k.exact:
			return i
		case weak >= 0 || !onlyTitlesAbove:
		case k.count() >= 2 && (k.text || k.label || allShort(r)):
			weak = i
		case k.exact && allShort(r) && !namesLabelsAsText(rows, i):
			weak = i
		}
		onlyTitlesAbove = onlyTitlesAbove && r.filled() < 2
	}
	return weak
}

// firstFullRow returns the index of the first row that is more than a title.
func firstFullRow(rows []row) int {
	return max(0, slices.IndexFunc(rows, func(r row) bool { return r.filled() > 1 }))
}

// recurrences counts the rows in which a short cell of row i comes again in its
// column, as an intent named "question" would. A repeat of the whole row does not count.
func recurrences(rows []row, i int) (count int) {
	for column := range rows[i].cells {
		name := rows[i].cell(column)
		if name == "" || isNumber(name) || len(name) > 64 {
			continue
		}
		for _, r := range rows[:min(len(rows), sampleRows)] {
			if r.cell(column) == name && !sameCells(r, rows[i].cells) {
				count++
			}
		}
	}
	return count
}

func sameCells(r row, cells []string) bool {
	for i, cell := range cells {
		if !strings.EqualFold(r.cell(i), trim(cell)) {
			return false
		}
	}
	return true
}

// namesLabelsAsText spots a first example such as "help,question", whose intent is a name for text.
func namesLabelsAsText(rows []row, i int) bool {
	column := slices.IndexFunc(rows[i].cells, textNames.has)
	if column < 0 {
		return false
	}
	columns := describe(nil, rows[i+1:])
	text := guessText(columns)
	return text != nil && text.index != column && column < len(columns) && columns[column].repeats()
}

func allShort(r row) bool {
	return !slices.ContainsFunc(r.cells, func(cell string) bool {
		return len(cell) > 64 || len(strings.Fields(cell)) > 3 || strings.ContainsAny(cell, "?!？！。")
	})
}

// isUnknownHeader decides whether the first full row of a table, which holds no
// name that we know, is a header. sure is false when it could be either.
func isUnknownHeader(first row, rest []row, text, label int) (header, sure bool) {
	if len(rest) == 0 {
		return false, true
	}
	columns := describe(nil, rest)
	for _, c := range columns {
		if cell := first.cell(c.index); c.numeric() && c.filled > 1 && cell != "" && !isFigure(cell) && allShort(first) &&
			c.index != label {
			return true, true
		}
	}
	if !allShort(row{cells: []string{first.cell(text)}}) {
		return false, true
	}
	// A row number or a date above others belongs to an example.
	numbered := slices.ContainsFunc(columns, func(c *column) bool {
		return c.index != label && c.numeric() && isFigure(first.cell(c.index)) && !isFigure(first.cell(text))
	})
	if numbered || label < 0 {
		return false, numbered
	}
	name := first.cell(label)
	if intents, _ := parseLabel(name); len(intents) != 1 {
		return false, true
	}
	key, alike := intentKey(name), false
	seen := map[string]bool{}
	for _, r := range rest {
		if other := r.cell(label); !seen[other] {
			seen[other] = true
			intents, _ := parseLabel(other)
			if slices.ContainsFunc(intents, func(intent string) bool { return intentKey(intent) == key }) {
				return false, true
			}
			alike = alike || len(intents) > 0 && styleOf(other) == styleOf(name)
		}
	}
	// Only a name in another script or letter case than every label, above labels that repeat, is surely a header.
	return !alike, !alike && 2*len(seen) <= len(rest)
}

// A style is how a label is spelt.
type style struct{ upper, lower, foreign bool }

func styleOf(label string) style {
	return style{
		upper:   strings.ContainsFunc(label, unicode.IsUpper),
		lower:   strings.ContainsFunc(label, unicode.IsLower),
		foreign: strings.ContainsFunc(label, func(r rune) bool { return r > 0x24f }),
	}
}
