package server

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/datasets/sample"
	"github.com/turnout-router/turnout/embedding/ngram"
	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/training"
)

const (
	sureText    = "where is my order"
	foreignText = "Какая завтра погода"
	testToken   = "a-token-for-tests"
)

var (
	sampleRouter = sync.OnceValue(func() *router.Router { return train("") })
	// markupRouter has other intents than sampleRouter, with HTML in their names.
	markupRouter = sync.OnceValue(func() *router.Router { return train("<i>") })
)

func train(prefix string) *router.Router {
	examples := sample.Examples()
	for i, e := range examples {
		examples[i].Intents = slices.Clone(e.Intents)
		for j := range e.Intents {
			examples[i].Intents[j] = prefix + e.Intents[j]
		}
	}
	r, _, err := training.Train(context.Background(), examples, training.Defaults(ngram.Embedder{}))
	if err == nil {
		// sureText must be routed, wherever training puts the threshold.
		r, err = r.With(router.WithThreshold(0.5))
	}
	if err != nil {
		panic(err)
	}
	return r
}

func loading(r *router.Router) func(context.Context) (*router.Router, error) {
	return func(context.Context) (*router.Router, error) { return r, nil }
}

// A running server listens on loopback until stop is called or its test ends.
type running struct {
	*Server
	t      testing.TB
	url    string
	client *http.Client
	stop   func() error
}

func start(t testing.TB, options Options, adjust ...func(*Server)) *running {
	t.Helper()
	if options.Load == nil {
		options.Load = loading(sampleRouter())
	}
	s, err := New(t.Context(), options)
	must(t, err)
	for _, change := range adjust {
		change(s)
	}
	listener, err := Listen("127.0.0.1:0", options.Token)
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- s.Serve(ctx, listener) }()
	r := &running{Server: s, t: t, url: "http://" + listener.Addr().String(), client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}}
	r.stop = sync.OnceValue(func() error { r.client.CloseIdleConnections(); cancel(); return <-done })
	t.Cleanup(func() { must(t, r.stop()) })
	return r
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type reply struct {
	status int
	header http.Header
	body   string
}

// call posts JSON, or gets when body is nil. Headers come in pairs. A failed connection has status 0.
func (r *running) call(path string, body io.Reader, headers ...string) reply {
	method := http.MethodPost
	if body == nil {
		method = http.MethodGet
	}
	req, _ := http.NewRequestWithContext(r.t.Context(), method, r.url+path, body)
	req.Header.Set("Content-Type", "application/json")
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := r.client.Do(req)
	if err != nil {
		return reply{body: err.Error()}
	}
	defer resp.Body.Close()
	data, _ := io.ReadAll(resp.Body)
	return reply{resp.StatusCode, resp.Header, string(data)}
}

func (r *running) ask(text string) reply { return r.call("/v1/route", jsonBody(request{Text: text})) }

func (r *running) askAll(texts ...string) reply {
	batch := batchRequest{Requests: []request{}}
	for _, text := range texts {
		batch.Requests = append(batch.Requests, request{Text: text})
	}
	return r.call("/v1/route/batch", jsonBody(batch))
}

func jsonBody(value any) io.Reader {
	data, _ := json.Marshal(value)
	return strings.NewReader(string(data))
}

func (r reply) expect(t testing.TB, status int, parts ...string) {
	t.Helper()
	if r.status != status || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(r.body, part) }) {
		t.Errorf("got %d %.400s, want %d with %q", r.status, r.body, status, parts)
	}
}

// metric sums the series whose lines start with prefix.
func (r *running) metric(prefix string) (sum float64) {
	for line := range strings.Lines(r.call("/metrics", nil).body) {
		if strings.HasPrefix(line, prefix) {
			value, _ := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			sum += value
		}
	}
	return sum
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never happened that %s", what)
		}
	}
}

func sampleTexts() []string { return datasets.Texts(sample.Examples()) }
