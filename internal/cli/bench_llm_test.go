package cli

import (
	"context"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/turnout-router/turnout/benchmark"
	mock "github.com/turnout-router/turnout/internal/service/servicetest"
	"github.com/turnout-router/turnout/internal/testenv"
)

// benchHealthy is the status with which a fault lets a call through.
const benchHealthy = -1

func benchReply(content string) mock.Body {
	return mock.Body{"message": mock.Body{"role": "assistant", "content": content}, "done": true, "done_reason": "stop", "prompt_eval_count": 100, "eval_count": 10}
}

// benchServer starts an Ollama whose choice depends on the whole prompt, but
// where fault, given the call's number, says otherwise. It counts the calls.
func benchServer(t *testing.T, fault func(call int) (int, any)) *atomic.Int64 {
	var calls atomic.Int64
	option := regexp.MustCompile(`(?m)^"[a-z_]+"`)
	mock.Ollama(t, "m:latest", []string{"completion"}, mock.Routes{"/api/chat": func(body mock.Body) (int, any) {
		if status, reply := fault(int(calls.Add(1))); status != benchHealthy {
			return status, reply
		}
		prompt := body["messages"].([]any)[1].(mock.Body)["content"].(string)
		menu, _, _ := strings.Cut(prompt, "Examples:")
		options := append(option.FindAllString(menu, -1), `"none"`)
		return http.StatusOK, benchReply(`{"intent":` + options[len(prompt)%len(options)] + `}`)
	}})
	return &calls
}

func benchRecorded() int {
	data, _ := os.ReadFile(filepath.Join(os.Getenv("TURNOUT_CACHE"), "replies.jsonl"))
	return strings.Count(string(data), `"key":`)
}

func benchCalls(t *testing.T, r *benchmark.Result, made, failed, replayed int) {
	t.Helper()
	if c := r.Calls[0]; c.Made != made || c.Failed != failed || c.Replayed != replayed {
		t.Errorf("calls are %+v, want %d made, %d failed and %d replayed", c, made, failed, replayed)
	}
}

// benchAsk makes 40 calls: 20 with the shortlist, which serve the ladder too, then 20 plain.
const benchAsk = "--llm ollama:m --llm-rows 20 --price 1,2 "

func TestBenchRerunIsFree(t *testing.T) {
	command := benchModel(t) + benchAsk
	calls := benchServer(t, func(int) (int, any) { return benchHealthy, nil })
	out, errs := benchRun(t.Context(), t, 0, command)
	benchWants(t, errs, "calls to make, about")
	benchWants(t, out, "40 calls made for $0.0048, 0 of them failed", "LLM tools not supported", "random 20 rows")
	out, errs = benchRun(t.Context(), t, 0, command+"--prompts plain,shortlist --max-spend 0")
	benchWants(t, errs, "0 calls to make", "40 already in")
	if benchWants(t, out, "0 calls made", "40 calls replayed"); calls.Load() != 40 {
		t.Errorf("the server had %d calls", calls.Load())
	}
}

func TestBenchComparesLLMs(t *testing.T) {
	command := benchModel(t) + "--llm ollama:m --llm openai:hosted --llm-rows 20 --price 1,2 --prompts plain,shortlist --base-url "
	local := benchServer(t, func(int) (int, any) { return benchHealthy, nil })
	hosted := mock.New(t, mock.Routes{"/chat/completions": mock.Reply(http.StatusOK,
		`{"choices":[{"message":{"content":"{\"intent\":\"none\"}"}}],"usage":{"prompt_tokens":300,"completion_tokens":5}}`)})
	command += hosted.URL
	r := benchResult(t, 0, command)
	// 40 calls each, of 100 tokens in and 10 out, or 300 and 5.
	for i, want := range []benchmark.Calls{{LLM: "ollama:m", Made: 40, Spent: 0.0048}, {LLM: "openai:hosted", Made: 40, Spent: 0.0124}} {
		if got := r.Calls[i]; got.LLM != want.LLM || got.Made != want.Made || math.Abs(got.Spent-want.Spent) > 1e-9 {
			t.Errorf("calls are %+v, want %+v", got, want)
		}
		for _, kind := range []string{"LLM plain", "LLM shortlist", "ladder"} {
			if m := r.Router(kind + " " + want.LLM); m == nil || m.LLM != want.LLM || m.Quality.Rows != 20 {
				t.Fatalf("%s of %s is %+v", kind, want.LLM, m)
			}
		}
	}
	if some, none := r.Router("LLM plain ollama:m"), r.Router("LLM plain openai:hosted"); some.Quality.Coverage.Value == 0 || none.Quality.Coverage.Value != 0 {
		t.Errorf("the answers are mixed up: %+v and %+v", some.Quality, none.Quality)
	}
	out, _ := benchRun(t.Context(), t, 0, command)
	benchWants(t, out, "ollama:m: 0 calls made", "openai:hosted: 0 calls made")
	if paid := int(local.Load()) + len(hosted.Bodies("/chat/completions")); paid != 80 {
		t.Errorf("two runs made %d calls", paid)
	}
	// Either model alone fits under this cap.
	r = benchResult(t, 0, command+" --max-spend 0.015 --recording other.jsonl")
	if spent := r.Calls[0].Spent + r.Calls[1].Spent; spent > 0.015 || spent < 0.0124 {
		t.Errorf("under one cap the calls are %+v", r.Calls)
	}
}

func TestNegativeLLMLimitsAreRefused(t *testing.T) {
	command := benchModel(t) + benchAsk
	for _, flag := range []string{"--llm-timeout -1s", "--llm-concurrency -1"} {
		_, errs := benchRun(t.Context(), t, exitUsage, command+flag)
		benchWants(t, errs, "cannot be negative")
	}
}

func TestBenchStopsAtMaxSpend(t *testing.T) {
	command := benchModel(t) + benchAsk + "--prompts plain,shortlist --max-spend 0.005"
	calls := benchServer(t, func(int) (int, any) { return benchHealthy, nil })
	r := benchResult(t, 0, command)
	plain, made := r.Router("LLM plain"), int(calls.Load())
	if benchCalls(t, r, made, 0, 0); r.Calls[0].Spent > 0.005 || plain.Stop != benchmark.SpendLimit || plain.Quality.Failed != 0 || plain.Unmeasured != 40-made || benchRecorded() != made {
		t.Errorf("after %+v the plain prompt stopped with %q and %d rows to go", r.Calls, plain.Stop, plain.Unmeasured)
	}
	out, _ := benchRun(t.Context(), t, 0, command+" --max-spend 0")
	benchWants(t, out, "left unmeasured, as --max-spend was reached", "LLM plain (only")
}

func TestBenchLLMKilledMidRun(t *testing.T) {
	command := benchModel(t) + benchAsk + "--prompts plain,shortlist --llm-timeout 300ms"
	var revived atomic.Bool
	benchServer(t, func(call int) (int, any) {
		if call > 25 && !revived.Load() {
			return 0, nil
		}
		return benchHealthy, nil
	})
	r := benchResult(t, exitFailure, command)
	benchCalls(t, r, 30, 5, 0)
	if plain := r.Router("LLM plain"); plain.Quality.Rows != 10 || plain.Quality.Failed != 5 || plain.Unmeasured != 10 || plain.Stop != benchmark.ServiceDown || benchRecorded() != 25 {
		t.Errorf("plain: %+v, with %d unmeasured and %d recorded", plain.Quality, plain.Unmeasured, benchRecorded())
	}
	revived.Store(true)
	benchCalls(t, benchResult(t, 0, command), 15, 0, 25)
}

func TestBenchInterruptLosesNoReply(t *testing.T) {
	command := benchModel(t) + benchAsk + "--prompts plain,shortlist"
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	calls := benchServer(t, func(call int) (int, any) {
		if call == 7 {
			interrupt()
			time.Sleep(50 * time.Millisecond)
		}
		return benchHealthy, nil
	})
	if benchRun(ctx, t, exitInterrupted, command); calls.Load() != 7 || benchRecorded() != 7 {
		t.Errorf("%d calls, %d recorded", calls.Load(), benchRecorded())
	}
	benchCalls(t, benchResult(t, 0, command), 33, 0, 7)
}

func TestBenchLLMFaults(t *testing.T) {
	command := benchModel(t) + benchAsk + "--prompts plain,shortlist "
	say := func(content string) func() (int, any) {
		return func() (int, any) { return http.StatusOK, benchReply(content) }
	}
	busy := func() (int, any) { return http.StatusTooManyRequests, `{"error":"slow down"}` }
	for name, c := range map[string]struct {
		// The fault hits this many requests in a row, from the first of the plain prompt's third row.
		hits                          int
		fault                         func() (int, any)
		flags                         string
		made, failedCalls, failedRows int
		// tokens is what that row used of input.
		tokens int
	}{
		"bad JSON":           {4, say("{oops"), "", 43, 0, 1, 400},
		"an unknown intent":  {4, say(`{"intent":"weather"}`), "", 43, 0, 1, 400},
		"an empty reply":     {4, say(""), "", 43, 0, 1, 400},
		"bad JSON, repaired": {1, say("{oops"), "", 41, 0, 0, 200},
		"429, then a reply":  {1, busy, "", 40, 0, 0, 100},
		"429 for good":       {4, busy, "", 40, 1, 1, 0},
		"no reply":           {1, func() (int, any) { time.Sleep(2500 * time.Millisecond); return 0, nil }, "--llm-timeout 2s", 40, 1, 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("TURNOUT_CACHE", t.TempDir())
			benchServer(t, func(call int) (int, any) {
				if call >= 23 && call < 23+c.hits {
					return c.fault()
				}
				return benchHealthy, nil
			})
			r := benchResult(t, 0, command+c.flags)
			benchCalls(t, r, c.made, c.failedCalls, 0)
			plain := r.Router("LLM plain")
			if hit := plain.Decisions[2]; plain.Quality.Rows != 20 || plain.Quality.Failed != c.failedRows || hit.Usage.InputTokens != c.tokens || hit.Usage.Elapsed <= 0 {
				t.Errorf("%+v, with the row %+v", plain.Quality, hit)
			}
			// A rerun pays only for the call that got no reply.
			benchCalls(t, benchResult(t, 0, command), c.failedCalls, 0, c.made-c.failedCalls)
		})
	}
}

func TestBenchRealOllama(t *testing.T) {
	testenv.Ollama(t, "smollm2:135m")
	command := benchModel(t) + "--llm ollama:smollm2:135m --llm-rows 3 --prompts plain,shortlist"
	r := benchResult(t, 0, command)
	for _, name := range []string{"LLM plain", "LLM shortlist"} {
		if m := r.Router(name); m.Quality.Rows != 3 || m.Cost.Estimated || m.Cost.InputTokens < 50 || m.Latency.P50.Value <= 0 {
			t.Errorf("%s: %+v at %+v", name, m.Quality, m.Cost)
		}
	}
	again := benchResult(t, 0, command)
	if benchCalls(t, again, 0, 0, r.Calls[0].Made); *again.Router("LLM plain").Latency != *r.Router("LLM plain").Latency {
		t.Error("a replay does not keep the original time")
	}
}
