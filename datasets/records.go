package datasets

import (
	"slices"
	"strconv"
	"strings"
)

// A recordTable turns JSON and YAML records into rows, with a column for each key.
type recordTable struct {
	table
	opts    Options
	columns map[string]int
	// listNames is the first record if that is a list of column names, which then name the values of later lists.
	listNames []string
	// examplesKeys remembers isExamplesKey, which is too slow for every record of a log.
	examplesKeys map[string]bool
	// isRasa says that texts carry entity marks.
	isRasa bool
}

func newRecordTable(format string, opts Options) *recordTable {
	return &recordTable{table: table{format: format, header: []string{}}, opts: opts, columns: map[string]int{}, examplesKeys: map[string]bool{}}
}

// maxKeys and maxKeyBytes bound the columns of records whose keys are data, such as ids.
const maxKeys, maxKeyBytes = 512, 256

func (t *recordTable) set(r *row, key string, value node) {
	column, known := t.columns[key]
	if !known {
		if len(t.columns) >= maxKeys {
			return
		}
		// Records typed by hand may spell one key in several ways.
		column = slices.IndexFunc(t.header, func(name string) bool { return strings.EqualFold(trim(name), trim(key)) })
		if column < 0 {
			column = len(t.header)
			t.header = append(t.header, strings.Clone(key))
		}
		t.columns[strings.Clone(key)] = column
	}
	if missing := len(t.header) - len(r.cells); missing > 0 {
		r.cells = append(r.cells, make([]string, missing)...)
	}
	if value.kind == literal {
		r.literals |= 1 << column
	}
	r.cells[column] = cellOf(value)
}

func (t *recordTable) setSplit(r *row, split string) {
	if split != "" {
		t.set(r, "split", node{text: split})
	}
}

// cellOf writes a list of names as a label cell does.
func cellOf(value node) string {
	if value.kind != list {
		return value.text
	}
	if len(value.items) == 0 {
		return "[]"
	}
	var names []string
	for _, item := range value.items {
		if item.scalar() {
			names = append(names, item.text)
		}
	}
	return strings.Join(names, "|")
}

func (t *recordTable) flatten(r *row, prefix string, record node) {
	if len(prefix) > maxKeyBytes {
		return
	}
	for _, item := range record.items {
		if item.kind == mapping {
			t.flatten(r, prefix+item.key+".", item)
		} else {
			t.set(r, prefix+item.key, item)
		}
	}
}

// rowsOf reads a record, an intent with its examples, a [text, label] pair or a bare text.
func (t *recordTable) rowsOf(record node) []row {
	r := row{line: record.line}
	switch examples := t.examplesOf(record); {
	case examples.kind != null:
		return t.groupRows(record, examples)
	case record.kind == mapping:
		t.flatten(&r, "", record)
	case record.kind == list && len(t.header) == 0 && t.takeNames(record):
		return nil
	case record.kind == list:
		for i, item := range record.items {
			if i < len(t.listNames) {
				t.set(&r, t.listNames[i], item)
			} else {
				t.set(&r, strconv.Itoa(i+1), item)
			}
		}
	default:
		t.set(&r, "text", record)
	}
	return []row{r}
}

// takeNames keeps a list such as ["text", "label"] as the header.
func (t *recordTable) takeNames(record node) bool {
	var names []string
	for _, item := range record.items {
		names = append(names, item.text)
	}
	k := recognise(names, t.opts)
	if t.listNames != nil || !k.text || !k.exact || k.count() < 2 {
		return false
	}
	t.listNames = names
	return true
}
