package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/internal/limits"
	"github.com/turnout-router/turnout/internal/testenv"
	"github.com/turnout-router/turnout/router"
)

var (
	serveSample = filepath.Join(testenv.Root(), "datasets", "sample", "sample.csv")
	// serveRoutes is smaller, and has other intents.
	serveRoutes = filepath.Join(testenv.Root(), "examples", "langgraph", "routes.csv")
)

func serveMust(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serveCommandOutput runs a command that must succeed.
func serveCommandOutput(t *testing.T, args ...string) []byte {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if code := run(t.Context(), args, strings.NewReader(""), &stdout, &stderr); code != 0 {
		t.Fatalf("%q exited %d: %s", args, code, &stderr)
	}
	return stdout.Bytes()
}

func serveModel(t *testing.T, data string) string {
	t.Setenv("TURNOUT_CACHE", t.TempDir())
	t.Setenv(serveTokenVar, "")
	path := filepath.Join(t.TempDir(), "model.turnout")
	serveCommandOutput(t, "train", data, "--embedder", "ngram", "-o", path)
	return path
}

// serveStart runs `turnout serve` until stop, which returns what it said.
func serveStart(t *testing.T, args ...string) (url string, stop func() string) {
	ctx, cancel := context.WithCancel(t.Context())
	out, stdout := io.Pipe()
	var stderr bytes.Buffer
	code := make(chan int, 1)
	go func() {
		defer func() { _ = stdout.Close() }()
		code <- run(ctx, append([]string{"serve", "--json", "--addr", "127.0.0.1:0"}, args...), nil, stdout, &stderr)
	}()
	stop = sync.OnceValue(func() string {
		http.DefaultClient.CloseIdleConnections()
		if cancel(); <-code != 0 {
			t.Errorf("serve failed: %s", &stderr)
		}
		return stderr.String()
	})
	t.Cleanup(func() { stop() })
	var started struct{ URL string }
	serveMust(t, json.NewDecoder(out).Decode(&started))
	return started.URL, stop
}

// serveCall posts a body as JSON, or gets when there is none, and needs a 200.
func serveCall(t *testing.T, url string, body any) string {
	t.Helper()
	method, encoded := http.MethodGet, []byte(nil)
	if body != nil {
		method = http.MethodPost
		encoded, _ = json.Marshal(body)
	}
	req, err := http.NewRequestWithContext(t.Context(), method, url, bytes.NewReader(encoded))
	serveMust(t, err)
	req.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + os.Getenv(serveTokenVar)}}
	resp, err := http.DefaultClient.Do(req)
	serveMust(t, err)
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s %s %v", url, resp.Status, reply, err)
	}
	return string(reply)
}

type serveRequest struct {
	ID   int    `json:"id"`
	Text string `json:"text"`
}

// Set TURNOUT_TEST_MODEL and TURNOUT_TEST_REQUESTS to the absolute paths of a
// model file and a CSV to run this on them, in place of the bundled sample.
func TestServeDecidesAsEveryOtherInterface(t *testing.T) {
	model := os.Getenv("TURNOUT_TEST_MODEL")
	if t.Setenv(serveTokenVar, ""); model == "" {
		model = serveModel(t, serveSample)
	}
	texts := []string{"", "Какая завтра погода", "<b>two\nlines</b> & \"quotes\" 🙂", "cancel my order, and also where is my refund", strings.Repeat("a", limits.TextBytes+1)}
	for row, err := range datasets.Requests(datasets.Options{}, cmp.Or(os.Getenv("TURNOUT_TEST_REQUESTS"), serveSample)) {
		serveMust(t, err)
		texts = append(texts, row.Text)
	}
	r, err := router.Load(model)
	serveMust(t, err)
	decisions, err := r.RouteAll(t.Context(), texts)
	serveMust(t, err)
	var requests []serveRequest
	var lines bytes.Buffer
	for i, text := range texts {
		requests = append(requests, serveRequest{i, text})
		decisions[i].ID, _ = json.Marshal(i)
		serveMust(t, json.NewEncoder(&lines).Encode(requests[i]))
	}
	var want []any
	encoded, _ := json.Marshal(decisions)
	serveMust(t, json.Unmarshal(encoded, &want))
	same := func(t *testing.T, got []any) {
		t.Helper()
		if len(got) != len(want) {
			t.Fatalf("got %d decisions, want %d", len(got), len(want))
		}
		for i := range want {
			if !reflect.DeepEqual(got[i], want[i]) {
				t.Fatalf("got\n%v\nand the Go API gives\n%v", got[i], want[i])
			}
		}
		t.Logf("%d decisions are identical", len(got))
	}
	decodeLines := func(t *testing.T, text string) (values []any) {
		for line := range strings.Lines(text) {
			values = append(values, nil)
			serveMust(t, json.Unmarshal([]byte(line), &values[len(values)-1]))
		}
		return values
	}

	t.Run("route", func(t *testing.T) {
		input := filepath.Join(t.TempDir(), "requests.jsonl")
		serveMust(t, os.WriteFile(input, lines.Bytes(), 0o600))
		same(t, decodeLines(t, string(serveCommandOutput(t, "route", model, "--json", "--input", input))))
	})
	t.Run("HTTP", func(t *testing.T) {
		url, _ := serveStart(t, model)
		var singles strings.Builder
		for _, request := range requests {
			singles.WriteString(serveCall(t, url+"/v1/route", request))
		}
		same(t, decodeLines(t, singles.String()))
		var batched []any
		for batch := range slices.Chunk(requests, 1000) {
			var reply struct{ Decisions []any }
			serveMust(t, json.Unmarshal([]byte(serveCall(t, url+"/v1/route/batch", map[string]any{"requests": batch})), &reply))
			batched = append(batched, reply.Decisions...)
		}
		same(t, batched)
	})
	t.Run("MCP", func(t *testing.T) {
		python, binary := testenv.Python(t, "mcp"), filepath.Join(t.TempDir(), "turnout.exe")
		if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", binary, filepath.Join(testenv.Root(), "cmd", "turnout")).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		client := exec.CommandContext(t.Context(), python, filepath.Join(testenv.Root(), "server", "testdata", "mcp_client.py"), binary, "serve", model, "--mcp")
		input, _ := json.Marshal(requests)
		client.Stdin, client.Stderr = bytes.NewReader(input), t.Output()
		out, err := client.Output()
		serveMust(t, err)
		var got struct{ Single, Batch []any }
		serveMust(t, json.Unmarshal(out, &got))
		same(t, got.Single)
		same(t, got.Batch)
	})
}

func serveAwaitMetric(t *testing.T, url, line string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !strings.Contains(serveCall(t, url+"/metrics", nil), line); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the metrics never showed %s", line)
		}
	}
}

func TestServeReloadsAChangedFileAndSurvivesABadOne(t *testing.T) {
	model, other := serveModel(t, serveSample), serveModel(t, serveRoutes)
	request := serveRequest{Text: "where is my order 1042"}
	url, stop := serveStart(t, model, "--watch", "5ms")
	before := serveCall(t, url+"/v1/route", request)

	whole, err := os.ReadFile(other)
	serveMust(t, err)
	serveMust(t, os.WriteFile(model+".half", whole[:len(whole)/2], 0o600))
	serveMust(t, os.Rename(model+".half", model))
	serveAwaitMetric(t, url, `turnout_reloads_total{result="failed"} 1`)
	if after := serveCall(t, url+"/v1/route", request); after != before {
		t.Errorf("a bad file changed %s to %s", before, after)
	}

	serveMust(t, os.WriteFile(model, whole, 0o600))
	serveAwaitMetric(t, url, `turnout_reloads_total{result="ok"} 1`)
	if after := serveCall(t, url+"/v1/route", request); !strings.Contains(after, `"intent":"tool"`) {
		t.Errorf("the new model is not serving: %s", after)
	}
	if said := stop(); !strings.Contains(said, "old model still serves") || strings.Contains(said, request.Text) {
		t.Errorf("it said: %s", said)
	}
}

func TestServeReloadsOnHangup(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no SIGHUP")
	}
	url, _ := serveStart(t, serveModel(t, serveRoutes), "--watch", "0")
	self, err := os.FindProcess(os.Getpid())
	serveMust(t, err)
	serveMust(t, self.Signal(syscall.SIGHUP))
	serveAwaitMetric(t, url, `turnout_reloads_total{result="ok"} 1`)
}

func TestServeRefusesWrongCalls(t *testing.T) {
	model := serveModel(t, serveRoutes)
	for want, args := range map[string][]string{
		serveTokenVar:      {"--addr", "0.0.0.0:0"},
		"HOST:PORT":        {"--addr", "8080"},
		"--queue":          {"--queue", "0"},
		"mcp":              {"--mcp", "--addr", "127.0.0.1:0"},
		"replace an input": {"--mcp", "--log-requests", model},
	} {
		var stderr bytes.Buffer
		if code := run(t.Context(), append([]string{"serve", model}, args...), strings.NewReader(""), io.Discard, &stderr); code != exitUsage || !strings.Contains(stderr.String(), want) {
			t.Errorf("%q exited %d: %s", args, code, &stderr)
		}
	}
}

func TestServeWithARealLLM(t *testing.T) {
	const name = "smollm2:135m"
	testenv.Ollama(t, name)
	model, log := serveModel(t, serveRoutes), filepath.Join(t.TempDir(), "requests.jsonl")
	t.Setenv(serveTokenVar, "a-token-for-tests")
	url, stop := serveStart(t, model, "--llm", "ollama:"+name, "--price", "1000000,0", "--log-requests", log)
	var d router.Decision
	serveMust(t, json.Unmarshal([]byte(serveCall(t, url+"/v1/route", serveRequest{Text: "Где моя посылка"})), &d))
	if d.Usage == nil || d.Usage.InputTokens == 0 || d.Status == router.Failed {
		t.Fatalf("the LLM did not answer: %+v", d)
	}
	// At that price, a dollar is an input token.
	spend, _ := json.Marshal(d.Usage.InputTokens)
	serveAwaitMetric(t, url, "turnout_llm_spend_usd_total "+string(spend)+"\n")
	logged, err := os.ReadFile(log)
	serveMust(t, err)
	if said := stop(); !strings.Contains(string(logged), d.Text) || strings.Contains(said+string(logged), "a-token") {
		t.Errorf("it said %s and logged %s", said, logged)
	}
}
