package benchmark

import (
	"math"

	"github.com/turnout-router/turnout/llm"
)

// Cost is what routing takes, by the request but for the money.
type Cost struct {
	// Per1000 is in US dollars. Its interval is that of the tokens.
	Per1000      Figure  `json:"usd_per_1000"`
	Monthly      float64 `json:"usd_per_month"`
	CPUSeconds   float64 `json:"cpu_seconds"`
	InputTokens  float64 `json:"input_tokens"`
	OutputTokens float64 `json:"output_tokens"`
	// Estimated says that the tokens come from the prompts' length, not from a service.
	Estimated bool `json:"estimated,omitempty"`
}

// cost prices requests that each take the CPU time and one of the usages.
func (r Rates) cost(cpuSeconds float64, usages []llm.Usage) *Cost {
	if len(usages) == 0 {
		return nil
	}
	var total llm.Usage
	for _, usage := range usages {
		total = total.Add(usage)
	}
	cpu, n := 1000*cpuSeconds*r.CPUHour/3600, float64(len(usages))
	money := mean(each(usages, func(u llm.Usage) float64 { return cpu + 1000*r.Price.Cost(u) })).figure(0, math.Inf(1))
	return &Cost{*money, money.Value * float64(r.Volume) / 1000, cpuSeconds, float64(total.InputTokens) / n, float64(total.OutputTokens) / n, total.Estimated}
}

func usagesOf(outcomes []Outcome) []llm.Usage {
	return each(outcomes, func(o Outcome) llm.Usage { return o.Usage })
}
