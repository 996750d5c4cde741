package datasets

import (
	"bufio"
	"encoding/csv"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Write writes examples as text,label CSV, which Read reads back unchanged.
func Write(w io.Writer, examples []Example) error {
	out := csv.NewWriter(w)
	_ = out.Write([]string{"text", "label"}) // Error reports a failure of any write.
	for _, example := range examples {
		_ = out.Write([]string{example.Text, Label(example.Intents)})
	}
	out.Flush()
	return out.Error()
}

// WriteSheet adds a last column named minedColumn that holds minedValue in every row.
const minedColumn, minedValue = "picked_by", "turnout mine"

// WriteSheet writes rows for a person to label in a spreadsheet. A cell that
// would run as a formula, or a text that would turn into a number or a date,
// gets a leading apostrophe. Read knows the sheet by an added column, picked_by,
// removes the apostrophes and sets Source.Mined.
func WriteSheet(w io.Writer, header []string, rows [][]string) error {
	out := bufio.NewWriter(w)
	_, _ = out.WriteString("\ufeff") // Without it Excel does not read UTF-8. Flush reports failures.
	writeRow := func(cells []string, last string) {
		for i, cell := range cells {
			isFigure := i < len(header) && header[i] == "confidence" && isNumber(cell)
			if needsGuard(cell) && !isFigure {
				cell = "'" + cell
			}
			// Always quoted, so that a spreadsheet that splits at semicolons cannot start a cell inside a text.
			_, _ = out.WriteString(`"` + strings.ReplaceAll(cell, `"`, `""`) + `",`)
		}
		_, _ = out.WriteString(last + "\n")
	}
	writeRow(header, minedColumn)
	for _, row := range rows {
		writeRow(slices.Concat(row, make([]string, max(0, len(header)-len(row)))), minedValue)
	}
	return out.Flush()
}

// needsGuard looks past leading apostrophes, so that unguard can tell ours from a text's own.
func needsGuard(cell string) bool {
	cell = trim(strings.TrimLeft(cell, "'"))
	first, _ := utf8.DecodeRuneInString(cell)
	if strings.ContainsRune("=+-@＝＋－＠", first) || strings.EqualFold(cell, "true") || strings.EqualFold(cell, "false") {
		return true
	}
	// A number or a date, such as "007", "1/2" or "3 May", has a word of digits and at most one other.
	hasLetter := func(word string) bool { return strings.ContainsFunc(word, unicode.IsLetter) }
	words := strings.FieldsFunc(cell, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	if isNumber(cell) {
		return true
	}
	figures := len(slices.DeleteFunc(slices.Clone(words), hasLetter))
	return figures > 0 && len(words)-figures <= 1
}

func unguard(cell string) string {
	if rest, guarded := strings.CutPrefix(cell, "'"); guarded && needsGuard(rest) {
		return trim(rest)
	}
	return cell
}
