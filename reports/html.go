package reports

import (
	"crypto/sha256"
	_ "embed" // for the page's three files
	"encoding/base64"
	"html/template"
	"io"
	"slices"

	"github.com/turnout-router/turnout/benchmark"
	"github.com/turnout-router/turnout/internal/display"
)

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.css
	pageStyle string
	//go:embed page.js
	pageScript string
)

// A card is one of the figures at the top of the page.
type card struct{ Value, Label string }

// HTML writes the whole report as one page that needs no network.
func HTML(w io.Writer, result *benchmark.Result) error {
	const mostRows = 3000
	r := newReport(result, true)
	page, err := template.New("").Funcs(template.FuncMap{"line": display.Line}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	charts, err := r.charts()
	if err != nil {
		return err
	}
	routers := r.routers()
	analyses := slices.DeleteFunc(r.analyses(mostRows), func(s section) bool { return s.charted })
	hash := sha256.Sum256([]byte(pageScript))
	return page.Execute(w, map[string]any{
		"Title": title, "Subject": r.subject(), "Headline": r.headline(), "Cards": r.cards(),
		"Verdict": r.grounds(), "Warnings": r.warnings(), "Method": r.method(),
		"Top": slices.Concat(r.gate(mostRows), routers), "Charts": charts, "Rest": slices.Concat(r.summary()[len(routers):], analyses),
		"Style": template.CSS(pageStyle), "Script": template.JS(pageScript), "ScriptHash": base64.StdEncoding.EncodeToString(hash[:]),
	})
}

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
