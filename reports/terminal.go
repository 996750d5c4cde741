package reports

import (
	"cmp"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/pkg/twwidth"
	"github.com/olekukonko/tablewriter/tw"
	"github.com/rivo/uniseg"

	"github.com/turnout-router/turnout/benchmark"
	"github.com/turnout-router/turnout/internal/display"
)

// Terminal writes the main tables and the verdict, within 100 columns.
func Terminal(w io.Writer, result *benchmark.Result) error {
	r := newReport(result, false)
	var out strings.Builder
	say := func(paragraphs ...string) {
		for _, paragraph := range paragraphs {
			out.WriteString(fold(paragraph, display.Columns) + "\n")
		}
	}
	show := func(sections []section) (err error) {
		for _, s := range sections {
			say("", s.Title)
			err = cmp.Or(err, s.Table.draw(&out))
			say(s.Notes...)
		}
		return err
	}
	say(r.subject())
	say(r.method()...)
	say(r.warnings()...)
	err := show(r.summary())
	say("", "Verdict", r.headline())
	say(r.verdict()...)
	if err = cmp.Or(err, show(r.gate(10))); err == nil {
		_, err = io.WriteString(w, trailingSpaces.ReplaceAllString(out.String(), "\n"))
	}
	return err
}

var trailingSpaces = regexp.MustCompile(" +\n")

// widthOf takes the wider of two measures, since tablewriter counts each part of a joined emoji.
func widthOf(text string) int { return max(uniseg.StringWidth(text), twwidth.Width(text)) }

// fold breaks text into lines of at most width columns, within a word if it must.
func fold(text string, width int) string {
	var lines []string
	for _, line := range display.Wrap(text, width) {
		start, used := 0, 0
		for letters := uniseg.NewGraphemes(line); letters.Next(); {
			size := widthOf(letters.Str())
			if at, _ := letters.Positions(); used+size > width && used > 0 {
				lines, start, used = append(lines, line[start:at]), at, 0
			}
			used += size
		}
		lines = append(lines, line[start:])
	}
	return strings.Join(lines, "\n")
}

func (t *table) draw(w io.Writer) error {
	lines := [][]string{slices.Clone(t.Columns)}
	for _, row := range t.Rows {
		line := make([]string, len(row.Cells))
		for i, c := range row.Cells {
			line[i] = strings.TrimSpace(display.Line(c.Text) + " " + c.Margin)
		}
		lines = append(lines, line)
	}
	widths, alignment := t.fit(lines), make(tw.Alignment, len(t.Columns))
	for i := range alignment {
		if alignment[i] = tw.AlignLeft; t.numeric(i) {
			alignment[i] = tw.AlignRight
		}
		for _, line := range lines {
			line[i] = fold(line[i], widths[i])
		}
	}
	drawn := tablewriter.NewTable(w,
		tablewriter.WithRendition(tw.Rendition{
			Borders: tw.BorderNone, Symbols: tw.NewSymbols(tw.StyleASCII), Settings: tw.Settings{Separators: tw.Separators{BetweenColumns: tw.Off}},
		}),
		tablewriter.WithHeaderAutoFormat(tw.Off), tablewriter.WithHeaderAutoWrap(tw.WrapNone), tablewriter.WithRowAutoWrap(tw.WrapNone),
		tablewriter.WithAlignment(alignment),
	)
	drawn.Header(lines[0])
	if err := drawn.Bulk(lines[1:]); err != nil {
		return err
	}
	return drawn.Render()
}

// fit returns the columns' widths, narrowing the widest until the table fits.
func (t *table) fit(lines [][]string) []int {
	const padding = 2
	widths, total := make([]int, len(t.Columns)), 1 // The rule under the header is one column wider.
	for i := range widths {
		for _, line := range lines {
			widths[i] = min(max(widths[i], widthOf(line[i])), display.Columns)
		}
		total += widths[i] + padding
	}
	for ; total > display.Columns; total-- {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
	return widths
}
