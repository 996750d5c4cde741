package reports

import (
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"

	"github.com/turnout-router/turnout/benchmark"
	"github.com/turnout-router/turnout/internal/display"
)

var leadPen = pen{blue, draw.CircleGlyph{}, "●"}

func (r report) pen(m *benchmark.Measurement) pen {
	if m == r.lead {
		return leadPen
	}
	at := slices.Index(r.Routers, m)
	if at > slices.Index(r.Routers, r.lead) {
		at-- // The lead takes no colour of the palette.
	}
	shade := palette[at%len(palette)]
	if m.Kind.Local() {
		return pen{shade, draw.BoxGlyph{}, "■"}
	}
	return pen{shade, draw.PyramidGlyph{}, "▲"}
}

// charts draws those that have something to show.
func (r report) charts() ([]*chart, error) {
	charts := []*chart{r.precisionChart(), r.costChart(), r.latencyChart(), r.reliabilityChart(), r.confusionChart()}
	if c := r.Curves; c != nil {
		charts = append(charts,
			curveChart("Learning curve", "A line that still rises at its end means that more labels would help.", "Training rows", c.Learning,
				func(p benchmark.CurvePoint) int { return p.TrainRows }),
			curveChart("Accuracy as intents are added", "More intents are harder to tell apart.", "Intents", c.Intents,
				func(p benchmark.CurvePoint) int { return p.Intents }))
	}
	charts = slices.DeleteFunc(charts, (*chart).empty)
	for _, c := range charts {
		if err := c.render(); err != nil {
			return nil, err
		}
	}
	return charts, nil
}

func (r report) precisionChart() *chart {
	c := newChart("Precision against coverage", "A stricter threshold answers less and errs less. Up and right is better.", "Requests answered, %", "Answers right, %")
	place := func(q *benchmark.Quality) []plotter.XY {
		if q == nil || q.Precision == nil {
			return nil
		}
		return []plotter.XY{{X: 100 * q.Coverage.Value, Y: 100 * q.Precision.Value}}
	}
	var curve []plotter.XY
	for _, p := range r.Sweep.Points {
		curve = append(curve, place(&p.Quality)...)
	}
	c.line("goal", grey, 1, plotter.XY{Y: 100 * r.Setup.Goal}, plotter.XY{X: 100, Y: 100 * r.Setup.Goal})
	c.line(r.Lead+" at each threshold", blue, 1.5, curve...)
	for _, m := range r.Routers {
		c.dots(m.Name, r.pen(m), place(m.Quality)...)
	}
	percentAxis(&c.plot.Y)
	return c
}

func (r report) costChart() *chart {
	caption := "Up and left is better."
	if r.sampled() {
		caption += " All are on the rows that the LLM was asked about."
	} else if len(r.Calls) == 0 {
		caption += " A grey line is an LLM's estimated cost; its quality was not measured."
	}
	c := newChart("Cost against F1", caption, "Cost of "+display.Count(r.Setup.Volume, "request")+" a month", "Macro-F1, %")
	place := func(q *benchmark.Quality, cost *benchmark.Cost) []plotter.XY {
		if q == nil || q.MacroF1 == nil || cost.Monthly <= 0 {
			return nil
		}
		return []plotter.XY{{X: cost.Monthly, Y: 100 * q.MacroF1.Value}}
	}
	for _, f := range r.Frontiers {
		ladder := slices.IndexFunc(r.Routers, func(m *benchmark.Measurement) bool { return m.Kind == benchmark.Ladder && m.LLM == f.LLM })
		var curve []plotter.XY
		for _, p := range f.Points {
			curve = append(curve, place(&p.Quality, &p.Cost)...)
		}
		c.line("ladder with "+f.LLM+" at each threshold", r.pen(r.Routers[ladder]).color, 1.5, curve...)
	}
	for _, m := range r.Routers {
		c.dots(m.Name, r.pen(m), place(shared(m), m.Cost)...)
	}
	if c.empty() {
		return c
	}
	percentAxis(&c.plot.Y)
	if s := r.Verdict.Savings; len(s) > 0 && len(r.Calls) == 0 && s[0].TimesCheaper != nil {
		x := r.Router(s[0].Against).Cost.Monthly
		c.line(s[0].Against, grey, 1.5, plotter.XY{X: x, Y: c.plot.Y.Min}, plotter.XY{X: x, Y: c.plot.Y.Max})
	}
	c.logX(func(amount float64) string { return strings.TrimSuffix(Dollars(amount), ".00") })
	return c
}

func (r report) latencyChart() *chart {
	c := newChart("Latency", "Each mark is a median, and its line ends at the 95th percentile.", "Time for one request", "")
	timed := slices.DeleteFunc(slices.Clone(r.Routers), func(m *benchmark.Measurement) bool { return m.Latency == nil || m.Latency.P50.Value <= 0 })
	var names plot.ConstantTicks
	for i, m := range timed {
		median := plotter.XY{X: m.Latency.P50.Value, Y: float64(-i)}
		c.line("", r.pen(m).color, 2, median, plotter.XY{X: m.Latency.P95.Value, Y: median.Y})
		c.dots("", r.pen(m), median)
		names = append(names, plot.Tick{Value: median.Y, Label: clipMiddle(m.Name, 26)})
	}
	if !c.empty() {
		c.plot.Y.Tick.Marker, c.plot.Y.Min, c.plot.Y.Max = names, 0.5-float64(len(timed)), 0.5
		c.logX(duration)
	}
	return c
}

// clipMiddle keeps both ends, where names differ.
func clipMiddle(s string, most int) string {
	if runes := []rune(s); len(runes) > most {
		return string(runes[:most/2]) + "…" + string(runes[len(runes)-(most-1)/2:])
	}
	return s
}

// whisker draws a share with its interval.
func (c *chart) whisker(x float64, f *benchmark.Figure) plotter.XY {
	c.line("", grey, 1, plotter.XY{X: x, Y: 100 * f.Low}, plotter.XY{X: x, Y: 100 * f.High})
	return plotter.XY{X: x, Y: 100 * f.Value}
}

func (r report) reliabilityChart() *chart {
	c := newChart("Reliability", "On the diagonal, the model's confidence means what it says. Below it, the model is too sure.", "Confidence, %", "Right, %")
	var marks []plotter.XY
	for _, bin := range r.Reliability {
		marks = append(marks, c.whisker(100*bin.Confidence, bin.Right))
	}
	if marks != nil {
		c.line("", grey, 1, plotter.XY{}, plotter.XY{X: 100, Y: 100})
		c.dots("", leadPen, marks...)
	}
	return c
}

func (r report) confusionChart() *chart {
	const most = 8
	c := newChart(confusionsTitle, "The label, and what the model took it for.", "Rows", "")
	for i, pair := range r.Confusions[:min(len(r.Confusions), most)] {
		start := plotter.XY{Y: float64(-i)}
		c.line("", blue, 7, start, plotter.XY{X: float64(pair.Rows), Y: start.Y})
		c.label(start, fmt.Sprintf("%s → %s", clipMiddle(pair.Label, 25), clipMiddle(pair.Guess, 25)))
	}
	c.plot.HideY()
	c.plot.Y.Min, c.plot.Y.Max = 0.7-most, 0.2
	return c
}

func curveChart(title, caption, axis string, curve []benchmark.CurvePoint, x func(benchmark.CurvePoint) int) *chart {
	c := newChart(title, caption, axis, "Accuracy, %")
	if len(curve) < 2 {
		return c
	}
	var marks []plotter.XY
	for _, p := range curve {
		marks = append(marks, c.whisker(float64(x(p)), p.Accuracy))
	}
	c.line("", blue, 1.5, marks...)
	c.dots("", leadPen, marks...)
	c.plot.X.Min = 0
	percentAxis(&c.plot.Y)
	return c
}
