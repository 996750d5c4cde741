package benchmark

// A Verdict names the router to deploy: the lead model, unless a paired test
// shows that a ladder, and after that an LLM alone, has a higher macro-F1.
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

// best returns the router of one of the kinds that gains most on another, with that gain.
func (r *Result) best(against *Measurement, match func(Kind) bool) (best *Measurement, gain *Difference) {
	for _, m := range r.Routers {
		if !match(m.Kind) {
			continue
		}
		d := compare(r.Rows, m, against).MacroF1
		if best == nil || d != nil && (gain == nil || d.Sign() > gain.Sign() || d.Sign() == gain.Sign() && d.Value > gain.Value) {
			best, gain = m, d
		}
	}
	return best, gain
}

func (r *Result) verdict() Verdict {
	ours := r.Router(r.Lead)
	ladder, gain := r.best(ours, func(k Kind) bool { return k == Ladder })
	if gain.Sign() > 0 {
		ours = ladder
	}
	v := Verdict{Deploy: ours.Name, Ladder: ladder.Name}
	// The plain prompt is what teams run today.
	alone, _ := r.best(ours, func(k Kind) bool { return k == Plain })
	strongest, gain := r.best(ours, func(k Kind) bool { return !k.Local() && k != Ladder })
	if gain.Sign() > 0 {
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
