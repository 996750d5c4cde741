package datasets

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/turnout-router/turnout/internal/limits"
)

// A collection is a list of records somewhere in a document.
type collection struct {
	key, split string
	records    []node
}

// readDocument finds the examples in a JSON or YAML file by their shape, so
// that Rasa, LUIS, CLU, CLINC, semantic-router and home-made files share one reader.
func readDocument(r io.Reader, format string, parse func(string) (node, error), opts Options) (*table, error) {
	text, err := readText(r)
	if err != nil {
		return nil, err
	}
	root, err := parse(text)
	if err != nil {
		return nil, err
	}
	t := newRecordTable(format)
	found := t.collections(root, "", opts)
	if len(found) == 0 {
		found = t.lastResort(root, opts)
	}
	if found, err = t.choose(found); err != nil {
		return nil, err
	}
	var rows []row
	for _, c := range found {
		t.isRasa = isKey(c.key, "nlu")
		for _, record := range c.records {
			for _, r := range t.rowsOf(record) {
				if c.split != "" {
					t.set(&r, "split", node{text: c.split})
				}
				rows = append(rows, r)
			}
			if len(rows) > limits.Rows {
				return nil, errTooManyRows
			}
		}
	}
	t.rows = sliceRows(rows)
	return &t.table, nil
}

// collections returns the lists under n that hold examples.
func (t *recordTable) collections(n node, split string, opts Options) (found []collection) {
	if n.kind == list && slices.ContainsFunc(n.items, func(item node) bool { return t.isExample(item, opts) }) {
		return []collection{{n.key, split, n.items}}
	}
	if records := t.keyedRecords(n, opts); records != nil {
		return []collection{{n.key, split, records}}
	}
	for _, item := range n.items {
		// Only a list of YAML documents is searched, not one of records.
		if n.kind == mapping || n.key == "" && t.format == "YAML" {
			found = append(found, t.collections(item, cmp.Or(splitOf(item.key), split), opts)...)
		}
	}
	return found
}

func (t *recordTable) isExample(n node, opts Options) bool {
	if n.kind == list {
		return len(n.items) >= 2 && n.items[0].scalar() && n.items[1].kind != mapping
	}
	has := func(wanted func(string) bool) bool { return n.find(wanted).kind != null }
	hasLabel := has(func(key string) bool { return labelNames.rank(key) < unranked || sameName(key, opts.LabelColumn) })
	if t.examplesOf(n).kind != null {
		return hasLabel || n.get("name").scalar() || n.get("displayName").scalar()
	}
	return hasLabel && has(func(key string) bool { return textRank(key) < unranked || sameName(key, opts.TextColumn) })
}

// keyedRecords reads a mapping from intent to its description, from id to record,
// or from column to values as pandas writes it.
func (t *recordTable) keyedRecords(n node, opts Options) (records []node) {
	if n.kind != mapping || len(n.items) == 0 {
		return nil
	}
	flat := func(item node) bool {
		return len(item.items) > 0 && !slices.ContainsFunc(item.items, func(value node) bool { return value.kind == mapping })
	}
	text := n.find(func(key string) bool { return textNames.has(key) || sameName(key, opts.TextColumn) })
	label := n.find(func(key string) bool { return labelNames.has(key) || sameName(key, opts.LabelColumn) })
	if flat(text) && flat(label) && len(text.items) == len(label.items) {
		for i, item := range text.items {
			record := node{kind: mapping, line: item.line}
			for _, column := range n.items {
				if len(column.items) == len(text.items) {
					column.items[i].key = column.key
					record.items = append(record.items, column.items[i])
				}
			}
			records = append(records, record)
		}
		return records
	}
	isRecord := func(item node) bool {
		examples := t.examplesOf(item)
		nested := slices.ContainsFunc(examples.items, func(example node) bool { return t.isExample(example, opts) })
		return item.kind == mapping && (examples.kind != null && !nested || examples.kind == null && t.isExample(item, opts))
	}
	if slices.ContainsFunc(n.items, isRecord) && !slices.ContainsFunc(n.items, func(item node) bool { return item.kind != mapping && item.kind != null }) {
		return slices.DeleteFunc(slices.Clone(n.items), func(item node) bool { return !isRecord(item) })
	}
	return nil
}

// lastResort reads a document with no known keys: a list of anything, a mapping
// from intent to texts, or one record.
func (t *recordTable) lastResort(n node, opts Options) (found []collection) {
	if n.kind == list || t.isExample(n, opts) || n.find(textNames.has).scalar() {
		if n.kind != list {
			n.items = []node{n}
		}
		return []collection{{records: n.items}}
	}
	var groups []node
	for _, item := range n.items {
		switch {
		case item.kind == list && len(item.items) > 0 && (item.items[0].kind == mapping && item.items[0].find(textNames.has).kind != null || textNames.has(item.key) && len(n.items) == 1):
			found = append(found, collection{item.key, splitOf(item.key), item.items})
		case item.kind == list && splitOf(item.key) != "train" && (len(item.items) == 0 || item.items[0].scalar()), item.kind == null:
			examples := item
			examples.key, examples.kind = "examples", list
			groups = append(groups, node{kind: mapping, key: item.key, items: []node{examples}})
		case item.kind == list && len(item.items) > 0 && item.items[0].kind == mapping && opts.TextColumn != "":
			found = append(found, collection{item.key, splitOf(item.key), item.items})
		case item.kind == mapping && (len(n.items) == 1 || isKey(item.key, "intents")):
			return t.lastResort(item, opts)
		}
	}
	if len(groups) == len(n.items) && len(groups) > 1 {
		return []collection{{records: groups}}
	}
	return found
}

// choose picks among several lists those that hold the examples.
func (t *recordTable) choose(found []collection) ([]collection, error) {
	if len(found) == 0 {
		return nil, errors.New("found no examples; expected records with a text and a label (see --text-column and --label-column), or intents that each list their examples")
	}
	if !slices.ContainsFunc(found, func(c collection) bool { return c.split == "" && c.key != found[0].key }) {
		return found, nil
	}
	var keys []string
	var known []collection
	for _, c := range found {
		if slices.Contains([]string{"nlu", "utterances", "commonexamples", "routes"}, nameKey(c.key)) {
			known = append(known, c)
		} else {
			keys = append(keys, c.key)
		}
	}
	if len(known) == 0 {
		return nil, fmt.Errorf("the lists %s could each hold the examples; save the one to use as a file of its own", quoted(keys...))
	}
	if len(keys) > 0 {
		t.notes = append(t.notes, fmt.Sprintf("read %s and left out %s", quoted(known[0].key), quoted(keys...)))
	}
	return known, nil
}
