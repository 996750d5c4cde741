package benchmark

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// alpha is the level of every interval and two-sided test.
const alpha = 0.05

// A Figure is a value with its 95% interval. A nil Figure could not be measured.
type Figure struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// A Difference is one value less another, with the two-sided p-value of their being equal.
type Difference struct {
	Figure
	P float64 `json:"p"`
}

// Sign is 1 for a significant rise, -1 for a significant fall, and otherwise 0.
func (d *Difference) Sign() int {
	if d == nil || d.P >= alpha {
		return 0
	}
	return int(math.Copysign(1, d.Value))
}

// proportion returns a share with Wilson's interval.
func proportion(hits, total int) *Figure {
	if total == 0 {
		return nil
	}
	z, n := distuv.UnitNormal.Quantile(1-alpha/2), float64(total)
	p := float64(hits) / n
	center, half := p+z*z/(2*n), z*math.Sqrt(p*(1-p)/n+z*z/(4*n*n))
	return &Figure{p, min(max((center-half)/(1+z*z/n), 0), p), max(min((center+half)/(1+z*z/n), 1), p)}
}

// A statistic is a value with what it becomes when each row in turn is left
// out. That gives the jackknife's intervals and tests, with no random draws.
type statistic struct {
	value   float64
	without []float64
}

// ratio returns the statistic Σ numerator / Σ denominator, or nil if the latter is 0.
func ratio[T any](rows []T, part func(T) (numerator, denominator float64)) *statistic {
	var above, below float64
	for _, row := range rows {
		a, b := part(row)
		above, below = above+a, below+b
	}
	if below == 0 {
		return nil
	}
	return &statistic{above / below, each(rows, func(row T) float64 {
		a, b := part(row)
		return quotient(above-a, below-b)
	})}
}

func mean(values []float64) *statistic {
	return ratio(values, func(v float64) (float64, float64) { return v, 1 })
}

func quotient(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}

func indicator(ok bool) float64 {
	if ok {
		return 1
	}
	return 0
}

// spread returns the jackknife's standard error and the distribution that goes with it.
func (s *statistic) spread() (float64, distuv.StudentsT) {
	n := float64(len(s.without))
	t := distuv.StudentsT{Sigma: 1, Nu: max(n-1, 1)}
	if n < 2 {
		return math.Abs(s.value), t // One row says nothing of the spread.
	}
	return math.Sqrt((n - 1) * max(stat.PopVariance(s.without, nil), 0)), t
}

// figure returns the value with an interval that stays within its possible range.
func (s *statistic) figure(least, most float64) *Figure {
	if s == nil {
		return nil
	}
	se, t := s.spread()
	half := se * t.Quantile(1-alpha/2)
	return &Figure{s.value, max(s.value-half, least), min(s.value+half, most)}
}

// noSpread is a standard error that only rounding keeps from 0.
const noSpread = 1e-15

// within is figure for a share, or a difference of shares. Rows that all agree show no spread,
// yet prove no certainty: the margin is then the share that so many rows could have missed.
func (s *statistic) within(least, most float64) *Figure {
	if s == nil {
		return nil
	}
	if se, _ := s.spread(); se >= noSpread {
		return s.figure(least, most)
	}
	unseen := proportion(0, len(s.without)).High
	return &Figure{s.value, max(s.value-unseen, least), min(s.value+unseen, most)}
}

func (s *statistic) share() *Figure { return s.within(0, 1) }

// exceeds returns the one-sided p-value of the statistic being no more than the bound.
func (s *statistic) exceeds(bound float64) float64 {
	se, t := s.spread()
	if se < noSpread {
		// All rows agree, which a few can do by chance: the sign test says how often.
		return max(indicator(s.value <= bound+noSpread), math.Pow(0.5, float64(len(s.without))))
	}
	return t.Survival((s.value - bound) / se)
}

// minus subtracts a statistic of the same rows.
func (s *statistic) minus(other *statistic) *statistic {
	if s == nil || other == nil {
		return nil
	}
	return &statistic{s.value - other.value, floats.SubTo(make([]float64, len(s.without)), s.without, other.without)}
}

// difference tests a difference of shares against zero.
func (s *statistic) difference() *Difference {
	if s == nil {
		return nil
	}
	size := statistic{math.Abs(s.value), s.without}
	return s.tested(2 * size.exceeds(0))
}

// tested gives a difference its p-value. Where few rows differ the jackknife is
// bolder than an exact test, so the interval takes in 0 unless the test rules it out.
func (s *statistic) tested(p float64) *Difference {
	d := &Difference{*s.within(-1, 1), min(p, 1)}
	if d.Sign() == 0 {
		d.Low, d.High = min(d.Low, 0), max(d.High, 0)
	}
	return d
}

// mcnemar compares two ways of being right on the same rows, by the exact test.
func mcnemar(a, b []bool) *Difference {
	changes := make([]float64, len(a))
	for i := range a {
		changes[i] = indicator(a[i]) - indicator(b[i])
	}
	gains, losses := count(changes, func(c float64) bool { return c > 0 }), count(changes, func(c float64) bool { return c < 0 })
	if gains+losses == 0 {
		return mean(changes).difference()
	}
	return mean(changes).tested(2 * distuv.Binomial{N: float64(gains + losses), P: 0.5}.CDF(float64(min(gains, losses))))
}

// quantile returns the nearest-rank quantile, between the order statistics that
// bound it. Where the sample is too small for a bound, its extreme stands in.
func quantile(values []float64, q float64) Figure {
	sorted := slices.Sorted(slices.Values(values))
	below := distuv.Binomial{N: float64(len(sorted)), P: q}
	rank := func(p float64) (k int) {
		for k < len(sorted) && below.CDF(float64(k)) < p {
			k++
		}
		return k
	}
	return Figure{stat.Quantile(q, stat.Empirical, sorted, nil), sorted[max(rank(alpha/2)-1, 0)], sorted[min(rank(1-alpha/2), len(sorted)-1)]}
}
