// Package reports formats a benchmark's measurements for a terminal, and as
// Markdown, JSON and HTML. It measures nothing.
package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/turnout-router/turnout/benchmark"
	"github.com/turnout-router/turnout/internal/display"
)

// A section is part of a report, in plain text that each format escapes in its own way.
type section struct {
	Title string
	Intro string
	Table *table
	Notes []string
	// charted marks a table that the HTML page draws instead.
	charted bool
}

type table struct {
	// ID is set for a table that the HTML page lets readers sort and search.
	ID      string
	Columns []string
	Rows    []tableRow
}

type tableRow struct {
	Cells []cell
	// Marked is the row that the reader should look at first.
	Marked bool
}

// A cell with an Order holds a number.
type cell struct {
	Text string
	// Range is the interval in full, and Margin its short form.
	Range, Margin string
	Order         *float64
}

func newTable(columns ...string) *table { return &table{Columns: columns} }

func (t *table) add(marked bool, cells ...cell) { t.Rows = append(t.Rows, tableRow{cells, marked}) }

// numeric reports whether a column holds numbers.
func (t *table) numeric(column int) bool {
	for _, row := range t.Rows {
		if row.Cells[column].Order != nil {
			return true
		}
	}
	return false
}

// withoutBlankColumns drops the columns in which no row has anything to say.
func (t *table) withoutBlankColumns() *table {
	for column := len(t.Columns) - 1; column > 0; column-- {
		if !slices.ContainsFunc(t.Rows, func(row tableRow) bool { return row.Cells[column] != blank }) {
			t.Columns = slices.Delete(t.Columns, column, column+1)
			for i, row := range t.Rows {
				t.Rows[i].Cells = slices.Delete(row.Cells, column, column+1)
			}
		}
	}
	return t
}

// cut keeps the first rows of the section's table, and says so.
func (s section) cut(most int) section {
	if s.Table != nil && len(s.Table.Rows) > most {
		s.Notes = append(s.Notes, fmt.Sprintf("These are the first %s of %s; the JSON report has the data for all.", display.Number(most), display.Number(len(s.Table.Rows))))
		s.Table.Rows = s.Table.Rows[:most]
	}
	return s
}

func either[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

var blank = cell{Text: "-"}

func text(s string) cell { return cell{Text: cmp.Or(s, "-")} }

func number(value float64, shown string) cell { return cell{Text: shown, Order: &value} }

func whole(n int) cell { return number(float64(n), display.Number(n)) }

func ranged(f *benchmark.Figure, format func(float64) string) cell {
	if f == nil {
		return blank
	}
	c := number(f.Value, format(f.Value))
	if low, high := format(f.Low), format(f.High); low != high {
		c.Range = low + " to " + high
	}
	return c
}

func percent(f *benchmark.Figure) cell {
	c := ranged(f, points)
	if f != nil {
		c.Margin = "±" + points(max(f.Value-f.Low, f.High-f.Value))
	}
	return c
}

// change marks a significant difference with a star.
func change(d *benchmark.Difference) cell {
	if d == nil {
		return blank
	}
	c := ranged(&d.Figure, signedPoints)
	if d.Sign() != 0 {
		c.Text += "*"
	}
	c.Range = strings.TrimPrefix(c.Range+", "+pValue(d.P), ", ")
	return c
}

// price marks an estimate with a tilde.
func price(c *benchmark.Cost) cell {
	if c == nil {
		return blank
	}
	shown := ranged(&c.Per1000, Dollars)
	if c.Estimated {
		// The interval would leave out the error of the estimate itself.
		shown.Text, shown.Range = "~"+shown.Text, ""
	}
	return shown
}

func monthly(c *benchmark.Cost) cell {
	if c == nil {
		return blank
	}
	return number(c.Monthly, either(c.Estimated, "~", "")+Dollars(c.Monthly))
}
