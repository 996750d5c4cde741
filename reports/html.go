package reports

import (
	"crypto/sha256"
	_ "embed" // for the page's style and script
	"encoding/base64"
	"io"
	"slices"
	"strconv"

	// Unlike html/template, this lets the linker drop unused methods: a fifth of the binary.
	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/turnout-router/turnout/benchmark"
	"github.com/turnout-router/turnout/internal/display"
)

var (
	//go:embed page.css
	pageStyle string
	//go:embed page.js
	pageScript string
)

// HTML writes the whole report as one page that needs no network.
func HTML(w io.Writer, result *benchmark.Result) error {
	const mostRows = 3000
	r := newReport(result, true)
	charts, err := r.charts()
	if err != nil {
		return err
	}
	routers := r.routers()
	analyses := slices.DeleteFunc(r.analyses(mostRows), func(s section) bool { return s.charted })
	page := h.Doctype(h.HTML(h.Lang("en"), htmlHead(), h.Body(
		h.Header(paragraph("brand", "turnout benchmark"), h.H1(plain(title)), paragraph("intro", r.subject())),
		h.Section(h.ID("verdict"),
			h.H2(plain(r.headline())),
			h.Div(h.Class("cards"), g.Map(r.cards(), card.html)),
			h.Ul(listItems(r.grounds())),
			paragraphs("warning", r.warnings())),
		g.Map(slices.Concat(r.gate(mostRows), routers), section.html),
		h.Div(h.Class("charts"), g.Map(charts, (*chart).html)),
		g.Map(slices.Concat(r.summary()[len(routers):], analyses), section.html),
		h.Section(h.H2(plain("Method")), h.Ul(h.Class("intro"), listItems(r.method()))),
		h.Script(g.Raw(pageScript)),
	)))
	return g.Group{page, newline}.Render(w)
}

// newline keeps the page's lines short enough for diff and grep.
var newline = g.Raw("\n")

func htmlHead() g.Node {
	hash := sha256.Sum256([]byte(pageScript))
	policy := "default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "'"
	return h.Head(
		h.Meta(h.Charset("utf-8")),
		h.Meta(h.Name("viewport"), h.Content("width=device-width, initial-scale=1")),
		h.Meta(g.Attr("http-equiv", "Content-Security-Policy"), h.Content(policy)),
		h.TitleEl(plain(title+" A turnout report")),
		h.StyleEl(g.Raw(pageStyle)),
	)
}

// plain escapes a text, and blanks its control characters.
func plain(text string) g.Node { return g.Text(display.Line(text)) }

func paragraph(class, text string) g.Node { return h.P(h.Class(class), plain(text)) }

func paragraphs(class string, texts []string) g.Node {
	return g.Map(texts, func(text string) g.Node { return paragraph(class, text) })
}

func listItems(texts []string) g.Node {
	return g.Map(texts, func(text string) g.Node { return h.Li(plain(text)) })
}

func (s section) html() g.Node {
	searchable := s.Table.ID != ""
	return h.Section(g.If(searchable, g.Group{h.ID(s.Table.ID), h.Class("list")}), newline,
		h.H2(plain(s.Title)),
		g.If(s.Intro != "", paragraph("intro", s.Intro)),
		g.If(searchable, h.P(h.Class("search"), g.Attr("hidden"),
			h.Input(h.Type("search"), h.Placeholder("Search"), h.Aria("label", "Search: "+s.Title)), plain(" "), g.El("output"))),
		h.Div(h.Class("scroll"), h.TabIndex("0"), s.Table.html()),
		paragraphs("note", s.Notes),
	)
}

func (t *table) html() g.Node {
	var names, alignments g.Group
	for column, name := range t.Columns {
		alignments = append(alignments, g.If(t.numeric(column), h.Class("n")))
		names = append(names, h.Th(g.Attr("scope", "col"), alignments[column], plain(name)))
	}
	return h.Table(h.THead(h.Tr(names)), h.TBody(g.Map(t.Rows, func(row tableRow) g.Node {
		cells := make(g.Group, len(row.Cells))
		for column, c := range row.Cells {
			cells[column] = h.Td(alignments[column], c.html())
		}
		return g.Group{newline, h.Tr(g.If(row.Marked, h.Class("marked")), cells)}
	})))
}

func (c cell) html() g.Node {
	return g.Group{
		g.Iff(c.Order != nil, func() g.Node { return h.Data("order", strconv.FormatFloat(*c.Order, 'g', -1, 64)) }),
		g.El("bdi", plain(c.Text)),
		g.If(c.Range != "", h.Small(plain(c.Range))),
	}
}

func (c *chart) html() g.Node {
	legend := g.Map(c.Legend, func(item legendItem) g.Node {
		return h.Li(h.B(h.Style("color: "+item.Color), plain(item.Mark)), plain(" "+item.Name))
	})
	return h.Figure(
		h.FigCaption(h.H3(plain(c.Title)), plain(c.Caption)),
		h.Div(h.Role("img"), h.Aria("label", c.Title), g.Raw(c.SVG)),
		g.If(len(legend) > 0, h.Ul(h.Class("legend"), legend)),
	)
}

// A card is one of the figures at the top of the page.
type card struct{ value, label string }

func (c card) html() g.Node { return h.Div(h.Strong(plain(c.value)), plain(c.label)) }

func (r report) cards() []card {
	m := r.Router(r.Verdict.Deploy)
	cards := []card{{share(m.Quality.Coverage), "of requests answered"}}
	if m.Quality.Answered > 0 {
		cards = append(cards, card{share(m.Quality.Precision), "of answers right"})
	}
	return append(cards,
		card{duration(m.Latency.P50.Value), "for the median request"},
		card{monthly(m.Cost).Text, "for " + display.Count(r.Setup.Volume, "request") + " a month" + either(m.Remote, unpriced, "")})
}
