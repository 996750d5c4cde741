package datasets

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
)

// A collection is a list of records somewhere in a document.
type collection struct {
	key, split string
	records    []node
}

// A syntax is a way to write a document.
type syntax struct {
	name  string
	parse func(string) (node, error)
	size  sizeLimit
}

var (
	jsonSyntax = syntax{"JSON", parseJSON, fileSize}
	yamlSyntax = syntax{"YAML", parseYAML, yamlSize}
)

// readDocument finds the examples in a JSON or YAML file by their shape, so
// that Rasa, LUIS, CLU, CLINC, semantic-router and home-made files share one reader.
func (in input) readDocument(r io.Reader, s syntax) (*table, error) {
	if in.size > s.size.bytes {
		return nil, s.size.err
	}
	text, err := readWhole(r, s.size)
	if err != nil {
		return nil, err
	}
	root, err := s.parse(text)
	if err != nil {
		return nil, err
	}
	t := newRecordTable(s.name, in.opts)
	found := t.collections(root, "")
	if len(found) == 0 {
		found = t.lastResort(root, "")
	}
	if found, err = t.choose(found); err != nil {
		return nil, err
	}
	rows, err := collectAll(func(yield func(row, error) bool) {
		for _, c := range found {
			t.isRasa = isKey(c.key, "nlu")
			for _, record := range c.records {
				for _, r := range t.rowsOf(record) {
					if t.setSplit(&r, c.split); !yield(r, nil) {
						return
					}
				}
			}
		}
	})
	t.rows = sliceRows(rows)
	return &t.table, err
}

// collections returns the lists under n that hold examples.
func (t *recordTable) collections(n node, split string) (found []collection) {
	if n.kind == list && slices.ContainsFunc(n.items[:min(len(n.items), sampleRows)], t.isExample) {
		return []collection{{n.key, split, n.items}}
	}
	if records := t.keyedRecords(n); records != nil {
		return []collection{{n.key, split, records}}
	}
	for _, item := range n.items {
		// Only a list of YAML documents is searched, not one of records.
		if n.kind == mapping || n.key == "" && t.format == "YAML" {
			found = append(found, t.collections(item, cmp.Or(splitOf(item.key), split))...)
		}
	}
	return found
}

func (t *recordTable) isExample(n node) bool {
	if n.kind == list {
		return len(n.items) >= 2 && n.items[0].scalar() && n.items[1].kind != mapping
	}
	has := func(wanted func(string) bool) bool { return n.find(wanted).kind != null }
	hasLabel := has(func(key string) bool { return labelNames.rank(key) < unranked || sameName(key, t.opts.LabelColumn) })
	if t.examplesOf(n).kind != null {
		return hasLabel || n.get("name").scalar() || n.get("displayName").scalar()
	}
	return hasLabel && has(func(key string) bool { return textRank(key) < unranked || sameName(key, t.opts.TextColumn) })
}

// keyedRecords reads a mapping from intent to its description, from id to record,
// or from column to values as pandas writes it.
func (t *recordTable) keyedRecords(n node) (records []node) {
	if n.kind != mapping || len(n.items) == 0 {
		return nil
	}
	flat := func(item node) bool {
		return len(item.items) > 0 && !slices.ContainsFunc(item.items, func(value node) bool { return value.kind == mapping })
	}
	text := n.find(func(key string) bool { return textNames.has(key) || sameName(key, t.opts.TextColumn) })
	label := n.find(func(key string) bool { return labelNames.has(key) || sameName(key, t.opts.LabelColumn) })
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
		nested := slices.ContainsFunc(examples.items, t.isExample)
		return item.kind == mapping && (examples.kind != null && !nested || examples.kind == null && t.isExample(item))
	}
	if slices.ContainsFunc(n.items, isRecord) && !slices.ContainsFunc(n.items, func(item node) bool { return item.kind != mapping && item.kind != null }) {
		// A text with no label stays, to be reported.
		return slices.DeleteFunc(slices.Clone(n.items), func(item node) bool { return !item.find(textNames.has).scalar() && !isRecord(item) })
	}
	return nil
}

// lastResort reads a document with no known keys: a list of anything, a mapping
// from intent to texts, or one record.
func (t *recordTable) lastResort(n node, split string) (found []collection) {
	if n.kind == list || t.isExample(n) || n.find(textNames.has).scalar() {
		if n.kind != list {
			n.items = []node{n}
		}
		return []collection{{split: split, records: n.items}}
	}
	// Beside other names, "book_train" is an intent.
	onlySplits := !slices.ContainsFunc(n.items, func(item node) bool { return splitOf(item.key) == "" })
	var groups []node
	for _, item := range n.items {
		own := cmp.Or(splitOf(item.key), split)
		ofRecords := item.kind == list && len(item.items) > 0 && item.items[0].kind == mapping
		switch {
		case ofRecords && (t.opts.TextColumn != "" || item.items[0].find(textNames.has).kind != null),
			item.kind == list && len(item.items) > 0 && len(n.items) == 1 && textNames.has(item.key):
			found = append(found, collection{item.key, own, item.items})
		case item.kind == list && !onlySplits && (len(item.items) == 0 || item.items[0].scalar()), item.kind == null:
			examples := item
			examples.key, examples.kind = "examples", list
			groups = append(groups, node{kind: mapping, key: item.key, items: []node{examples}})
		case item.kind == mapping && onlySplits:
			found = append(found, t.lastResort(item, own)...)
		case item.kind == mapping && (len(n.items) == 1 || isKey(item.key, "intents")):
			return t.lastResort(item, split)
		}
	}
	if len(groups) == len(n.items) && len(groups) > 1 {
		return []collection{{split: split, records: groups}}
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
