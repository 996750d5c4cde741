package datasets

import (
	"errors"
	"strings"
)

// readJSONLines streams a record from each line.
func readJSONLines(lines *lineReader, opts Options) *table {
	t := newRecordTable("JSON Lines", opts)
	t.rows = lines.rows(func(l line) ([]row, error) {
		if l.tooLong {
			return []row{t.startOf(l.text)}, nil
		}
		if l.text = trim(l.text); l.text == "" {
			return nil, nil
		}
		record, err := parseJSON(l.text)
		if at, ok := errors.AsType[*lineError](err); ok {
			at.line = l.number
		}
		if record.kind == list && l.text[0] == '{' {
			return nil, errorAt(l.number, "this line holds several records; put each on a line of its own")
		}
		return t.rowsOf(record), err
	})
	return &t.table
}

// startOf reads what comes before the overlong value of a record, such as its id.
func (t *recordTable) startOf(text string) (r row) {
	text = text[:min(len(text), 512)]
	for end := len(text); end > 0; end = strings.LastIndex(text[:end], `":`) {
		if record, err := parseJSON(text[:end] + `":""}`); err == nil && record.kind == mapping {
			t.flatten(&r, "", record)
			break
		}
	}
	r.cells = append(r.cells, "") // the cell that is cut short
	return r
}
