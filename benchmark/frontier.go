package benchmark

import (
	"slices"

	"github.com/turnout-router/turnout/router"
)

// A Frontier is cost against quality as the lead's threshold moves.
type Frontier struct {
	// LLM is empty for the lead alone. Cost is then an estimate for an LLM on the rows that it leaves.
	LLM    string  `json:"llm,omitempty"`
	Points []Point `json:"points"`
	// Cheapest is the cheapest point whose precision meets the goal, if any does.
	Cheapest *Point `json:"cheapest_for_goal"`
}

// A Point is what happens at one threshold.
type Point struct {
	Threshold float64 `json:"threshold"`
	Quality
	LLMShare *Figure `json:"llm_share"`
	Cost     Cost    `json:"cost"`
}

// frontier moves the threshold, given what becomes of each row that goes to the LLM.
func (b *run) frontier(llmName string, asked []Outcome) Frontier {
	thresholds := []float64{0.98, 0.99, b.lead.Threshold}
	for step := range 20 {
		thresholds = append(thresholds, float64(step)/20)
	}
	f := Frontier{LLM: llmName}
	for _, threshold := range slices.Compact(slices.Sorted(slices.Values(thresholds))) {
		outcomes := each(asked, func(o Outcome) Outcome {
			own := b.lead.trials[o.Row]
			if step, ok := (&router.Trace{Rungs: own.steps}).At(threshold); ok {
				return Outcome{Row: o.Row, Status: router.Routed, Intents: step.Intents, Guess: step.Intents[0]}
			}
			if !o.answered() && len(own.steps) > 0 {
				o.Guess = own.steps[len(own.steps)-1].Intents[0]
			}
			return o
		})
		usages := usagesOf(outcomes)
		p := Point{threshold, *qualityOf(trialsOf(b.result.Rows, outcomes)), llmShare(usages), *b.cost(b.lead.timing.cpu, usages)}
		// Cost only grows with the threshold.
		if f.Points = append(f.Points, p); f.Cheapest == nil && p.Precision != nil && p.Precision.Value >= b.result.Setup.Goal {
			f.Cheapest = &p
		}
	}
	return f
}
