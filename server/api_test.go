package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/turnout-router/turnout/internal/limits"
	"github.com/turnout-router/turnout/internal/testenv"
	"github.com/turnout-router/turnout/llm/llmtest"
	"github.com/turnout-router/turnout/router"
)

func TestBodies(t *testing.T) {
	s := start(t, Options{})
	const one, many = "/v1/route", "/v1/route/batch"
	batchOf := func(n int) string { return `{"requests":[` + strings.Repeat(`{"text":""},`, n-1) + `{"text":""}]}` }
	for _, c := range []struct {
		path, body string
		status     int
		want       string
	}{
		{one, `{"text":"where is my order","id":12345678901234567890}`, 200, `{"id":12345678901234567890,"text":"where is my order","status":"routed"`},
		{one, "\ufeff" + `{"text":"a <b>","id":null,"more":1}`, 200, `{"text":"a <b>",`},
		{one, `{"text":" "}`, 200, `"status":"invalid","intent":null,"intents":[],"guess":null,"confidence":null,"rung":null`},
		{one, `{"text":"` + strings.Repeat("a", limits.TextBytes+1) + `"}`, 200, `"status":"invalid"`},
		{one, `{"text":"` + strings.Repeat("a", maxBodyBytes-11) + `"}`, 200, `"status":"invalid"`},
		{one, `{"text":"` + strings.Repeat("a", maxBodyBytes-10) + `"}`, 413, "limit"},
		{one, "{\"text\":\"caf\xe9\"}", 400, "UTF-8"},
		{one, ``, 400, "required"},
		{one, `{"text":"private`, 422, "end of JSON"},
		{one, `null`, 422, `a string \"text\"`},
		{one, `{"text":null}`, 422, `a string \"text\"`},
		{one, `{"text":"private","id":{"label":"x"}}`, 422, "string or a number"},
		{many, `{"requests":[]}`, 200, `{"decisions":[]}`},
		{many, `{"requests":[{"text":"","id":"a"},{"text":"","id":"b"}]}`, 200, `},{"id":"b"`},
		{many, `{"requests":[{"text":"private"},null]}`, 422, "requests[1]"},
		{many, `{"texts":["private"]}`, 422, `a list \"requests\"`},
		{many, batchOf(maxBatch), 200, "invalid"},
		{many, batchOf(maxBatch + 1), 422, "at most 1000"},
	} {
		// A MultiReader has no length, so its body is sent in chunks.
		for _, body := range []io.Reader{strings.NewReader(c.body), io.MultiReader(strings.NewReader(c.body))} {
			got := s.call(c.path, body)
			got.expect(t, c.status, c.want)
			if strings.Contains(got.body, "private") || strings.Contains(got.body, `"trace"`) {
				t.Errorf("the reply shows too much: %s", got.body)
			}
		}
	}
	s.call(one, strings.NewReader(`{"text":"hi"}`), "Content-Type", "text/plain").expect(t, 415, "application/json")
	s.call(one, strings.NewReader(`{"text":"hi"}`), "Content-Type", "Application/JSON; charset=utf-8").expect(t, 200)
	s.call("/healthz", nil, "X-Padding", strings.Repeat("a", 15<<10)).expect(t, 200)
	s.call("/healthz", nil, "X-Padding", strings.Repeat("a", 32<<10)).expect(t, 431)
	eventually(t, "the gates emptied", func() bool { return s.bodyBytes.held.Load()+s.queue.held.Load()+s.batchTexts.held.Load() == 0 })
}

func TestOnlyLocalCallersWithoutToken(t *testing.T) {
	s := start(t, Options{})
	// These names are only headers: every connection goes to the test's own server.
	for status, cases := range map[int][][]string{
		200: {{"Host", "localhost:1"}, {"Host", "[::1]:1"}, {"Origin", s.url}, {"Sec-Fetch-Site", "same-origin"}},
		403: {
			{"Origin", "https://other.example"}, {"Origin", "null"}, {"Sec-Fetch-Site", "same-site"}, {"Host", "localhost.other.example"},
			{"Host", "rebound.example", "Origin", "http://rebound.example", "Sec-Fetch-Site", "same-origin"},
		},
	} {
		for _, headers := range cases {
			got := s.call("/v1/route", jsonBody(request{Text: sureText}), headers...)
			if got.status != status || got.header.Get("Access-Control-Allow-Origin") != "" {
				t.Errorf("%q: got %d %v, want %d", headers, got.status, got.header, status)
			}
		}
	}
	s.call("/metrics", nil, "Host", "rebound.example").expect(t, 403)
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		if _, err := Listen(address, ""); !errors.Is(err, ErrNeedsToken) {
			t.Errorf("%s: got %v", address, err)
		}
	}
}

func TestToken(t *testing.T) {
	s := start(t, Options{Token: testToken})
	for _, path := range []string{"/", "/page.js", "/healthz", "/readyz", "/openapi.json"} {
		s.call(path, nil).expect(t, 200)
	}
	for header, status := range map[string]int{"": 401, "Bearer": 401, "Bearer wrong": 401, "Basic " + testToken: 401, "bearer " + testToken: 200} {
		s.call("/metrics", nil, "Authorization", header).expect(t, status)
		s.call("/v1/model", nil, "Authorization", header).expect(t, status)
		s.call("/v1/route", jsonBody(request{}), "Authorization", header, "Host", "router.example").expect(t, status)
		s.call("/v1/route/batch", strings.NewReader(`{"requests":[]}`), "Authorization", header).expect(t, status)
	}
	s.call("/v1/route", jsonBody(request{}), "Authorization", "Bearer "+testToken, "Origin", "https://other.example").expect(t, 403)
}

func TestMetrics(t *testing.T) {
	s := start(t, Options{})
	s.askAll(sureText, sureText, foreignText, "").expect(t, 200)
	s.call("/private-path", nil).expect(t, 404)
	for prefix, want := range map[string]float64{
		"turnout_decisions_total":                               4,
		`turnout_decisions_total{rung="none",status="invalid"}`: 1,
		"turnout_intents_total":                                 2,
		`turnout_http_request_duration_seconds_count{code="200",endpoint="POST /v1/route/batch"}`: 1,
		`turnout_http_request_duration_seconds_count{code="404",endpoint="none"}`:                 1,
	} {
		eventually(t, prefix+" was right", func() bool { return s.metric(prefix) == want })
	}
}

// The server has a token, traces and an LLM, so that every field of the schemas is met.
func TestSchemathesisFindsNoFault(t *testing.T) {
	python := testenv.Python(t, "schemathesis")
	traced, err := sampleRouter().With(router.WithTrace())
	must(t, err)
	s := start(t, Options{Load: loading(traced), Token: testToken, LLM: llmtest.New(llmtest.Say("?"), llmtest.Say("?"), llmtest.Say("?"), llmtest.Say("?"), chooseFirst)})
	cmd := exec.CommandContext(t.Context(), python, "-c", "from schemathesis.cli import schemathesis; schemathesis()",
		"run", s.url+"/openapi.json", "--checks", "all", "--max-examples", "10", "--seed", "1", "--no-color", "--header", "Authorization: Bearer "+testToken)
	cmd.Dir = t.TempDir()
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "Tested: 5") {
		t.Fatalf("%v\n%s", err, out)
	}
}

// Whatever the body, the answer is a decision for each request or a refusal with its cause, and nothing stays held.
func FuzzBodies(f *testing.F) {
	s := start(f, Options{})
	mux := http.NewServeMux()
	s.addAPI(mux)
	for _, seed := range []string{`{"text":"where is my order, and refund it","id":"\ud800"}`, "\ufeff" + `{"requests":[{"text":"a","id":1e9},{"text":" "}]}`, `{"requests":[null]}`, "\xff", ``} {
		f.Add([]byte(seed), "application/json; charset=utf-8")
	}
	f.Fuzz(func(t *testing.T, body []byte, kind string) {
		for _, path := range []string{"/v1/route", "/v1/route/batch"} {
			call, got := httptest.NewRequestWithContext(t.Context(), http.MethodPost, path, bytes.NewReader(body)), httptest.NewRecorder()
			call.Header.Set("Content-Type", kind)
			mux.ServeHTTP(got, call)
			var answer struct {
				Detail, Reason string
				Decisions      []json.RawMessage
			}
			err := json.Unmarshal(got.Body.Bytes(), &answer)
			decided := got.Code == http.StatusOK && (answer.Reason != "" || answer.Decisions != nil)
			if refused := got.Code/100 == 4 && answer.Detail != ""; err != nil || !decided && !refused || s.bodyBytes.held.Load()+s.queue.held.Load() != 0 {
				t.Errorf("%s: %d %s", path, got.Code, got.Body)
			}
		}
	})
}

func FuzzBatchRequest(f *testing.F) {
	for _, seed := range []string{`{"requests":[{"text":"a","id":1e9},{"text":"\ud800","id":"x"}]}`, `{"requests":[null]}`, `{"requests":[{"text":"","id": [1]}]}`, `[]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var batch batchRequest
		if json.Unmarshal(data, &batch) != nil {
			return
		}
		for _, r := range batch.Requests {
			if r.ID != nil && (!json.Valid(r.ID) || !strings.ContainsAny(string(r.ID[:1]), `"-0123456789`)) {
				t.Errorf("accepted the id %s", r.ID)
			}
		}
	})
}
