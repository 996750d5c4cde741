package benchmark

import (
	"math"
	"slices"
)

// A Verdict names the router to deploy: the lead model, unless a ladder, and
// after that an LLM alone, is proven better and keeps the precision goal.
type Verdict struct {
	Deploy string `json:"deploy"`
	// Ladder names the ladder with the best gain on the lead, measured or not.
	Ladder string `json:"ladder"`
	// Savings sets that ladder, then the lead, against an LLM alone.
	Savings []Saving `json:"savings,omitempty"`
}

// A Saving compares a router with an LLM alone. A figure that was not measured is nil.
type Saving struct {
	Router       string   `json:"router"`
	Against      string   `json:"against"`
	TimesCheaper *float64 `json:"times_cheaper"`
	// TimesFaster compares the medians.
	TimesFaster *float64    `json:"times_faster"`
	Rows        int         `json:"rows"`
	MacroF1     *Difference `json:"macro_f1"`
}

// MissesGoal reports whether a measured router's precision is significantly below the goal.
func (r *Result) MissesGoal(m *Measurement) bool {
	return m.Quality.Precision != nil && m.Quality.Precision.High < r.Setup.Goal
}

// beats reports whether a router that asks an LLM is worth more than another.
// Macro-F1 alone would not show it: that also rises when a router just abstains less, which is free.
func (r *Result) beats(m *Measurement, c Comparison) bool {
	if c.MacroF1.Sign() <= 0 || r.MissesGoal(m) {
		return false
	}
	return c.Accuracy.Sign() > 0 || m.Kind == Ladder && slices.ContainsFunc(r.Rungs, func(rung Rung) bool { return rung.LLM == m.LLM && rung.Earns == Earns })
}

// best returns the router of one of the kinds that gains most on another, and whether it beats it.
func (r *Result) best(against *Measurement, kinds ...Kind) (best *Measurement, beats bool) {
	bestScore := math.Inf(-1)
	for _, m := range r.Routers {
		if !slices.Contains(kinds, m.Kind) {
			continue
		}
		c, score := compare(r.Rows, m, against), -2.0
		wins := r.beats(m, c)
		if c.MacroF1 != nil {
			score = c.MacroF1.Value + 2*indicator(wins)
		}
		if score > bestScore {
			best, beats, bestScore = m, wins, score
		}
	}
	return best, beats
}

func (r *Result) verdict() Verdict {
	ours := r.Router(r.Lead)
	ladder, beats := r.best(ours, Ladder)
	if beats {
		ours = ladder
	}
	v := Verdict{Deploy: ours.Name, Ladder: ladder.Name}
	// The plain prompt is what teams run today.
	alone, _ := r.best(ours, Plain)
	if strongest, beats := r.best(ours, Prompts...); beats {
		v.Deploy, alone = strongest.Name, strongest
	} else if alone == nil || alone.Cost == nil {
		alone = strongest
	}
	for _, m := range []*Measurement{ladder, r.Router(r.Lead)} {
		if alone != nil && alone.Cost != nil && m.Cost != nil {
			v.Savings = append(v.Savings, r.saving(m, alone))
		}
	}
	return v
}

func (r *Result) saving(m, alone *Measurement) Saving {
	c := compare(r.Rows, m, alone)
	s := Saving{Router: m.Name, Against: alone.Name, TimesCheaper: times(alone.Cost.Per1000.Value, m.Cost.Per1000.Value), Rows: c.Rows, MacroF1: c.MacroF1}
	if alone.Latency != nil {
		s.TimesFaster = times(alone.Latency.P50.Value, m.Latency.P50.Value)
	}
	return s
}

func times(a, b float64) *float64 {
	if a == 0 || b == 0 {
		return nil
	}
	return new(a / b)
}
