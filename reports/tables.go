package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/turnout-router/turnout/benchmark"
	"github.com/turnout-router/turnout/internal/display"
)

// A report builds the sections that all formats share.
type report struct {
	*benchmark.Result
	lead *benchmark.Measurement
	// full adds the columns that a terminal has no room for.
	full bool
}

func newReport(r *benchmark.Result, full bool) report { return report{r, r.Router(r.Lead), full} }

// summary is what a terminal shows, and what the files start with.
func (r report) summary() []section {
	return slices.Concat(r.routers(), []section{r.sweep(r.Sweep), r.rungs()})
}

// leadName names the lead within a sentence.
func (r report) leadName() string {
	if r.Lead == string(benchmark.Model) {
		return "the model"
	}
	return "“" + r.Lead + "”"
}

func (r report) sampled() bool { return r.lead.Sampled != nil }

// shared returns a router's quality on the rows that all routers have.
func shared(m *benchmark.Measurement) *benchmark.Quality { return cmp.Or(m.Sampled, m.Quality) }

// routers never puts figures of different rows in one table, unless a row says so.
func (r report) routers() []section {
	all := section{Title: "Routers on " + display.Count(len(r.Rows), "test row"), Table: r.routerTable()}
	sample := section{Title: "Routers on the random " + display.Count(r.Data.SampleRows, "row") + " that the LLM was asked about", Table: r.routerTable()}
	for _, m := range r.Routers {
		if !r.sampled() || m.Kind.Local() {
			r.addRouter(all.Table, m, m.Quality)
		}
		if r.sampled() {
			r.addRouter(sample.Table, m, shared(m))
		}
	}
	if r.full {
		all.Intro = "Accuracy is how often the best guess is right. Precision is the share of answers that are right, and coverage the share of requests answered. " +
			"Macro-F1 weighs both, and every intent alike. Each is in percent, with its 95% interval."
	}
	if !r.sampled() {
		all.Notes = r.llmNotes()
		return []section{all}
	}
	sample.Notes = r.llmNotes()
	return []section{all, sample}
}

func (r report) routerTable() *table {
	t := newTable("Router", "Accuracy", "Macro-F1", "Precision", "Coverage", "p50", "p95", "Per 1,000")
	if r.full {
		t.Columns = append(t.Columns[:5], "Latency p50", "Latency p95", "Cost per 1,000", "Per month")
	}
	return t
}

func (r report) addRouter(t *table, m *benchmark.Measurement, q *benchmark.Quality) {
	cells := []cell{text(m.Name), text("not measured"), blank, blank, blank, blank, blank, price(m.Cost), monthly(m.Cost)}
	if m.Stop == benchmark.NoTools {
		cells[1].Text = "not supported"
	}
	if q != nil {
		copy(cells[1:], []cell{percent(q.Accuracy), percent(q.MacroF1), percent(q.Precision), percent(q.Coverage)})
		if m.Unmeasured > 0 {
			cells[0].Text += " (only " + display.Count(q.Rows, "row") + ")"
		}
	}
	if m.Latency != nil {
		cells[5], cells[6] = ranged(&m.Latency.P50, duration), ranged(&m.Latency.P95, duration)
	}
	t.add(m.Name == r.Verdict.Deploy, cells[:len(t.Columns)]...)
}

func (r report) sweep(f benchmark.Frontier) section {
	s := section{Title: "Threshold sweep of " + r.leadName(), Table: newTable("Threshold", "Precision", "Coverage", "Macro-F1")}
	if f.LLM != "" {
		s.Title = "Threshold sweep of the ladder with " + f.LLM
	}
	if r.Data.MultiLabel {
		s.Table.Columns = append(s.Table.Columns, "Micro-F1")
	}
	s.Table.Columns = append(s.Table.Columns, "To an LLM", "Per 1,000", "Per month")
	shown := []float64{0, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, r.lead.Threshold}
	if r.full {
		shown = append(shown, 0.6, 0.99)
	}
	if f.Cheapest != nil {
		shown = append(shown, f.Cheapest.Threshold)
	}
	for _, p := range f.Points {
		if !slices.Contains(shown, p.Threshold) {
			continue
		}
		trained := p.Threshold == r.lead.Threshold
		cells := []cell{text(padded(p.Threshold) + either(trained, " trained", "")), percent(p.Precision), percent(p.Coverage), percent(p.MacroF1)}
		if r.Data.MultiLabel {
			cells = append(cells, percent(p.MicroF1))
		}
		s.Table.add(trained, append(cells, percent(p.LLMShare), price(&p.Cost), monthly(&p.Cost))...)
	}
	if f.LLM == "" {
		s.Notes = []string{"Quality is the model's alone. Cost is an estimate, with an LLM asked about the rest."}
	}
	if r.full {
		s.Notes = append(s.Notes, r.cheapest(f))
	}
	return s
}

func (r report) cheapest(f benchmark.Frontier) string {
	goal, p := display.Percent(r.Setup.Goal), f.Cheapest
	if p == nil {
		return "No threshold reaches the goal of " + goal + " precision on these rows."
	}
	return fmt.Sprintf("The cheapest setting for the goal of %s precision is a threshold of %s: %s of requests go to the LLM, for %s a month. It was picked on these rows, so it flatters a little.",
		goal, padded(p.Threshold), display.Percent(p.LLMShare.Value), monthly(&p.Cost).Text)
}

func (r report) rungs() section {
	s := section{Title: "Rungs", Table: newTable("Rung", "Rows", "Share", "Precision", "Against classifier", "Earns its place")}
	for _, rung := range r.Rungs {
		earns := map[string]string{benchmark.LeftOut: "left out", benchmark.Idle: "took no row"}[rung.Earns]
		s.Table.add(false, text(strings.TrimSpace(rung.Rung+" "+rung.LLM)), whole(rung.Rows), percent(rung.Share), percent(rung.Precision), change(rung.Gain), text(cmp.Or(earns, rung.Earns)))
	}
	if r.full {
		s.Intro = "A request stops at the first rung that is sure enough. Each rung is set against the highest local classifier, on the rows that the rung took. " +
			"A cheap rung earns its place by doing no significant harm, and an LLM by a significant gain."
	} else {
		s.Notes = []string{"Against classifier: points gained on the rung's own rows; * is significant."}
	}
	return s
}
