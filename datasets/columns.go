package datasets

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// sampleRows is how many rows are looked at to tell what the columns hold.
const sampleRows = 2000

// A column is what a sample of rows shows of one column.
type column struct {
	index            int
	name             string // "" without a header
	filled, distinct int
	words            int
	// These count the cells that are numbers or dates, one word with a digit, 0 or 1, and sentences.
	figures, codes, bits, sentences int
}

func describe(header []string, rows []row) []*column {
	if step := len(rows) / sampleRows; step > 1 {
		var spread []row
		for i := 0; i < len(rows); i += step {
			spread = append(spread, rows[i:min(i+2, len(rows))]...) // neighbours, to see labels repeat
		}
		rows = spread
	}
	width := len(header)
	if header == nil {
		width, _ = usualWidth(rows)
	}
	columns := make([]*column, width)
	seen := map[string]bool{}
	for i := range columns {
		c := &column{index: i}
		if header != nil {
			c.name = trim(header[i])
		}
		clear(seen)
		for _, r := range rows {
			if cell := r.cell(i); cell != "" {
				seen[cell] = true
				c.add(cell)
			}
		}
		c.distinct = len(seen)
		columns[i] = c
	}
	return columns
}

func (c *column) add(cell string) {
	count := func(counter *int, is bool) {
		if is {
			*counter++
		}
	}
	words := strings.Count(cell, " ") + 1
	_, isBit := parseBit(cell)
	c.filled++
	c.words += words
	count(&c.figures, isFigure(cell))
	count(&c.codes, words == 1 && strings.ContainsFunc(cell, unicode.IsDigit))
	count(&c.bits, isBit)
	count(&c.sentences, words > 5 || strings.HasSuffix(cell, "。") || words > 1 && strings.ContainsAny(cell[len(cell)-1:], ".?!"))
}

// numeric allows for a header among the cells.
func (c *column) numeric() bool {
	return c.filled > 0 && 10*c.figures >= 8*c.filled || c.figures > 1 && c.figures == c.filled-1
}

func (c *column) repeats() bool  { return c.distinct < c.filled && 5*c.distinct <= 4*c.filled }
func (c *column) idLike() bool   { return !c.repeats() && (c.numeric() || 10*c.codes >= 8*c.filled) }
func (c *column) wordy() bool    { return c.filled > 0 && c.words >= 2*c.filled }
func (c *column) prose() bool    { return 2*c.sentences > c.filled }
func (c *column) String() string { return cmp.Or(c.name, strconv.Itoa(c.index+1)) }

func isNumber(cell string) bool {
	if cell == "" || len(cell) > 32 || !strings.ContainsAny(cell, "0123456789") {
		return false
	}
	_, err := strconv.ParseFloat(cell, 64)
	return err == nil
}

// isFigure reports whether a cell is a number, a date or a time.
func isFigure(cell string) bool {
	return strings.ContainsFunc(cell, unicode.IsDigit) &&
		!strings.ContainsFunc(cell, func(r rune) bool { return unicode.IsLetter(r) && r != 'T' && r != 'Z' })
}

func parseBit(cell string) (on, ok bool) {
	on, err := strconv.ParseBool(strings.TrimSuffix(cell, ".0"))
	return on, err == nil
}

func keep(columns []*column, wanted func(*column) bool) []*column {
	return slices.DeleteFunc(slices.Clone(columns), func(c *column) bool { return !wanted(c) })
}

// prefer narrows the columns to the wanted ones, if there are any.
func prefer(columns []*column, wanted func(*column) bool) []*column {
	if some := keep(columns, wanted); len(some) > 0 {
		return some
	}
	return columns
}

// bestNamed returns the columns whose names rank best. An empty column gives way
// to a filled one, and a numeric one to the words that its numbers stand for.
func bestNamed(columns []*column, rank func(string) int) (best, others []*column) {
	named := keep(columns, func(c *column) bool { return rank(c.name) < unranked })
	named = prefer(named, func(c *column) bool { return rank(c.name) < vague })
	named = prefer(named, func(c *column) bool { return c.filled > 0 })
	worded := keep(named, func(c *column) bool { return !c.numeric() })
	named = keep(named, func(c *column) bool {
		return !c.numeric() || !slices.ContainsFunc(worded, func(words *column) bool { return words.distinct >= c.distinct })
	})
	if len(named) == 0 {
		return nil, nil
	}
	top := rank(slices.MinFunc(named, func(a, b *column) int { return rank(a.name) - rank(b.name) }).name)
	return keep(named, func(c *column) bool { return rank(c.name) == top }),
		keep(named, func(c *column) bool { return rank(c.name) != top })
}

// guessText returns the one column whose cells look like requests, or nil.
func guessText(columns []*column) *column {
	columns = keep(columns, func(c *column) bool {
		return c.filled > 0 && !c.numeric() && !isOtherName(c.name)
	})
	columns = prefer(columns, func(c *column) bool { return !c.idLike() })
	slices.SortStableFunc(columns, func(a, b *column) int { return b.distinct - a.distinct })
	switch wordy := keep(columns, (*column).wordy); {
	case len(columns) == 0:
		return nil
	case len(wordy) == 1 && 2*wordy[0].distinct > columns[0].distinct:
		return wordy[0]
	case len(columns) == 1 || 5*columns[1].distinct <= 4*columns[0].distinct:
		return columns[0]
	}
	return nil
}

// guessLabel returns the one column whose cells look like intents, or nil.
func guessLabel(columns []*column) *column {
	alone := len(keep(columns, func(c *column) bool { return c.filled > 0 && !c.idLike() })) == 1
	columns = keep(columns, func(c *column) bool {
		return c.filled > 0 && !c.prose() && !c.idLike() && !isOtherName(c.name) && (c.repeats() || alone && !c.wordy())
	})
	columns = prefer(columns, func(c *column) bool { return c.distinct > 1 })
	columns = prefer(columns, func(c *column) bool { return !c.numeric() })
	if len(columns) != 1 {
		return nil
	}
	return columns[0]
}

func listed(columns []*column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.String()
	}
	return quoted(names...)
}
