package reports

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/turnout-router/turnout/benchmark"
	"github.com/turnout-router/turnout/internal/display"
)

func points(share float64) string { return fmt.Sprintf("%.1f", 100*share) }

func signedPoints(share float64) string {
	return strings.Replace(fmt.Sprintf("%+.1f", 100*share), "-0.0", "+0.0", 1)
}

func pValue(p float64) string {
	if p < 0.001 {
		return "p<0.001"
	}
	return "p=" + digits(p)
}

// rough rounds to two significant digits.
func rough(value float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 2, 64), 64)
	return rounded
}

func digits(value float64) string { return decimal(rough(value)) }

func decimal(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }

// padded shows a setting exactly, with at least two decimals.
func padded(value float64) string {
	if _, decimals, _ := strings.Cut(decimal(value), "."); len(decimals) > 2 {
		return decimal(value)
	}
	return fmt.Sprintf("%.2f", value)
}

// Dollars formats an amount of US dollars, however small.
func Dollars(amount float64) string {
	switch {
	case amount >= 100:
		return "$" + display.Number(int(math.Round(amount)))
	case amount >= 0.095:
		return fmt.Sprintf("$%.2f", amount)
	case amount > 0 && amount < 1e-6:
		return "<$0.000001"
	}
	return "$" + digits(amount)
}

func duration(seconds float64) string {
	switch {
	case seconds >= 0.995:
		return digits(seconds) + " s"
	case seconds >= 0.000995:
		return digits(seconds*1e3) + " ms"
	}
	return digits(seconds*1e6) + " µs"
}

func share(f *benchmark.Figure) string {
	if f == nil {
		return "none"
	}
	return display.Percent(f.Value)
}

func gain(d *benchmark.Difference, metric string) string {
	if d == nil {
		return "no measurable " + metric
	}
	doubt := either(d.Sign() == 0, ", so it may be chance", "")
	return fmt.Sprintf("%s points of %s (%s to %s%s)", signedPoints(d.Value), metric, signedPoints(d.Low), signedPoints(d.High), doubt)
}

// A comparison holds the words for a ratio above, near and below 1.
type comparison struct{ more, same, less string }

var (
	byCost  = comparison{"cheaper", "about as dear", "dearer"}
	bySpeed = comparison{"faster", "about as fast", "slower"}
)

func (c comparison) of(times float64) string {
	more := c.more
	if times < 1 {
		times, more = 1/times, c.less
	}
	switch {
	case rough(times) == 1:
		return c.same
	case times < 10:
		return digits(times) + " times " + more
	}
	return display.Number(int(rough(times))) + " times " + more
}
