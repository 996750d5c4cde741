package datasets

import (
	"errors"
	"slices"
	"strings"
)

// A recordTable turns JSON and YAML records into rows, with a column for each key.
type recordTable struct {
	table
	columns map[string]int
	// examplesKeys remembers isExamplesKey, which is too slow for every record of a log.
	examplesKeys map[string]bool
	// isRasa says that texts carry entity marks.
	isRasa bool
}

func newRecordTable(format string) *recordTable {
	return &recordTable{table: table{format: format, header: []string{}}, columns: map[string]int{}, examplesKeys: map[string]bool{}}
}

// maxKeys bounds the columns of records whose keys are data, such as ids.
const maxKeys = 512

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
	case record.kind == list:
		for i, item := range record.items {
			t.set(&r, string(rune('1'+min(i, 8))), item)
		}
	default:
		t.set(&r, "text", record)
	}
	return []row{r}
}

func isExamplesKey(key string) bool {
	return textRank(key) < unranked && (textNames.has(key) || strings.HasSuffix(nameKey(key), "s"))
}

// examplesOf returns the list of examples in a record that describes a whole intent.
func (t *recordTable) examplesOf(record node) (examples node) {
	if record.kind != mapping {
		return node{}
	}
	for _, item := range record.items {
		isBlock := item.kind == str && isKey(item.key, "examples")
		if item.kind != list && !isBlock {
			continue
		}
		is, known := t.examplesKeys[item.key]
		if !known {
			if is = isExamplesKey(item.key); len(t.examplesKeys) < maxKeys {
				t.examplesKeys[strings.Clone(item.key)] = is
			}
		}
		// Beside examples or keywords, as in intents.yaml, patterns are regular expressions.
		if isKey(item.key, "patterns") && record.get("tag").kind == null &&
			(t.format == "YAML" || record.get("examples").kind != null || record.get("keywords").kind != null) {
			continue
		}
		if is && (examples.kind == null || textRank(item.key) < textRank(examples.key)) {
			examples = item
		}
	}
	// A record with a text of its own may list, say, the messages before it.
	if examples.kind == list && slices.ContainsFunc(record.items, func(item node) bool {
		return item.kind == str && textNames.has(item.key) && textRank(item.key) <= textRank(examples.key)
	}) {
		return node{}
	}
	return examples
}

func (t *recordTable) groupRows(group, examples node) (rows []row) {
	name := node{kind: str, key: "intent", text: group.key}
	best := unranked
	for _, item := range group.items {
		rank := labelNames.rank(item.key)
		if isKey(item.key, "name") || nameKey(item.key) == "displayname" {
			rank = 3 // after intent and label, before category
		}
		if rank < best && (item.scalar() || item.kind == list) && item.key != examples.key {
			name, best = item, rank
		}
		if t.isRasa && slices.Contains([]string{"synonym", "regex", "lookup"}, nameKey(item.key)) {
			return nil
		}
	}
	add := func(text string, line int) {
		if t.isRasa || examples.kind == str {
			text = withoutEntityMarks(text)
		}
		r := row{line: line}
		t.set(&r, "text", node{text: text})
		t.set(&r, "intent", name)
		rows = append(rows, r)
	}
	if examples.kind == str {
		line := examples.line
		for text := range strings.Lines(examples.text) {
			if text, isItem := listItem(text); isItem || text != "" && text[0] != '#' {
				add(text, line)
			}
			line++
		}
	}
	for _, item := range examples.items {
		if role := item.get("role"); role.scalar() && !isKey(role.text, "user") {
			continue // a bot's turn in a chat
		}
		if item.kind == mapping {
			text := item.find(textNames.has)
			if !text.scalar() && len(item.items) == 1 && item.items[0].kind <= literal && t.format == "YAML" {
				text.text = item.items[0].key + ": " + item.items[0].text // an unquoted "Quick one: do you..."
			}
			item.text = text.text
		}
		add(item.text, item.line)
	}
	return rows
}

// readJSONLines streams a record from each line.
func readJSONLines(lines *lineReader) *table {
	t := newRecordTable("JSON Lines")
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
