package datasets

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/xuri/excelize/v2"

	"github.com/turnout-router/turnout/internal/limits"
)

// maxMergedBytes is the largest workbook whose merged cells are filled in: listing
// them loads a whole sheet. In a larger one they are reported as rows with no label.
const maxMergedBytes = 32 << 20

// readWorkbook reads one sheet of an xlsx file: the one named after the wanted
// split, or else the first that holds a table with known column names, or any table.
func readWorkbook(data []byte, unpacked uint64, opts Options, labelled bool) (t *table, err error) {
	defer recoverDamage(&err)
	book, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{UnzipSizeLimit: limits.FileBytes})
	if err != nil {
		return nil, damaged(err)
	}
	defer func() { _ = book.Close() }()

	var filled []string
	var chosen string
	best := -1
	for _, sheet := range book.GetSheetList() {
		rows, err := collect(sheetRows(book, sheet, unpacked <= maxMergedBytes))
		if err != nil {
			return nil, err
		}
		if len(rows) == 0 {
			continue
		}
		filled = append(filled, sheet)
		candidate := &table{format: "xlsx", rows: sliceRows(rows)}
		if width, _ := usualWidth(rows); width == 1 && !labelled && textNames.has(rows[0].cell(0)) {
			candidate.header, rows = rows[0].cells, rows[1:]
			candidate.rows = sliceRows(rows)
		}
		l, layoutErr := findLayout(candidate, rows, opts, labelled)
		visible, _ := book.GetSheetVisible(sheet)
		score := 0
		for _, merit := range []bool{
			layoutErr == nil, visible, splitOf(sheet) == cmp.Or(opts.Split, "train"), splitOf(sheet) == "",
			layoutErr == nil && textRank(l.text.name) < unranked,
		} {
			if score *= 2; merit {
				score++
			}
		}
		if score > best {
			t, chosen, best = candidate, sheet, score
		}
	}
	if t == nil {
		return nil, errNoRows
	}
	if others := slices.DeleteFunc(filled, func(sheet string) bool { return sheet == chosen }); len(others) > 0 {
		t.notes = []string{fmt.Sprintf("read sheet %s and left out %s", quoted(chosen), quoted(others...))}
	}
	return t, nil
}

func sheetRows(book *excelize.File, sheet string, fillMerged bool) rowSeq {
	return func(yield func(row, error) bool) {
		rows, err := book.Rows(sheet)
		if err != nil {
			yield(row{}, damaged(err))
			return
		}
		defer func() { _ = rows.Close() }()
		var merged []excelize.MergeCell
		if fillMerged {
			if merged, err = book.GetMergeCells(sheet, true); err != nil {
				yield(row{}, damaged(err))
				return
			}
		}
		// A label merged down over its examples belongs to each of them.
		type span struct{ column, last int }
		spans := map[int][]span{} // by first row
		for _, cells := range merged {
			column, first, _ := excelize.CellNameToCoordinates(cells.GetStartAxis())
			_, last, _ := excelize.CellNameToCoordinates(cells.GetEndAxis())
			if column > 0 && last > first {
				spans[first] = append(spans[first], span{column - 1, last})
			}
		}
		var open []span
		var above row
		width := 0
		for line := 1; line <= excelize.TotalRows && rows.Next(); line++ {
			cells, err := rows.Columns()
			if err != nil {
				yield(row{}, damaged(err))
				return
			}
			if len(cells) > 0 { // empty cells at the end are left off
				width = max(width, len(cells))
				cells = append(cells, make([]string, width-len(cells))...)
			}
			open = slices.DeleteFunc(open, func(s span) bool { return s.last < line })
			for _, s := range open {
				if s.column < len(cells) {
					cells[s.column] = above.cell(s.column)
				}
			}
			open = append(open, spans[line]...)
			r := row{cells: cells, line: line}
			if len(cells) > 0 {
				above = r
			}
			if !yield(r, nil) {
				return
			}
		}
		if err := rows.Error(); err != nil {
			yield(row{}, damaged(err))
		}
	}
}

func damaged(cause error) error {
	return fmt.Errorf("the file is damaged or cut short; save it again (%w)", cause)
}

// recoverDamage turns the panic of a library that met a damaged file into an error.
func recoverDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = damaged(fmt.Errorf("%v", cause))
	}
}
