package benchmark

import (
	"context"
	"errors"
	"runtime"
	"time"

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
