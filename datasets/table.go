package datasets

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/turnout-router/turnout/internal/display"
	"github.com/turnout-router/turnout/internal/limits"
)

// maxColumns allows a column for each intent, and is what a spreadsheet holds.
const maxColumns = 1 << 14

// cellBytes is the memory that even an empty cell takes.
const cellBytes = 16

// A table is what every format is read into. Which of its columns hold the text
// and the label is decided afterwards, in one way for all formats.
type table struct {
	format string
	// header is nil if the format has no names of its own, so that one of the first rows may hold them.
	// It can grow while rows are read.
	header []string
	rows   rowSeq
	// separator is what cut the cells of a delimited file.
	separator byte
	notes     []string
}

type rowSeq = iter.Seq2[row, error]

type row struct {
	cells []string
	line  int
	// file is set for a row of a folder.
	file string
	// tooLong says that cells are cut short or missing.
	tooLong bool
	// literals has a bit for each of the first cells that was a JSON number or boolean.
	literals uint64
}

func (r row) cell(i int) string {
	if i < 0 || i >= len(r.cells) {
		return ""
	}
	return trim(r.cells[i])
}

func (r row) filled() (count int) {
	for i := range r.cells {
		if r.cell(i) != "" {
			count++
		}
	}
	return count
}

// size is the memory that the cells take.
func (r row) size() (bytes int) {
	for _, cell := range r.cells {
		bytes += len(cell) + cellBytes
	}
	return bytes
}

func (r row) blank() bool {
	return !r.tooLong && !slices.ContainsFunc(r.cells, func(cell string) bool { return trim(cell) != "" })
}

func textAndLabel(format string, rows rowSeq) *table {
	return &table{format: format, header: []string{"text", "intent"}, rows: rows}
}

func sliceRows(rows []row) rowSeq {
	return func(yield func(row, error) bool) {
		for _, r := range rows {
			if !yield(r, nil) {
				return
			}
		}
	}
}

var (
	errTooManyRows     = fmt.Errorf("there are more rows than the limit of %s; use a sample of them", display.Number(limits.Rows))
	errTooLarge        = fmt.Errorf("the data is larger than the limit of %d GiB; use a sample of it", limits.FileBytes>>30)
	errUnpacksTooLarge = fmt.Errorf("unpacked, %w", errTooLarge)
)

// collect reads all rows but the blank ones, within the limits.
func collect(rows rowSeq) ([]row, error) { return collectExcept(rows, row.blank) }

// collectAll keeps the blank rows too, which count in traffic.
func collectAll(rows rowSeq) ([]row, error) {
	return collectExcept(rows, func(row) bool { return false })
}

func collectExcept(rows rowSeq, skip func(row) bool) (all []row, err error) {
	size := 0
	for r, err := range rows {
		if err != nil {
			return nil, err
		}
		size += r.size()
		switch {
		case size > limits.FileBytes:
			return nil, errTooLarge
		case skip(r):
			continue
		case len(all) >= limits.Rows+headerRows:
			return nil, errTooManyRows
		}
		if len(all) == cap(all) { // append would grow by a quarter, and leave five times the rows to collect
			all = slices.Grow(all, len(all))
		}
		all = append(all, r)
	}
	return all, nil
}

// A tally counts the rows that one note is about.
type tally struct {
	count int
	lines []string
}

func (t *tally) add(line int) {
	if t.count++; t.count <= 3 {
		t.lines = append(t.lines, strconv.Itoa(line))
	}
}

// note appends, if any row was counted, a note such as "skipped 2 rows with no label (lines 4, 9)".
func (t *tally) note(notes []string, format string) []string {
	where := strings.Join(t.lines, ", ")
	switch {
	case t.count == 0:
		return notes
	case t.count == 1:
		where = "line " + where
	case t.count > len(t.lines):
		where = "lines " + where + ", ..."
	default:
		where = "lines " + where
	}
	return append(notes, fmt.Sprintf(format+" (%s)", display.Count(t.count, "row"), where))
}

// quoted lists a few of the user's strings for a message.
func quoted(values ...string) string {
	var parts []string
	for i, value := range values {
		if i == 8 {
			parts = append(parts, "...")
			break
		}
		if len(value) > 60 {
			value = strings.ToValidUTF8(value[:60], "") + "..."
		}
		parts = append(parts, strconv.Quote(value))
	}
	return strings.Join(parts, ", ")
}
