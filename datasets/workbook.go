package datasets

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/xuri/excelize/v2"

	"github.com/turnout-router/turnout/internal/limits"
)

// readWorkbook reads one sheet of an xlsx file: the one named after the wanted
// split, or else the first that holds a table with known column names, or any table.
func (in input) readWorkbook(data []byte, archive *zip.Reader) (t *table, err error) {
	defer recoverDamage(&err)
	merged, err := scanWorkbook(archive)
	if err != nil {
		return nil, err
	}
	// Past UnzipXMLSizeLimit the library would copy the texts to temporary files, and ignore a full disk.
	book, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{UnzipSizeLimit: limits.FileBytes, UnzipXMLSizeLimit: limits.FileBytes})
	if err != nil {
		return nil, damaged(err)
	}
	defer func() { _ = book.Close() }()

	var filled []string
	var chosen string
	best := -1
	for _, sheet := range book.GetSheetList() {
		rows, err := collect(sheetRows(book, sheet, merged[sheet]))
		if err != nil {
			return nil, err
		}
		if len(rows) == 0 {
			continue
		}
		filled = append(filled, sheet)
		candidate := &table{format: "xlsx", rows: sliceRows(rows)}
		if !in.labelled && len(rows[len(rows)-1].cells) == 1 {
			rows = readOneColumn(candidate, rows, in.opts)
		}
		l, layoutErr := findLayout(candidate, rows, in.opts, in.labelled)
		visible, _ := book.GetSheetVisible(sheet)
		score := 0
		for _, merit := range []bool{
			layoutErr == nil, visible, splitOf(sheet) == cmp.Or(in.opts.Split, "train"), splitOf(sheet) == "",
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
		t.notes = append(t.notes, fmt.Sprintf("read sheet %s and left out %s", quoted(chosen), quoted(others...)))
	}
	return t, nil
}

// readOneColumn sets t to read a sheet of traffic as a CSV of one column is read, and returns the rows under its header.
func readOneColumn(t *table, rows []row, opts Options) []row {
	var first []string
	for _, r := range rows[:min(len(rows), headerRows)] {
		first = append(first, r.cell(0))
	}
	t.header = []string{"1"}
	rows = rows[t.nameOnlyColumn(first, true, false, opts):]
	t.rows = func(yield func(row, error) bool) {
		for i, r := range rows {
			for line := rows[max(0, i-1)].line + 1; line < r.line; line++ { // a blank row is still a request
				if !yield(row{line: line}, nil) {
					return
				}
			}
			if !yield(r, nil) {
				return
			}
		}
	}
	return rows
}

func sheetRows(book *excelize.File, sheet string, merged []merge) rowSeq {
	return func(yield func(row, error) bool) {
		rows, err := book.Rows(sheet)
		if err != nil {
			yield(row{}, damaged(err))
			return
		}
		defer func() { _ = rows.Close() }()
		slices.SortFunc(merged, func(a, b merge) int { return a.first - b.first })
		open := map[int]merge{} // by column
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
			r := row{cells: cells, line: line}
			for ; len(merged) > 0 && merged[0].first <= line; merged = merged[1:] {
				m := merged[0]
				m.value = r.cell(m.column)
				open[m.column] = m
			}
			// A label merged down over its examples belongs to each of them.
			for i := range cells {
				if m := open[i]; line <= m.last {
					cells[i] = m.value
				}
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
