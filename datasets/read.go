package datasets

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/turnout-router/turnout/internal/display"
	"github.com/turnout-router/turnout/internal/limits"
)

// Options settle what a file leaves in doubt. The zero value suits most files.
type Options struct {
	// TextColumn and LabelColumn are a name, or a number that counts from 1. LabelColumn
	// may also be "a+b", which joins two columns, or "header" for a column of examples per intent.
	TextColumn, LabelColumn string
	// Encoding is a name such as "windows-1252". It is UTF-8 if empty; a byte order mark overrides it.
	Encoding string
	// Split is the part to read of a file that holds several: "train" if empty, or "test".
	Split string
	// Stdin is read for the path "-". It is os.Stdin if nil.
	Stdin io.Reader
}

// A Set is labelled examples and the files that they came from.
type Set struct {
	Examples []Example
	Sources  []Source
}

// A Source says how one file was read.
type Source struct {
	Path   string `json:"path"`
	Format string `json:"format"`
	// TextColumn and LabelColumn are names, or numbers in a file without a header.
	TextColumn  string `json:"text_column"`
	LabelColumn string `json:"label_column,omitempty"`
	// Rows counts the rows that were read, those out of scope among them.
	Rows       int `json:"rows"`
	Intents    int `json:"intents"`
	OutOfScope int `json:"out_of_scope"`
	// Mined says that `turnout mine` picked the rows, so they are no random sample of traffic.
	Mined bool `json:"mined,omitempty"`
	// Notes tell of everything that was skipped or changed.
	Notes []string `json:"notes,omitempty"`
}

// String gives all of it on one line.
func (s Source) String() string {
	line := fmt.Sprintf("%s: %s", s.Path, display.Count(s.Rows, "row"))
	columns := "text column " + quoted(s.TextColumn)
	if s.LabelColumn != "" {
		line += ", " + display.Count(s.Intents, "intent")
		columns += ", label column " + quoted(s.LabelColumn)
	}
	if s.OutOfScope > 0 {
		line += fmt.Sprintf(", %d out of scope", s.OutOfScope)
	}
	line += fmt.Sprintf(" (%s, %s)", s.Format, columns)
	if s.Mined {
		line += "; picked by turnout mine"
	}
	return strings.Join(append([]string{line}, s.Notes...), "; ")
}

// Read reads labelled examples from files and folders in any format of
// docs/data.md. The path "-" is standard input.
func Read(opts Options, paths ...string) (*Set, error) {
	if len(paths) == 0 {
		return nil, errors.New("no data file was named")
	}
	set := new(Set)
	for _, path := range paths {
		examples, source, err := readFile(opts, path)
		if err != nil {
			return nil, inFile(displayName(path), err)
		}
		if set.Examples == nil {
			set.Examples = examples
		} else {
			set.Examples = append(set.Examples, examples...)
		}
		set.Sources = append(set.Sources, source)
		if len(set.Examples) > limits.Rows && len(set.Sources) > 1 {
			return nil, fmt.Errorf("%s: with the files before it, %w", displayName(path), errTooManyRows)
		} else if len(set.Examples) > limits.Rows {
			return nil, inFile(displayName(path), errTooManyRows)
		}
	}
	set.unify()
	if n := len(IntentNames(set.Examples)); n > limits.Intents {
		return nil, fmt.Errorf("%s: %s intents are more than the limit of %s; if column %q is not the label, name the right one with --label-column",
			set.Sources[0].Path, display.Number(n), display.Number(limits.Intents), set.Sources[0].LabelColumn)
	}
	return set, nil
}

// unify gives an intent one spelling in all files, and then counts each file's intents.
func (set *Set) unify() {
	replaced := rarerSpellings(countIntents(set.Examples))
	rest := set.Examples
	for i := range set.Sources {
		source := &set.Sources[i]
		examples := rest[:source.Rows]
		rest = rest[source.Rows:]
		var from, to []string
		for _, name := range IntentNames(examples) {
			if winner, is := replaced[name]; is {
				from, to = append(from, name), append(to, winner)
			}
		}
		if from != nil {
			source.Notes = append(source.Notes, fmt.Sprintf("read %s as %s", quoted(from...), quoted(to...)))
			for j, example := range examples {
				examples[j].Intents = respell(example.Intents, func(name string) string { return cmp.Or(replaced[name], name) })
			}
		}
		source.Intents = len(countIntents(examples))
	}
}

func readFile(opts Options, path string) ([]Example, Source, error) {
	t, file, err := open(path, opts, true)
	if err != nil {
		return nil, Source{}, err
	}
	defer file.Close()
	rows, err := collect(t.rows)
	if err != nil {
		return nil, Source{}, err
	}
	if len(rows) == 0 {
		return nil, Source{}, errNoRows
	}
	if opts.LabelColumn == labelsInHeader && !slices.Contains(rows[0].cells, labelsInHeader) && !slices.Contains(t.header, labelsInHeader) {
		t = stackColumns(t, rows)
		if rows, err = collect(t.rows); err != nil {
			return nil, Source{}, err
		}
		opts.TextColumn, opts.LabelColumn = "", ""
	}
	l, err := findLayout(t, rows, opts, true)
	if err != nil {
		return nil, Source{}, err
	}
	source := l.source(displayName(path), t)
	rows = rows[l.start:]
	if t.separator != 0 {
		if err := rejoinRows(rows, l, t.separator, opts, &source); err != nil {
			return nil, source, err
		}
	}
	if rows, err = keepSplit(rows, l, cmp.Or(opts.Split, "train"), &source); err != nil {
		return nil, source, err
	}
	if rows, err = unpackCells(rows, l, &source); err != nil {
		return nil, source, err
	}
	examples := toExamples(rows, l, &source)
	if len(examples) == 0 {
		return nil, source, errors.New(strings.Join(append([]string{
			fmt.Sprintf("no row has both a text in column %q and a label in column %q (see --text-column and --label-column)", source.TextColumn, source.LabelColumn),
		}, source.Notes...), "; "))
	}
	splitJoinedLabels(examples, &source)
	return examples, source, nil
}

func toExamples(rows []row, l *layout, source *Source) []Example {
	examples := make([]Example, 0, len(rows))
	labels := labelCache{}
	var long, unlabelled, blank, headers tally
	for _, r := range rows {
		text := l.textOf(r)
		intents, labelled := labels.parse(l.labelOf(r))
		switch {
		case r.tooLong || len(text) > limits.TextBytes:
			long.add(r.line)
		case l.repeatsHeader(r):
			headers.add(r.line)
		case text == "":
			blank.add(r.line)
		case !labelled:
			unlabelled.add(r.line)
		default:
			examples = append(examples, Example{Text: text, Intents: intents, File: cmp.Or(r.file, source.Path), Line: r.line})
			if len(intents) == 0 {
				source.OutOfScope++
			}
		}
	}
	source.Rows = len(examples)
	source.Notes = unlabelled.note(source.Notes, "skipped %s with no label")
	source.Notes = blank.note(source.Notes, "skipped %s with no text")
	source.Notes = long.note(source.Notes, fmt.Sprintf("skipped %%s past the size limit of %d KiB for a text", limits.TextBytes>>10))
	source.Notes = headers.note(source.Notes, "skipped %s repeating the header")
	return examples
}
