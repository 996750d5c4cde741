package benchmark

import (
	"context"
	"errors"
	"math"
	"runtime"
	"time"

	"github.com/turnout-router/turnout/llm"
	"github.com/turnout-router/turnout/router"
)

// Latency is the time that one request takes alone and uncached, in seconds.
type Latency struct {
	Rows int    `json:"rows"`
	P50  Figure `json:"p50"`
	P95  Figure `json:"p95"`
}

func latencyOf(seconds []float64) *Latency {
	if len(seconds) == 0 {
		return nil
	}
	return &Latency{len(seconds), quantile(seconds, 0.5), quantile(seconds, 0.95)}
}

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

// A timing has the seconds that each text took, and the process's mean CPU seconds for one.
type timing struct {
	seconds []float64
	cpu     float64
}

// A router is timed on timedRows, or on as few as leastTimedRows once that has taken longestTiming.
const timedRows, leastTimedRows, longestTiming = 200, 20, 5 * time.Second

// timeRouter routes the texts one at a time.
func timeRouter(ctx context.Context, r *router.Router, texts []string, progress func(done int)) (timing, error) {
	// CPU clocks tick as rarely as every 16 ms, so a fast router goes round again.
	const warmUp, shortest = 3, 50 * time.Millisecond
	runtime.GC() // Training's garbage is no cost of routing.
	var t timing
	var start time.Time
	var cpu time.Duration
	for i := -warmUp; ; i++ {
		if i == 0 {
			start, cpu = time.Now(), processTime()
		} else if spent := time.Since(start); i > 0 && i%len(texts) == 0 && spent >= shortest || i >= leastTimedRows && spent >= longestTiming {
			t.cpu = (processTime() - cpu).Seconds() / float64(i)
			return t, nil
		}
		began := time.Now()
		d, err := r.Route(ctx, texts[(i+warmUp*len(texts))%len(texts)])
		took := time.Since(began)
		if err != nil {
			return t, err
		} else if d.Status == router.Failed {
			return t, errors.New(d.Error)
		}
		if i >= 0 && i < len(texts) {
			if t.seconds = append(t.seconds, took.Seconds()); i%10 == 0 {
				progress(i)
			}
		}
	}
}
