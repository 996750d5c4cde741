package datasets

import (
	"slices"
	"strings"
)

// overflows reports whether a row has more cells than the table has columns,
// as happens when a text holds a separator and no quotes.
func (l *layout) overflows(r row) bool {
	width := len(l.columns)
	// An unnamed last column may be no more than a separator at the end of each line.
	for len(r.cells) > len(l.columns) && width > 1 && l.columns[width-1].name == "" && 2*l.columns[width-1].filled < l.text.filled {
		width--
	}
	return len(r.cells) > width && !r.tooLong && !(row{cells: r.cells[width:]}).blank()
}

// rejoin puts the cells that overflow back into the text. Unless the user named
// the text column, it does so only where they read as one sentence.
func (l *layout) rejoin(r row, separator byte, opts Options, isLabel func(string) bool) (row, error) {
	from := l.text.index
	to := from + len(r.cells) - len(l.columns) + 1
	joined := r
	joined.cells = slices.Concat(r.cells[:from], []string{strings.Join(r.cells[from:to], string(separator))}, r.cells[to:])
	sentence := !slices.ContainsFunc(r.cells[from+1:to], func(cell string) bool {
		return !strings.HasPrefix(cell, " ") || isLabel(trim(cell))
	})
	if opts.TextColumn != "" || sentence && (l.label == nil || len(l.columns) == 2 || isLabel(l.labelOf(joined))) {
		return joined, nil
	}
	return r, errorAt(r.line, "this row has %d cells but the table has %d columns; put a text that holds %q in double quotes, or pass --text-column %d to read the extra cells as text",
		len(r.cells), len(l.columns), string(separator), from+1)
}

// rejoinRows mends the rows of a file that was typed without quotes.
func rejoinRows(rows []row, l *layout, separator byte, opts Options, source *Source) (err error) {
	if !slices.ContainsFunc(rows, l.overflows) {
		return nil
	}
	isLabel := l.labelsOf(rows)
	var mended tally
	for i, r := range rows {
		if l.overflows(r) {
			if rows[i], err = l.rejoin(r, separator, opts, isLabel); err != nil {
				return err
			}
			mended.add(r.line)
		}
	}
	source.Notes = mended.note(source.Notes, "read an unquoted separator as part of the text in %s")
	return nil
}

// labelsOf returns a test for the labels of the well-formed rows.
func (l *layout) labelsOf(rows []row) func(string) bool {
	labels := map[string]bool{}
	for _, r := range rows {
		if !l.overflows(r) {
			labels[l.labelOf(r)] = true
		}
	}
	return func(label string) bool { return label != "" && labels[label] }
}
