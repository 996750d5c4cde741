package datasets

import "strings"

// noSeparator is in no line, so it reads a table of one column.
const noSeparator = '\n'

// A splitter cuts lines into cells. Unlike encoding/csv it holds at most one
// bounded row, and reads a quote mark that opens no well-formed field as text,
// where LazyQuotes would swallow the rows that follow.
type splitter struct {
	lines     *lineReader
	separator byte
	width     int // the usual number of cells
	unclosed  bool
}

func (s *splitter) rows(yield func(row, error) bool) {
	for {
		first, ok := s.lines.next()
		if !ok {
			break
		}
		if r := s.split(first); !s.unclosed && !yield(r, nil) {
			return
		}
	}
	if s.lines.err != nil {
		yield(row{}, s.lines.err)
	}
}

// split reads the row that starts at a line, taking more lines if a quoted cell goes on.
func (s *splitter) split(at line) row {
	r := row{cells: make([]string, 0, s.width), line: at.number}
	for more := true; more; {
		cell, quoted := "", false
		if strings.HasPrefix(strings.TrimLeft(at.text, " "), `"`) {
			cell, quoted = s.quotedCell(&at, len(r.cells))
		}
		end := strings.IndexByte(at.text, s.separator)
		if more = end >= 0 && len(r.cells) < maxColumns; !more {
			end = len(at.text)
		}
		if !quoted {
			cell = at.text[:end]
		}
		r.cells = append(r.cells, cell)
		at.text = at.text[min(end+1, len(at.text)):]
	}
	if at.crlf && at.number > r.line {
		for i, cell := range r.cells {
			r.cells[i] = strings.ReplaceAll(cell, "\r\n", "\n")
		}
	}
	r.tooLong = at.tooLong
	return r
}

// quotedCell reads the quoted cell at the start of a line and leaves what follows it there.
func (s *splitter) quotedCell(at *line, column int) (cell string, ok bool) {
	text := strings.TrimLeft(at.text, " ")[1:]
	end, closed := s.closingQuote(text)
	if end >= 0 && !closed && strings.Contains(text[:end+1], `\"`) {
		text = strings.ReplaceAll(text, `\"`, `""`)
		if end, closed = s.closingQuote(text); !closed {
			return "", false
		}
	}
	switch {
	case closed:
		at.text = text[end+1:]
		return strings.ReplaceAll(text[:end], `""`, `"`), true
	case end >= 0:
		return "", false
	case at.tooLong:
		s.skipCell(at, at.oddQuotes)
		return "", true
	}
	return s.quotedLines(at, text, column)
}

// quotedLines reads a quoted cell that starts with text and does not end on its line.
func (s *splitter) quotedLines(at *line, text string, column int) (cell string, ok bool) {
	var joined strings.Builder
	whole := 0 // lines that would be rows by themselves, which hints at a stray quote mark
	for i, last := 0, *at; ; i++ {
		if s.width > 1 && column+strings.Count(text, string(s.separator))+1 == s.width {
			whole++
		}
		if i == 0 && whole == 1 && s.separator == '\t' && strings.Contains(text, "\t") {
			return "", false
		}
		column = 0
		joined.WriteString(text)
		if last.crlf {
			joined.WriteByte('\r')
		}
		joined.WriteByte('\n')
		if last, ok = s.lines.peek(i); !ok {
			return "", false
		}
		text = last.text
		if last.tooLong || joined.Len() > rowBytes {
			if 4*whole > 3*(i+1) {
				return "", false
			}
			s.skipCell(at, true)
			return "", true
		}
		end, closed := s.closingQuote(text)
		if end >= 0 && !closed {
			return "", false
		}
		if closed {
			s.lines.ahead = s.lines.ahead[i+1:]
			*at = last
			at.text = text[end+1:]
			return strings.ReplaceAll(joined.String()+text[:end], `""`, `"`), true
		}
	}
}

// closingQuote finds the first quote mark that is not doubled, and says whether the cell ends there.
func (s *splitter) closingQuote(text string) (end int, closed bool) {
	for {
		i := strings.IndexByte(text[end:], '"')
		if i < 0 {
			return -1, false
		}
		if end += i; !strings.HasPrefix(text[end+1:], `"`) {
			rest := strings.TrimLeft(text[end+1:], " ")
			return end, rest == "" || rest[0] == s.separator
		}
		end += 2
	}
}

// skipCell drops the rest of a row whose quoted cell is too long to keep.
func (s *splitter) skipCell(at *line, open bool) {
	at.text, at.tooLong = "", true
	for skipped := 0; open; skipped++ {
		next, ok := s.lines.next()
		if !ok && skipped > 0 && s.lines.err == nil { // those lines were rows
			s.lines.err = errorAt(at.number, "a quote mark opens a cell here that never ends; close it or remove it")
			s.unclosed = true
		}
		open = ok && !next.oddQuotes && (next.tooLong || strings.Count(next.text, `"`)%2 == 0)
	}
}

// sniff chooses the separator that gives the first lines a known header or else
// the most even rows, and returns those rows too.
func sniff(lines *lineReader, opts Options) (best splitter, sample []row) {
	separators := []byte{'\t', ';', ',', '|'}
	if first, ok := lines.peek(0); ok { // Excel's hint
		if hint, found := strings.CutPrefix(strings.ToLower(strings.TrimLeft(first.text, `"`)), "sep="); found && hint != "" {
			separators = []byte{hint[0]}
			lines.next()
		}
	}
	bestScore := -1.0
	for _, separator := range separators {
		trial := splitter{lines: &lineReader{ahead: lines.head()}, separator: separator}
		var rows []row
		for r, err := range trial.rows { // a cell may well go on past the lines at hand
			if err == nil && !r.blank() {
				rows = append(rows, r)
			}
		}
		width, score := usualWidth(rows)
		if width < 2 {
			score = 0
		}
		if i := namedHeader(rows, opts); i >= 0 && len(rows[i].cells) > 1 {
			width = len(rows[i].cells)
			score += float64(recognise(rows[i].cells, opts).count()) / 2
		}
		if score > bestScore {
			best, sample, bestScore = splitter{lines: lines, separator: separator, width: width}, rows, score
		}
	}
	return best, sample
}

// usualWidth returns the commonest number of cells, and the share of rows that have it.
func usualWidth(rows []row) (width int, share float64) {
	counts := map[int]int{}
	for _, r := range rows {
		n := len(r.cells)
		if counts[n]++; counts[n] > counts[width] || counts[n] == counts[width] && width < 2 {
			width = n
		}
	}
	return width, float64(counts[width]) / float64(max(1, len(rows)))
}

func (s splitter) table() *table {
	format := "CSV"
	switch s.separator {
	case '\t':
		format = "TSV"
	case ';', '|':
		format = "CSV with " + string(s.separator)
	}
	return &table{format: format, rows: s.rows, separator: s.separator}
}
