package datasets

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/turnout-router/turnout/internal/display"
)

// keepSplit leaves out the other splits of a table that has a column for them.
func keepSplit(rows []row, l *layout, wanted string, source *Source) ([]row, error) {
	for _, c := range l.free() {
		splits := splitsIn(c, rows)
		if len(slices.Compact(slices.Sorted(maps.Values(splits)))) < 2 {
			continue // if the file is one split, the user chose it
		}
		count := len(rows)
		rows = slices.DeleteFunc(rows, func(r row) bool { return splits[r.cell(c.index)] != wanted })
		if len(rows) == 0 {
			return nil, fmt.Errorf("column %q holds the splits %s but no %q rows; save the rows to use as a file of their own",
				c, quoted(slices.Sorted(maps.Keys(splits))...), wanted)
		}
		source.Notes = append(source.Notes, fmt.Sprintf("read the %s split and left out %s of other splits", wanted, display.Count(count-len(rows), "row")))
		break
	}
	return rows, nil
}

// splitsIn gives the split of each value in a column, or nil if the column does not tell the splits.
func splitsIn(c *column, rows []row) map[string]string {
	marked := markedSplits[nameKey(c.name)]
	isMark := marked != [2]string{} && c.bits == c.filled
	if !isMark && (c.distinct > 12 || c.numeric()) {
		return nil
	}
	splits, found := map[string]string{}, map[string]bool{}
	plainTrain := false
	for _, r := range rows {
		value := r.cell(c.index)
		if _, seen := splits[value]; seen {
			continue
		}
		split := splitOf(value)
		if on, _ := parseBit(value); isMark && on {
			split = marked[1]
		} else if isMark {
			split = marked[0]
		}
		splits[value], found[split] = split, found[split] || value != ""
		plainTrain = plainTrain || isKey(value, "train") || isKey(value, "training")
	}
	// Under any other name, a column must hold nothing but splits.
	if !isMark && !splitNames.has(c.name) && (found[""] || !found["train"]) {
		return nil
	}
	for value, split := range splits {
		if split == "" && (value == "" || !plainTrain) { // beside "train" itself, an unknown name is another split
			splits[value] = "train"
		}
	}
	return splits
}

// markedSplits are the splits that false and true stand for in a column.
var markedSplits = map[string][2]string{"istest": {"train", "test"}, "istrain": {"test", "train"}}

// unpackCells makes a row of each example in a table that has one row per intent.
func unpackCells(rows []row, l *layout, source *Source) ([]row, error) {
	if len(l.label) != 1 || l.label[0].distinct < l.label[0].filled || !isExamplesKey(l.text.name) || !strings.HasSuffix(nameKey(l.text.name), "s") {
		return rows, nil
	}
	separator := cellSeparator(rows, l)
	if separator == "" {
		return rows, nil
	}
	source.Notes = append(source.Notes, fmt.Sprintf("cut each cell into examples at %q", separator))
	return collect(func(yield func(row, error) bool) {
		for _, r := range rows {
			for text := range strings.SplitSeq(strings.Trim(l.textOf(r), separator), separator) {
				one := r
				one.cells = slices.Concat(r.cells, make([]string, max(0, l.text.index+1-len(r.cells))))
				one.cells[l.text.index] = text
				if !yield(one, nil) {
					return
				}
			}
		}
	})
}

// cellSeparator returns what stands between the examples in a cell, or "".
func cellSeparator(rows []row, l *layout) (rare string) {
	for _, separator := range []string{"\n", "|", ";"} {
		packed := 0
		for _, r := range rows {
			if strings.Contains(l.textOf(r), separator) {
				packed++
			}
		}
		if 2*packed >= len(rows) {
			return separator
		}
		if packed > 0 && separator != ";" { // which a sentence may hold
			rare = cmp.Or(rare, separator)
		}
	}
	return rare
}

// stackColumns reads a table whose header names the intents, their examples running down each column.
func stackColumns(t *table, rows []row) *table {
	header := row{cells: t.header}
	if t.header == nil {
		at := firstFullRow(rows)
		header, rows = rows[at], rows[at+1:]
	}
	stacked := textAndLabel(t.format+" with a column per intent", func(yield func(row, error) bool) {
		for _, r := range rows {
			for i := range r.cells {
				if r.cell(i) != "" && !yield(row{cells: []string{r.cell(i), header.cell(i)}, line: r.line, tooLong: r.tooLong}, nil) {
					return
				}
			}
		}
	})
	stacked.notes = t.notes
	return stacked
}

// splitJoinedLabels reads "a, b", "a;b" and "a+b" as two intents where the file also has each by itself.
func splitJoinedLabels(examples []Example, source *Source) {
	alone := map[string]bool{}
	for name := range countIntents(examples) {
		alone[intentKey(name)] = true
	}
	var joined tally
	for i, example := range examples {
		if len(example.Intents) != 1 || !strings.ContainsAny(example.Intents[0], ",;+") {
			continue
		}
		parts, _ := parseLabel(labelJoiners.Replace(example.Intents[0]))
		if len(parts) > 1 && !slices.ContainsFunc(parts, func(part string) bool { return !alone[intentKey(part)] }) {
			examples[i].Intents = parts
			joined.add(example.Line)
		}
	}
	source.Notes = joined.note(source.Notes, "read the label of %s as several intents")
}

var labelJoiners = strings.NewReplacer(",", "|", ";", "|", "+", "|")
