package datasets

import (
	"cmp"
	"slices"
	"strings"
)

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

// nameRank places an intent's "name" after "intent" and "label", and before "category".
const nameRank = 3

// labelIn returns the value of a record that best names its intent, if one ranks below worst.
func (t *recordTable) labelIn(record node, named bool, worst int) (label node, rank int) {
	rank = worst
	for _, item := range record.items {
		if record.kind != mapping || !item.scalar() && item.kind != list {
			continue
		}
		own := labelNames.rank(item.key)
		switch {
		case sameName(item.key, t.opts.LabelColumn):
			own = -1
		case named && (isKey(item.key, "name") || nameKey(item.key) == "displayname"):
			own = nameRank
		}
		if own < rank {
			label, rank = item, own
		}
	}
	return label, rank
}

// groupRows reads an intent that lists its examples, perhaps in a list for each split.
func (t *recordTable) groupRows(group, examples node) (rows []row) {
	if t.isRasa && slices.ContainsFunc(group.items, func(item node) bool {
		return slices.Contains([]string{"synonym", "regex", "lookup"}, nameKey(item.key))
	}) {
		return nil
	}
	name, rank := t.labelIn(group, true, unranked)
	if name.kind == null {
		name, rank = node{kind: str, text: group.key}, nameRank
	}
	column, split := "intent", group.find(splitNames.has).text
	for _, item := range group.items {
		ownSplit := splitOf(item.key)
		if item.key != examples.key && (item.kind != list || ownSplit == "" || !isExamplesKey(item.key)) {
			continue
		}
		for _, example := range t.examplesIn(item) {
			label := name
			if own, _ := t.labelIn(example, false, min(rank+1, vague)); own.kind != null {
				label = own // as in a dialogue, whose turns each have an intent
			}
			if sameName(label.key, t.opts.LabelColumn) {
				column = label.key
			}
			r := row{line: example.line}
			t.set(&r, "text", node{text: example.text})
			t.set(&r, column, label)
			t.setSplit(&r, cmp.Or(ownSplit, example.find(splitNames.has).text, split))
			rows = append(rows, r)
		}
	}
	return rows
}

// examplesIn returns the examples in a list or a block of lines, each with its text set.
func (t *recordTable) examplesIn(examples node) (found []node) {
	line := examples.line
	for text := range strings.Lines(examples.text) {
		if text, isItem := listItem(text); isItem || text != "" && text[0] != '#' {
			found = append(found, node{text: withoutEntityMarks(text), line: line})
		}
		line++
	}
	for _, item := range examples.items {
		if role := item.get("role"); role.scalar() && !isKey(role.text, "user") {
			continue // a bot's turn in a chat
		}
		if item.kind == mapping {
			text := item.find(textNames.has)
			if !text.scalar() && len(item.items) == 1 && item.items[0].kind <= literal && t.format == "YAML" {
				text.text = item.items[0].key + ": " + item.items[0].text // an unquoted "Quick one: do you..."
				item.items = nil
			}
			item.text = text.text
		}
		if t.isRasa {
			item.text = withoutEntityMarks(item.text)
		}
		found = append(found, item)
	}
	return found
}
