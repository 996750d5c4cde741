package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/turnout-router/turnout/benchmark"
	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/datasets/sample"
	"github.com/turnout-router/turnout/internal/testenv"
	"github.com/turnout-router/turnout/reports"
	"github.com/turnout-router/turnout/router"
)

// benchFolder moves into a new folder with train.csv, test.csv and quarter.csv, made from the sample.
func benchFolder(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	t.Setenv("TURNOUT_CACHE", t.TempDir())
	train, test := datasets.Split(sample.Examples(), 0.4, 0)
	_, quarter := datasets.Split(train, 0.25, 0)
	for name, examples := range map[string][]datasets.Example{"train.csv": train, "test.csv": test, "quarter.csv": quarter} {
		var file bytes.Buffer
		if datasets.Write(&file, examples) != nil || os.WriteFile(name, file.Bytes(), 0o600) != nil {
			t.Fatal("cannot write", name)
		}
	}
}

// benchModel adds model.turnout, and returns the start of a command that scores it.
func benchModel(t *testing.T) string {
	t.Helper()
	benchFolder(t)
	benchRun(t.Context(), t, 0, "train train.csv --embedder ngram --head kernel")
	return "bench --model model.turnout --test test.csv "
}

func benchRun(ctx context.Context, t *testing.T, wantCode int, command string) (stdout, stderr string) {
	t.Helper()
	var out, errs bytes.Buffer
	if code := run(ctx, strings.Fields(command), strings.NewReader(""), &out, &errs); code != wantCode {
		t.Fatalf("%s: exit %d, want %d\n%s%s", command, code, wantCode, &errs, benchClip(out.String()))
	}
	return out.String(), errs.String()
}

func benchClip(out string) string { return out[:min(len(out), 6000)] }

func benchResult(t *testing.T, wantCode int, command string) *benchmark.Result {
	t.Helper()
	out, _ := benchRun(t.Context(), t, wantCode, command+" --json")
	result, err := reports.ReadJSON(strings.NewReader(out))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func benchWants(t *testing.T, output string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(output), " "), part) {
			t.Errorf("no %q in:\n%s", part, benchClip(output))
		}
	}
}

func TestBenchSample(t *testing.T) {
	testenv.Model(t, englishEncoder)
	benchFolder(t)
	out, errs := benchRun(t.Context(), t, 0, "bench --report r.html --report r.md --report r.json")
	benchWants(t, errs, "model-written", "Wrote r.html", "Wrote r.md", "Wrote r.json")
	benchWants(t, out, " rules ", " centroid ", " logistic ", " model ", "LLM plain not measured - - - - - ~$", "ladder not measured", " 0.70 ", "as written", "$0.04 a core-hour", "$0.15 in and $0.60 out", "Verdict")
	markdown, _ := os.ReadFile("r.md")
	benchWants(t, string(markdown), "## Learning curve", "## Typos and compound requests", "## Mistakes")
}

func TestBenchComparesEmbedders(t *testing.T) {
	encoder := testenv.Model(t, englishEncoder)
	benchFolder(t)
	r := benchResult(t, 0, "bench quarter.csv --test test.csv --embedder ngram --embedder "+encoder)
	if lead := r.Router(r.Lead); r.Router("logistic ngram") == nil || r.Router("model ngram") == nil || lead.Embedder == "ngram" || len(r.Routers) != 11 {
		t.Errorf("%d routers, led by %s", len(r.Routers), r.Lead)
	}
}

func TestBenchTune(t *testing.T) {
	encoder := testenv.Model(t, englishEncoder)
	benchFolder(t)
	r := benchResult(t, 0, "bench quarter.csv --test test.csv --tune --embedder "+encoder)
	frozen, tuned := r.Router("model"), r.Router("tuned")
	if tuned == nil || frozen.Tuned || r.Router("logistic").Tuned || (r.Lead == "tuned") != tuned.Tuned {
		t.Fatalf("the lead is %s, and the tuned row %+v", r.Lead, tuned)
	}
}

// benchAgrees checks a router's decisions against those of `route`.
func benchAgrees(t *testing.T, r *benchmark.Result, name, routeFlags string) {
	t.Helper()
	out, _ := benchRun(t.Context(), t, 0, "route model.turnout --input test.csv --json "+routeFlags)
	lines, decisions := strings.Split(strings.TrimSpace(out), "\n"), r.Router(name).Decisions
	if len(lines) != len(r.Rows) || len(decisions) != len(r.Rows) {
		t.Fatalf("%d and %d decisions on %d rows", len(lines), len(decisions), len(r.Rows))
	}
	for _, o := range decisions {
		var d router.Decision
		if err := json.Unmarshal([]byte(lines[o.Row]), &d); err != nil {
			t.Fatal(err)
		}
		if d.Text != r.Rows[o.Row].Text || d.Status != o.Status || !slices.Equal(d.Intents, o.Intents) || d.Guess != o.Guess || d.Confidence != o.Confidence || d.Rung != o.Rung {
			t.Errorf("%s: bench has %+v, and route %s", name, o, lines[o.Row])
		}
	}
}

func TestBenchAgreesWithRoute(t *testing.T) {
	intents := filepath.Join(testenv.Root(), "datasets", "sample", "intents.yaml")
	data := fmt.Sprintf(" train.csv --seed 3 --intents %s --embedder %s", intents, testenv.Model(t, englishEncoder))
	benchFolder(t)
	benchServer(t, func(int) (int, any) { return benchHealthy, nil })
	benchRun(t.Context(), t, 0, "train"+data)
	for _, source := range []string{data, " --model model.turnout"} {
		r := benchResult(t, 0, "bench"+source+" --test test.csv --llm ollama:m --llm-rows 0 --prompts shortlist")
		benchAgrees(t, r, "model", "")
		benchAgrees(t, r, "ladder", "--llm ollama:m")
		if share := r.Router("ladder").LLMShare.Value; share < 0.1 || share > 0.9 {
			t.Errorf("%v of the rows reach the LLM, so the test shows little", share)
		}
	}
}

func TestBenchModelReportsOverlap(t *testing.T) {
	encoder := testenv.Model(t, englishEncoder)
	benchFolder(t)
	benchRun(t.Context(), t, 0, "train quarter.csv --embedder "+encoder)
	out, _ := benchRun(t.Context(), t, 0, "bench --model model.turnout --test train.csv")
	benchWants(t, out, "Overlap with the training rows: 90 of 360 test rows")
	if r := benchResult(t, 0, "bench quarter.csv --model model.turnout --test test.csv"); r.Data.Overlap != 0 || r.Router("rules") == nil || r.Router("logistic") == nil {
		t.Errorf("with DATA there are %d routers, and an overlap of %d", len(r.Routers), r.Data.Overlap)
	}
}

func TestBenchMultiLabel(t *testing.T) {
	encoder := testenv.Model(t, englishEncoder)
	benchFolder(t)
	rows := sample.Examples()[:0]
	for i, all := 0, sample.Examples(); i < 60; i++ {
		a, b := all[i*10%len(all)], all[(i*7+300)%len(all)]
		rows = append(rows, a, datasets.Example{Text: a.Text + " " + b.Text, Intents: slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.Intents, b.Intents))))})
	}
	var file bytes.Buffer
	if datasets.Write(&file, rows) != nil || os.WriteFile("multi.csv", file.Bytes(), 0o600) != nil {
		t.Fatal("cannot write the data")
	}
	out, _ := benchRun(t.Context(), t, 0, "bench multi.csv --embedder "+encoder)
	benchWants(t, out, "Macro-F1 Micro-F1 To an LLM")
}

func TestBenchGate(t *testing.T) {
	flags := " --test test.csv --embedder " + testenv.Model(t, englishEncoder)
	benchFolder(t)
	out, _ := benchRun(t.Context(), t, 0, "bench train.csv --json"+flags)
	if r, err := reports.ReadJSON(strings.NewReader(out)); err != nil || !r.Rules[0].Derived || r.Router("rules").Quality.Answered == 0 {
		t.Fatal("no derived rule answers", err)
	}
	if err := os.WriteFile("old.json", []byte(out), 0o600); err != nil {
		t.Fatal(err)
	}
	out, _ = benchRun(t.Context(), t, 0, "bench train.csv --seed 5 --baseline old.json"+flags)
	benchWants(t, out, "Gate: passed")
	benchRun(t.Context(), t, 0, "train quarter.csv --embedder ngram --head kernel")
	out, errs := benchRun(t.Context(), t, exitGate, "bench --model model.turnout --test test.csv --baseline old.json")
	benchWants(t, out, "Gate: failed", "WORSE", "Rows that flipped", "model: broke")
	benchWants(t, errs, "significantly worse than the baseline")
}

func TestBenchWrongCalls(t *testing.T) {
	benchFolder(t)
	if err := os.WriteFile("old.json", []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		code       int
		args, want string
	}{
		{exitUsage, "--model m", "--model needs --test"},
		{exitUsage, "--test test.csv", "needs DATA"},
		{exitUsage, "--model m --test test.csv --precision 0.8", "already trained"},
		{exitUsage, "--report r.pdf", ".html, .md or .json"},
		{exitUsage, "--baseline old.json --report old.json", "would replace an input"},
		{exitUsage, "--prompts best", "unknown prompt"},
		{exitUsage, "--price 1", "two numbers"},
		{exitUsage, "--cpu-hour NaN", "--cpu-hour"},
		{exitUsage, "--llm gpt", "ollama:NAME"},
		{exitUsage, "--embedder ngram --embedder ngram", "named twice"},
		{exitFailure, "--report absent/r.md", "no folder"},
		{exitFailure, "--baseline old.json", "not a whole JSON report"},
		{exitFailure, "absent.csv", "absent.csv"},
	} {
		out, errs := benchRun(t.Context(), t, c.code, "bench "+c.args)
		if benchWants(t, errs, c.want); out != "" {
			t.Errorf("%s printed %s", c.args, out)
		}
	}
}
