//go:build unix

// Command serve measures `turnout serve` under wrk against the library's own bulk rate.
//
//	go build ./cmd/turnout && go run ./benchmarks/serve ./turnout MODEL REQUESTS.csv
//
// It exits 1 when a target is missed. The figures mean something only on a quiet machine.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/server"
)

const (
	batchSize = 100
	// connections keeps the server busy and stays within its queue.
	connections = server.DefaultQueue / 2
)

var seconds = flag.Int("seconds", 6, "length of each of the five runs")

func main() {
	flag.Parse()
	if flag.NArg() != 3 || *seconds < 1 {
		fmt.Fprintln(os.Stderr, "usage: serve [-seconds N] TURNOUT MODEL REQUESTS")
		os.Exit(2)
	}
	if err := run(flag.Arg(0), flag.Arg(1), flag.Arg(2)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(binary, model, path string) error {
	texts, err := readTexts(path)
	if err != nil {
		return err
	}
	bulk, cpu, err := bulkRate(model, texts)
	if err != nil {
		return err
	}
	fmt.Printf("%d texts, %d threads, %d s a run\n\nRouter.RouteAll: %.0f texts/s, %v of CPU a text\n\n", len(texts), runtime.GOMAXPROCS(0), *seconds, bulk, cpu.Round(time.Microsecond))
	singles, batches := bodies(texts)
	fmt.Printf("%-9s %11s %8s %8s %9s %7s %8s %5s %7s %7s %12s\n", "run", "connections", "texts/s", "of bulk", "median ms", "p99 ms", "refused", "lost", "reloads", "peak MB", "CPU µs/text")
	var missed []error
	for _, l := range []load{
		{name: "single", path: "/v1/route", bodies: singles, texts: 1, connections: connections},
		{name: "batch", path: "/v1/route/batch", bodies: batches, texts: batchSize, connections: 8},
		{name: "overload", path: "/v1/route", bodies: singles, texts: 1, connections: 10 * server.DefaultQueue, overload: true},
		{name: "reloads", path: "/v1/route", bodies: singles, texts: 1, connections: connections, reload: true},
	} {
		r, err := l.measure(binary, model)
		if err != nil {
			return fmt.Errorf("%s: %w", l.name, err)
		}
		rate := float64(r.Answered*l.texts) / r.Seconds
		fmt.Printf("%-9s %11d %8.0f %8.2f %9.1f %7.1f %8d %5d %7d %7d %12d\n",
			l.name, l.connections, rate, rate/bulk, r.MedianMicros/1e3, r.P99Micros/1e3, r.Refused, r.Lost, r.reloads, r.peakBytes/1e6, r.cpu.Microseconds()/int64(max(r.Answered*l.texts, 1)))
		if r.Lost > 0 || l.overload != (r.Refused > 0) || l.reload != (r.reloads > 0) || !l.overload && !l.reload && rate < bulk/2 {
			missed = append(missed, fmt.Errorf("%s missed its target", l.name))
		}
	}
	return errors.Join(missed...)
}

// readTexts returns whole batches, so that every run routes the same texts.
func readTexts(path string) ([]string, error) {
	var texts []string
	for request, err := range datasets.Requests(datasets.Options{}, path) {
		if err != nil {
			return nil, err
		}
		texts = append(texts, request.Text)
	}
	if len(texts) < batchSize {
		return nil, fmt.Errorf("%s has fewer than %d requests", path, batchSize)
	}
	return texts[:len(texts)-len(texts)%batchSize], nil
}

func bulkRate(model string, texts []string) (rate float64, cpuEach time.Duration, err error) {
	r, err := router.Load(model)
	if err != nil {
		return 0, 0, err
	}
	start, cpuBefore, routed := time.Now(), cpuTime(syscall.RUSAGE_SELF), 0
	for time.Since(start) < time.Duration(*seconds)*time.Second {
		if _, err := r.RouteAll(context.Background(), texts); err != nil {
			return 0, 0, err
		}
		routed += len(texts)
	}
	return float64(routed) / time.Since(start).Seconds(), (cpuTime(syscall.RUSAGE_SELF) - cpuBefore) / time.Duration(routed), nil
}

func bodies(texts []string) (singles, batches [][]byte) {
	var requests []json.RawMessage
	for _, text := range texts {
		body, _ := json.Marshal(map[string]string{"text": text}) // strings always encode
		singles, requests = append(singles, body), append(requests, body)
	}
	for batch := range slices.Chunk(requests, batchSize) {
		body, _ := json.Marshal(map[string]any{"requests": batch})
		batches = append(batches, body)
	}
	return singles, batches
}

// allowManyFiles passes this process's raised limit on to wrk, which Go would otherwise reset for it.
func allowManyFiles() error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	return syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)
}
