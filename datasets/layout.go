package datasets

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/turnout-router/turnout/internal/display"
)

// A layout says where a table keeps what.
type layout struct {
	// start is the index of the first row of data.
	start int
	// header is nil for a table without one.
	header  []string
	columns []*column
	text    *column
	// label is empty without labels. The cells of several columns are joined by "_",
	// unless oneHot says that each is an intent's column of 0 and 1.
	label  []*column
	oneHot bool
	id     int
	mined  bool
	notes  []string
}

// labelsInHeader is the --label-column of a table with a column of examples for each intent.
const labelsInHeader = "header"

var errNoRows = errors.New("there are no rows; a data file needs a text and a label column")

// findLayout finds the header and the columns of a table from its rows, none of them blank.
func findLayout(t *table, rows []row, opts Options, needLabel bool) (*layout, error) {
	if t.header != nil {
		return chooseColumns(t.header, rows, opts, needLabel)
	}
	if len(rows) == 0 {
		return nil, errNoRows
	}
	if at := namedHeader(rows, opts); at >= 0 {
		return underHeader(rows, at, opts, needLabel)
	}
	return guessLayout(rows, opts, needLabel)
}

// guessLayout is for a table with no name that we know, whose first full row may still be a header.
func guessLayout(rows []row, opts Options, needLabel bool) (*layout, error) {
	at := firstFullRow(rows)
	l, err := chooseColumns(nil, rows[at:], opts, needLabel)
	if err != nil {
		if titled, headerErr := underHeader(rows, at, opts, needLabel); headerErr == nil && titled.oneHot {
			return titled, nil
		}
		return nil, err
	}
	label := -1
	if len(l.label) > 0 {
		label = l.label[0].index
	}
	header, sure := isUnknownHeader(rows[at], rows[at+1:], l.text.index, label)
	if !sure && opts.TextColumn == "" && opts.LabelColumn == "" {
		return nil, errorAt(rows[at].line, "%s could be a header or an example; for a header pass --text-column %s, for an example --text-column %d",
			quoted(rows[at].cells...), quoted(rows[at].cell(l.text.index)), l.text.index+1)
	}
	if !header || !sure {
		return l, nil
	}
	if l, err = underHeader(rows, at, opts, needLabel); err != nil {
		return nil, err
	}
	l.notes = append(l.notes, fmt.Sprintf("took line %d as the header", rows[at].line))
	return l, nil
}

func underHeader(rows []row, at int, opts Options, needLabel bool) (*layout, error) {
	l, err := chooseColumns(rows[at].cells, rows[at+1:], opts, needLabel)
	if err != nil {
		return nil, err
	}
	l.start = at + 1
	if at > 0 {
		l.notes = append(l.notes, fmt.Sprintf("skipped %s above the header (%s)", display.Count(at, "line"), quoted(trim(strings.Join(rows[0].cells, " ")))))
	}
	return l, nil
}

// chooseColumns goes by the flags, then by names, and last by what the cells look like.
func chooseColumns(header []string, rows []row, opts Options, needLabel bool) (*layout, error) {
	l := &layout{header: header, columns: describe(header, rows), id: -1}
	ids := keep(l.columns, func(c *column) bool { return idNames.has(c.name) })
	if ids = prefer(ids, func(c *column) bool { return idNames.rank(c.name) == 0 }); len(ids) > 0 {
		l.id = ids[0].index
	}
	l.mined = l.named(minedColumn) != nil || l.named("guess") != nil && l.named("why") != nil

	var err error
	if opts.TextColumn != "" {
		if l.text, err = l.flagged("--text-column", opts.TextColumn); err != nil {
			return nil, err
		}
	}
	if opts.LabelColumn != "" {
		err = l.flagLabel(opts.LabelColumn)
	} else {
		err = l.findNamedLabel(rows, needLabel)
	}
	if err != nil && (needLabel || opts.LabelColumn != "") {
		return nil, err
	} else if err != nil {
		l.notes = append(l.notes, "read no labels: "+err.Error())
	}
	if slices.Contains(l.label, l.text) {
		return nil, errors.New("--text-column and --label-column name the same column")
	}
	if err := l.findText(rows); err != nil {
		return nil, err
	}
	if l.label == nil && (needLabel || header == nil) {
		if err := l.guessLabel(); err != nil && needLabel {
			return nil, err
		}
	}
	return l, nil
}

func (l *layout) free() []*column {
	return keep(l.columns, func(c *column) bool { return c != l.text && !slices.Contains(l.label, c) })
}

func (l *layout) named(name string) *column {
	same := keep(l.columns, func(c *column) bool { return sameName(c.name, name) })
	if same = prefer(same, func(c *column) bool { return c.name == name }); len(same) == 0 {
		return nil
	}
	return same[0]
}

func (l *layout) flagged(flag, value string) (*column, error) {
	if n, err := strconv.Atoi(value); err == nil && n >= 1 && n <= len(l.columns) {
		return l.columns[n-1], nil
	}
	if c := l.named(value); c != nil {
		return c, nil
	}
	if l.header == nil {
		return nil, fmt.Errorf("%s %q is not in any header; give a name from the header, or a number from 1 to %d", flag, value, len(l.columns))
	}
	return nil, fmt.Errorf("%s %q is not a column; the columns are %s", flag, value, listed(l.columns))
}

func (l *layout) flagLabel(flag string) error {
	parts := []string{flag}
	if l.named(flag) == nil {
		parts = strings.Split(flag, "+")
	}
	for _, part := range parts {
		c, err := l.flagged("--label-column", part)
		if err != nil {
			return err
		}
		l.label = append(l.label, c)
	}
	return nil
}

func (l *layout) findNamedLabel(rows []row, needLabel bool) error {
	// In a log of decisions the intent is a router's answer, which must not be taken for the truth.
	isLog := l.named("guess") != nil && l.named("rung") != nil
	best, others := bestNamed(keep(l.free(), func(c *column) bool {
		rank := labelNames.rank(c.name)
		return (needLabel || rank < vague) && (!isLog || rank > 0)
	}), labelNames.rank)
	if len(best) == 0 && isLog && needLabel {
		return errors.New("this is a log of a router's own answers; add a label column, or pass --label-column intent to trust them")
	}
	if len(best) == 0 || len(l.bitColumns()) > 1 && slices.Contains(l.bitColumns(), best[0]) && !labelNames.has(best[0].name) {
		return nil
	}
	if !agree(best, rows) {
		return fmt.Errorf("the columns %s could each be the label; choose one with --label-column NAME or NUMBER", listed(best))
	}
	if scenario := l.named("scenario"); scenario != nil && slices.ContainsFunc(rows, func(r row) bool {
		return r.cell(best[0].index) != "" && !strings.HasPrefix(r.cell(best[0].index), r.cell(scenario.index))
	}) {
		return fmt.Errorf("the label could be %[1]q alone or joined to %[2]q; pass --label-column %[1]s or --label-column %[2]s+%[1]s", best[0], scenario)
	}
	l.label = best[:1]
	if len(others) > 0 {
		l.notes = append(l.notes, fmt.Sprintf("%s is not used (see --label-column)", listed(others)))
	}
	return nil
}

func agree(columns []*column, rows []row) bool {
	return !slices.ContainsFunc(columns[1:], func(c *column) bool {
		return slices.ContainsFunc(rows, func(r row) bool { return r.cell(c.index) != r.cell(columns[0].index) })
	})
}

func (l *layout) findText(rows []row) error {
	if l.text != nil {
		return nil
	}
	best, _ := bestNamed(l.free(), textRank)
	switch {
	case len(best) > 0 && !agree(best, rows):
		return fmt.Errorf("the columns %s could each be the text; choose one with --text-column NAME or NUMBER", listed(best))
	case len(best) > 0:
		l.text = best[0]
		return nil
	}
	if l.text = guessText(l.free()); l.text != nil {
		return nil
	}
	hint := ""
	if len(keep(l.columns, (*column).wordy)) > 1 && l.label == nil {
		hint = ", or pass --label-column " + labelsInHeader + " if each column holds the examples of one intent"
	}
	return fmt.Errorf("cannot tell which of the columns %s holds the text; name it with --text-column%s", listed(l.columns), hint)
}

func (l *layout) bitColumns() []*column {
	return keep(l.free(), func(c *column) bool { return c.name != "" && c.filled > 0 && c.bits == c.filled })
}

func (l *layout) guessLabel() error {
	worded := keep(l.free(), func(c *column) bool { return c.bits < c.filled && !c.numeric() && c.distinct > 1 })
	if bits := l.bitColumns(); len(bits) > 1 && guessLabel(worded) == nil {
		l.label, l.oneHot = bits, true
		return nil
	}
	if c := guessLabel(l.free()); c != nil {
		l.label = []*column{c}
		return nil
	}
	if len(l.columns) == 1 {
		return errors.New("there is no label column; each row needs a text and its intent, separated by a comma, a semicolon or a tab (see --label-column)")
	}
	return fmt.Errorf("cannot tell which of the columns %s is the label column; name it with --label-column", listed(l.columns))
}

func (l *layout) repeatsHeader(r row) bool { return l.start > 0 && sameCells(r, l.header) }

func (l *layout) textOf(r row) string {
	if l.mined {
		return unguard(r.cell(l.text.index))
	}
	return r.cell(l.text.index)
}

func (l *layout) labelOf(r row) string {
	if len(l.label) == 1 {
		if l.mined {
			return unguard(r.cell(l.label[0].index))
		}
		return r.cell(l.label[0].index)
	}
	var parts []string
	for _, c := range l.label {
		if on, _ := parseBit(r.cell(c.index)); l.oneHot && on {
			parts = append(parts, c.name)
		} else if !l.oneHot && r.cell(c.index) != "" {
			parts = append(parts, r.cell(c.index))
		}
	}
	if l.oneHot {
		return strings.Join(parts, "|")
	}
	return strings.Join(parts, "_")
}

// source describes the table before its rows are counted.
func (l *layout) source(name string, t *table) Source {
	s := Source{Path: name, Format: t.format, TextColumn: l.text.String(), Mined: l.mined, Notes: slices.Concat(t.notes, l.notes)}
	var names []string
	for _, c := range l.label {
		names = append(names, c.String())
	}
	s.LabelColumn = strings.Join(names, "+")
	if l.oneHot {
		s.LabelColumn = labelsInHeader
		s.Notes = append(s.Notes, "each of the columns "+listed(l.label)+" marks one intent")
	}
	if l.header == nil {
		s.Notes = append(s.Notes, "no header")
	}
	return s
}
