package reports

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/turnout-router/turnout/benchmark"
	"github.com/turnout-router/turnout/internal/display"
)

// Markdown writes the whole report but for the charts, with long lists cut short.
func Markdown(w io.Writer, result *benchmark.Result) error {
	const mostRows = 30
	r := newReport(result, true)
	var out strings.Builder
	list := func(items []string) {
		for _, item := range items {
			fmt.Fprintf(&out, "- %s\n", escape(item))
		}
	}
	fmt.Fprintf(&out, "# %s\n\n%s\n\n## Verdict\n\n**%s**\n\n", title, escape(r.subject()), escape(r.headline()))
	list(slices.Concat(r.verdict(), r.warnings()))
	for _, s := range slices.Concat(r.gate(mostRows), r.summary(), r.analyses(mostRows)) {
		fmt.Fprintf(&out, "\n## %s\n\n", escape(s.Title))
		if s.Intro != "" {
			fmt.Fprintf(&out, "%s\n\n", escape(s.Intro))
		}
		s.Table.markdown(&out)
		for _, note := range s.Notes {
			fmt.Fprintf(&out, "\n%s\n", escape(note))
		}
	}
	out.WriteString("\n## Method\n\n")
	list(r.method())
	_, err := io.WriteString(w, out.String())
	return err
}

const title = "Rules, embeddings or an LLM?"

var (
	markup = regexp.MustCompile("[\\\\`*_\\[\\]<>|~&$!#]")
	// GitHub makes links of addresses, mentions and issue numbers even where they are escaped.
	linked = regexp.MustCompile(`(?i)://|@|\bwww\.|#\d`)
)

// escape keeps text from becoming markup, a link or a mention. A word joiner, which has no width, breaks the last two.
func escape(text string) string {
	text = linked.ReplaceAllStringFunc(display.Line(text), func(link string) string { return link[:1] + "\u2060" + link[1:] })
	return markup.ReplaceAllString(text, `\$0`)
}

func (t *table) markdown(out *strings.Builder) {
	line := func(cells []string) { fmt.Fprintf(out, "| %s |\n", strings.Join(cells, " | ")) }
	cells := make([]string, len(t.Columns))
	for i := range cells {
		cells[i] = either(t.numeric(i), "--:", "---")
	}
	line(t.Columns)
	line(cells)
	for _, row := range t.Rows {
		for i, c := range row.Cells {
			if cells[i] = escape(c.Text); c.Range != "" {
				cells[i] += " (" + escape(c.Range) + ")"
			}
		}
		if row.Marked {
			cells[0] = "**" + cells[0] + "**"
		}
		line(cells)
	}
}
