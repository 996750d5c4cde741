package reports

import (
	"cmp"
	"fmt"
	"image/color"
	"math"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/turnout-router/turnout/internal/display"
)

// A chart is drawn at a phone's width, and its legend is HTML, so that long names wrap.
type chart struct {
	Title, Caption string
	SVG            string
	Legend         []legendItem

	plot *plot.Plot
	err  error
}

type legendItem struct{ Color, Mark, Name string }

const chartWidth, chartHeight, fontSize = 380, 250, 11

var (
	blue  = color.RGBA{0x0b, 0x63, 0xce, 0xff}
	grey  = color.RGBA{0x9a, 0xa5, 0xb1, 0xff}
	faint = color.RGBA{0xe8, 0xec, 0xf0, 0xff}
	ink   = color.RGBA{0x3c, 0x47, 0x55, 0xff}
	// palette is Okabe and Ito's, which colour-blind readers can tell apart.
	palette = []color.RGBA{{0xe6, 0x9f, 0, 0xff}, {0, 0x9e, 0x73, 0xff}, {0xcc, 0x79, 0xa7, 0xff}, {0xd5, 0x5e, 0, 0xff}, {0x56, 0xb4, 0xe9, 0xff}, {0x22, 0x22, 0x22, 0xff}, {0x88, 0x66, 0x33, 0xff}}
)

// A pen is how one router looks on every chart.
type pen struct {
	color color.RGBA
	shape draw.GlyphDrawer
	mark  string
}

func newChart(title, caption, x, y string) *chart {
	p := plot.New()
	p.X.Label.Text, p.Y.Label.Text = x, y
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		restyle(&axis.Label.TextStyle)
		restyle(&axis.Tick.Label)
		axis.Color, axis.Tick.Color, axis.Tick.Length, axis.Label.Padding = grey, grey, 3, 4
		axis.Tick.Marker = roundTicks{}
	}
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = faint, faint
	p.Add(grid)
	return &chart{Title: title, Caption: caption, plot: p}
}

func restyle(style *draw.TextStyle) {
	style.Font.Variant, style.Font.Size, style.Color = "Sans", fontSize, ink
}

func (c *chart) legend(shade color.RGBA, mark, name string) {
	if name != "" {
		c.Legend = append(c.Legend, legendItem{fmt.Sprintf("#%02x%02x%02x", shade.R, shade.G, shade.B), mark, name})
	}
}

func (c *chart) line(name string, shade color.RGBA, width vg.Length, xys ...plotter.XY) {
	line, err := plotter.NewLine(plotter.XYs(xys))
	if c.err = cmp.Or(c.err, err); err == nil && len(xys) > 0 {
		line.Color, line.Width = shade, width
		c.plot.Add(line)
		c.legend(shade, "━", name)
	}
}

func (c *chart) dots(name string, p pen, xys ...plotter.XY) {
	dots, err := plotter.NewScatter(plotter.XYs(xys))
	if c.err = cmp.Or(c.err, err); err == nil && len(xys) > 0 {
		dots.GlyphStyle = draw.GlyphStyle{Color: p.color, Radius: 4, Shape: p.shape}
		c.plot.Add(dots)
		c.legend(p.color, p.mark, name)
	}
}

// label writes users' text above a point.
func (c *chart) label(at plotter.XY, words string) {
	labels, err := plotter.NewLabels(plotter.XYLabels{XYs: plotter.XYs{at}, Labels: []string{display.Line(words)}})
	if c.err = cmp.Or(c.err, err); err == nil {
		restyle(&labels.TextStyle[0])
		labels.Offset.Y = 7
		c.plot.Add(labels)
	}
}

// logX gives the x axis a scale of whole powers of ten around the data.
func (c *chart) logX(format func(float64) string) {
	x := &c.plot.X
	low, high := math.Floor(math.Log10(x.Min)-0.1), math.Ceil(math.Log10(x.Max)+0.1)
	x.Min, x.Max, x.Scale = math.Pow(10, low), math.Pow(10, high), plot.LogScale{}
	var ticks plot.ConstantTicks
	for power := high; power >= low; power -= math.Ceil((high - low) / 4) {
		ticks = append(ticks, plot.Tick{Value: math.Pow(10, power), Label: format(math.Pow(10, power))})
	}
	x.Tick.Marker = ticks
}

// roundTicks puts about five ticks at whole, round numbers.
type roundTicks struct{}

func (roundTicks) Ticks(low, high float64) (ticks []plot.Tick) {
	step := 1
	for i := 0; (high-low)/float64(step) > 6; i++ {
		step = step * [...]int{4, 5, 4}[i%3] / 2
	}
	for value := int(math.Ceil(low/float64(step))) * step; float64(value) <= high; value += step {
		ticks = append(ticks, plot.Tick{Value: float64(value), Label: display.Number(value)})
	}
	return ticks
}

// percentAxis widens an axis of percentages to multiples of five.
func percentAxis(axis *plot.Axis) {
	axis.Min, axis.Max = max(5*math.Floor((axis.Min-1)/5), 0), min(5*math.Ceil((axis.Max+1)/5), 100)
}

func (c *chart) empty() bool { return c.plot.X.Min > c.plot.X.Max }

func (c *chart) render() error {
	canvas := vgsvg.New(chartWidth, chartHeight)
	c.plot.Draw(draw.Crop(draw.New(canvas), 0, -6, 0, -4))
	var out strings.Builder
	_, err := canvas.WriteTo(&out)
	// vgsvg escapes text. The page needs no XML prologue.
	_, svg, _ := strings.Cut(out.String(), "<svg")
	c.SVG = "<svg" + svg
	return cmp.Or(c.err, err)
}
