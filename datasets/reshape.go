package datasets

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/turnout-router/turnout/internal/limits"
)

// keepSplit leaves out the other splits of a table that has a column for them.
func keepSplit(rows []row, l *layout, wanted string, source *Source) ([]row, error) {
	for _, c := range l.free() {
		if c.distinct > 12 || c.numeric() {
			continue
		}
		splits, counts := map[string]string{}, map[string]int{}
		for _, r := range rows {
			value := r.cell(c.index)
			if _, seen := splits[value]; !seen {
				splits[value] = splitOf(value)
			}
			if value != "" {
				counts[splits[value]]++
			}
		}
		// Under any other name, a column must hold nothing but splits.
		if !splitNames.has(c.name) && (counts[""] > 0 || counts["train"] == 0) {
			continue
		}
		delete(counts, "")
		if len(counts) == 0 || slices.Contains(slices.Collect(maps.Values(counts)), len(rows)) {
			continue // the file is one split, and the user chose it
		}
		kept := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return cmp.Or(splits[r.cell(c.index)], "train") != wanted })
		if len(kept) == 0 {
			return nil, fmt.Errorf("column %q holds the splits %s but no %q rows; save the rows to use as a file of their own",
				c, quoted(slices.Sorted(maps.Keys(counts))...), wanted)
		}
		if len(kept) < len(rows) {
			source.Notes = append(source.Notes, fmt.Sprintf("read the %s split and left out %s of other splits", wanted, counted(len(rows)-len(kept), "row")))
		}
		return kept, nil
	}
	return rows, nil
}

// unpackCells makes a row of each example in a table that has one row per intent.
func unpackCells(rows []row, l *layout, source *Source) []row {
	if len(l.label) != 1 || l.label[0].distinct < l.label[0].filled || !isExamplesKey(l.text.name) || !strings.HasSuffix(nameKey(l.text.name), "s") {
		return rows
	}
	for _, separator := range []string{"\n", "|", ";"} {
		packed := 0
		for _, r := range rows {
			if strings.Contains(l.textOf(r), separator) {
				packed++
			}
		}
		if 2*packed < len(rows) {
			continue
		}
		var unpacked []row
		for _, r := range rows {
			for text := range strings.SplitSeq(strings.Trim(l.textOf(r), separator), separator) {
				one := r
				one.cells = slices.Concat(r.cells, make([]string, max(0, l.text.index+1-len(r.cells))))
				one.cells[l.text.index] = text
				if unpacked = append(unpacked, one); len(unpacked) > limits.Rows {
					return unpacked
				}
			}
		}
		source.Notes = append(source.Notes, fmt.Sprintf("cut each cell into examples at %q", separator))
		return unpacked
	}
	return rows
}

// stackColumns reads a table whose header names the intents, their examples running down each column.
func stackColumns(t *table, rows []row) (*table, []row) {
	header := row{cells: t.header}
	if t.header == nil {
		at := max(0, slices.IndexFunc(rows, func(r row) bool { return r.filled() > 1 }))
		header, rows = rows[at], rows[at+1:]
	}
	var stacked []row
	for _, r := range rows {
		for i := range r.cells {
			if r.cell(i) != "" && len(stacked) <= limits.Rows {
				stacked = append(stacked, row{cells: []string{r.cell(i), header.cell(i)}, line: r.line, tooLong: r.tooLong})
			}
		}
	}
	return textAndLabel(t.format+" with a column per intent", nil), stacked
}

// splitJoinedLabels reads "a, b", "a;b" and "a+b" as two intents where the file also has each by itself.
func splitJoinedLabels(examples []Example, source *Source) {
	counts := countIntents(examples)
	var joined tally
	for i, example := range examples {
		if len(example.Intents) != 1 || !strings.ContainsAny(example.Intents[0], ",;+") {
			continue
		}
		parts, _ := parseLabel(labelJoiners.Replace(example.Intents[0]))
		if len(parts) > 1 && !slices.ContainsFunc(parts, func(part string) bool { return counts[part] == 0 }) {
			examples[i].Intents = parts
			joined.add(example.Line)
		}
	}
	source.Notes = joined.note(source.Notes, "read the label of %s as several intents")
}

var labelJoiners = strings.NewReplacer(",", "|", ";", "|", "+", "|")
