package benchmark

import (
	"errors"
	"math"
	"slices"

	"github.com/turnout-router/turnout/datasets"
)

const (
	// gateRisk is the one-sided level of each check, a quarter of 5% since a router has four.
	gateRisk = alpha / 4
	// costTolerance is the share by which the token bill may grow.
	costTolerance = 0.1
	// cpuTolerance is the share by which CPU time may grow with a new embedder.
	cpuTolerance = 0.5
)

// RetrainingNoise is the fall in a share that another seed can bring. The
// threshold is solved on held-out training rows, so it wanders by their sampling error.
func RetrainingNoise(trainRows int) float64 {
	return max(1.25/math.Sqrt(float64(max(trainRows, 1))), 0.01)
}

// A Gate compares a run with an earlier one.
type Gate struct {
	Passed bool `json:"passed"`
	// Tolerance is the fall in a share that retraining alone may bring.
	Tolerance float64 `json:"tolerance"`
	// SharedRows counts the test rows that both runs have.
	SharedRows int     `json:"shared_rows"`
	Checks     []Check `json:"checks"`
	Flips      []Flip  `json:"flips,omitempty"`
}

// A Check is one figure of one router in both runs.
type Check struct {
	Router string `json:"router"`
	// Metric is macro_f1, precision, coverage, token_cost (US dollars for 1,000 requests) or cpu_seconds.
	Metric string  `json:"metric"`
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	// P is the one-sided p-value of its having worsened by no more than is tolerated. CPU time has none.
	P      *float64 `json:"p"`
	Failed bool     `json:"failed"`
}

// A Flip is a row that went from right to wrong, or back.
type Flip struct {
	Router string  `json:"router"`
	Before Outcome `json:"before"`
	After  Outcome `json:"after"`
	Fixed  bool    `json:"fixed"`
}

// CheckAgainst sets r.Gate. It judges the models and the ladders, which are what gets deployed.
func (r *Result) CheckAgainst(old *Result, tolerance float64) error {
	g := &Gate{Tolerance: tolerance}
	places := matchRows(old.Rows, r.Rows)
	g.SharedRows = count(places, func(place int) bool { return place < len(r.Rows) })
	for _, m := range r.Routers {
		before := r.counterpart(m, old)
		if before == nil || m.Quality == nil {
			continue
		}
		was, now := trialsOf(old.Rows, before.Decisions), trialsOf(r.Rows, m.Decisions)
		for i := range was {
			was[i].Row = places[was[i].Row]
		}
		g.checkRouter(m.Name, was, now, r.Setup.Rates)
		// Timings differ between machines and with load, so they count only beside a change that can explain them.
		if m.Kind != Ladder && m.Embedder != before.Embedder && r.Setup.CPU == old.Setup.CPU && r.Setup.Threads == old.Setup.Threads {
			was, now := before.Cost.CPUSeconds, m.Cost.CPUSeconds
			g.Checks = append(g.Checks, Check{m.Name, "cpu_seconds", was, now, nil, now > was*(1+cpuTolerance)})
		}
	}
	if len(g.Checks) == 0 {
		return errors.New("the baseline holds no model to compare with")
	}
	g.Passed, r.Gate = !slices.ContainsFunc(g.Checks, func(c Check) bool { return c.Failed }), g
	return nil
}

// counterpart returns the router of the old run that m replaces, or nil.
func (r *Result) counterpart(m *Measurement, old *Result) *Measurement {
	same := old.find(func(o *Measurement) bool {
		return o.Kind == m.Kind && o.LLM == m.LLM && (o.Embedder == m.Embedder || m.Kind == Ladder) && o.Quality != nil
	})
	switch {
	case m.Name == r.Lead:
		return old.Router(old.Lead)
	case m.Kind == Ladder && same == nil && m.Name == r.Verdict.Ladder:
		return old.find(func(o *Measurement) bool { return o.Name == old.Verdict.Ladder && o.Quality != nil })
	case m.Kind == Ladder || m.Kind == Model || m.Kind == Tuned:
		return same
	}
	return nil
}

// matchRows gives each old row the position of an equal new one, or else one past them all.
func matchRows(old, rows []Row) []int {
	key := func(row Row) [2]string { return [2]string{row.Text, datasets.Label(row.Intents)} }
	free := map[[2]string][]int{}
	for i, row := range rows {
		free[key(row)] = append(free[key(row)], i)
	}
	places := make([]int, len(old))
	for i, row := range old {
		if places[i] = len(rows) + i; len(free[key(row)]) > 0 {
			places[i], free[key(row)] = free[key(row)][0], free[key(row)][1:]
		}
	}
	return places
}

func (g *Gate) checkRouter(name string, was, now []trial, rates Rates) {
	var rows []int
	for _, t := range slices.Concat(was, now) {
		rows = append(rows, t.Row)
	}
	rows = slices.Compact(slices.Sorted(slices.Values(rows)))
	// Leaving out each row of either run pairs the shared rows and treats the others as independent.
	over := func(trials []trial, measure func([]trial) *statistic) *statistic {
		s := measure(trials)
		if s == nil {
			return nil
		}
		wide := &statistic{s.value, slices.Repeat([]float64{s.value}, len(rows))}
		for i, t := range trials {
			at, _ := slices.BinarySearch(rows, t.Row)
			wide.without[at] = s.without[i]
		}
		return wide
	}
	for _, metric := range []struct {
		name    string
		measure func([]trial) *statistic
	}{{"macro_f1", macroF1}, {"precision", precision}, {"coverage", coverage}} {
		if before, after := over(was, metric.measure), over(now, metric.measure); before != nil && after != nil {
			p := before.minus(after).exceeds(g.Tolerance)
			g.Checks = append(g.Checks, Check{name, metric.name, before.value, after.value, &p, p < gateRisk})
		}
	}
	// Both runs are priced at today's rates, so that only the tokens count.
	bill := func(trials []trial) *statistic {
		return mean(each(trials, func(t trial) float64 { return 1000 * rates.Price.Cost(t.Usage) }))
	}
	if asked := bill(filter(slices.Concat(was, now), func(t trial) bool { return t.Usage.Calls > 0 })); asked != nil {
		before, after := over(was, bill), over(now, bill)
		p := after.minus(before).exceeds(max(costTolerance*before.value, g.Tolerance*asked.value))
		g.Checks = append(g.Checks, Check{name, "token_cost", before.value, after.value, &p, p < gateRisk})
	}
	g.listFlips(name, was, now)
}

func (g *Gate) listFlips(name string, was, now []trial) {
	earlier := make(map[int]trial, len(was))
	for _, t := range was {
		earlier[t.Row] = t
	}
	for _, t := range now {
		if before, shared := earlier[t.Row]; shared && before.right() != t.right() {
			g.Flips = append(g.Flips, Flip{name, before.Outcome, t.Outcome, t.right()})
		}
	}
}
