package service

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	mock "github.com/turnout-router/turnout/internal/service/servicetest"
)

// Choosing an address and a key makes no connection.
func TestEachKeyGoesToItsOwnService(t *testing.T) {
	t.Setenv("OPENAI_BASE_URL", "")
	t.Setenv("OPENAI_API_KEY", "openai\n")
	t.Setenv("GEMINI_API_KEY", "gemini")
	t.Setenv("TURNOUT_API_KEY", "other")
	for base, want := range map[string]string{
		"":                              "openai",
		"https://API.openai.com:443/v1": "openai",
		"https://generativelanguage.googleapis.com/v1beta/openai/": "gemini",
		"https://api.openai.com.example/v1":                        "other",
		"https://host.example/api.openai.com":                      "other",
		"http://localhost:8000/v1":                                 "other",
		"http://[::1]:8000/v1":                                     "other",
		"http://api.openai.com/v1":                                 "error: OPENAI_API_KEY is not sent over plain http",
		"http://host.example/v1":                                   "error: TURNOUT_API_KEY is not sent over plain http",
		"https://me:secret@host.example/v1":                        "error: the base URL cannot hold",
		"localhost:8000?secret":                                    "error: the base URL must look",
	} {
		c, err := openAIClient(base)
		got := fmt.Sprint("error: ", err)
		if err == nil {
			got = c.key
		}
		if !strings.HasPrefix(got, want) || strings.Contains(got, "secret") {
			t.Errorf("%q gave %q, want %q", base, got, want)
		}
	}
	t.Setenv("OPENAI_BASE_URL", "http://localhost:8000/v1")
	if _, err := openAIClient(""); err == nil {
		t.Error("OpenAI was chosen though the environment names another service")
	}
}

func TestTeamFileCannotRedirectAKey(t *testing.T) {
	t.Setenv(otherKeyVar, "other")
	for base, allowed := range map[string]bool{
		"https://eu.api.openai.com/v1": true, "https://NAMED.example/v2": true,
		"http://named.example/v1": false, "https://api.openai.com.example": false, "named.example": false,
	} {
		if err := CheckTeamURL(base, "https://named.example/v1"); (err == nil) != allowed {
			t.Errorf("%s gave %v", base, err)
		}
	}
}

func TestOllamaAddress(t *testing.T) {
	t.Setenv(remoteVar, "")
	for host, want := range map[string]string{
		"":                     "http://127.0.0.1:11434",
		"0.0.0.0":              "http://127.0.0.1:11434",
		"localhost:1234/path":  "http://localhost:1234/path",
		"http://box.example":   "OLLAMA_HOST is box.example:80, so text would leave this machine",
		"http://me:pw@example": "cannot hold a user or password",
	} {
		t.Setenv("OLLAMA_HOST", host)
		base, err := ollamaAddress()
		got := fmt.Sprint(err)
		if err == nil {
			got = base.String()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q gave %q, want %q", host, got, want)
		}
	}
}

func TestKeyIsNotSentAcrossARedirect(t *testing.T) {
	t.Setenv("TURNOUT_API_KEY", "made-up-key")
	target := mock.New(t, nil)
	var sent string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent = r.Header.Get("Authorization")
		http.Redirect(w, r, target.URL+"/models", http.StatusTemporaryRedirect)
	}))
	defer server.Close()
	_, err := OpenOpenAI(t.Context(), "m", server.URL, ForChat)
	if Details(err).Status != 307 || sent != "Bearer made-up-key" || len(target.Bodies("/models")) > 0 {
		t.Errorf("sent %q and got %v", sent, err)
	}
}

func TestErrorsHoldNoSecret(t *testing.T) {
	t.Setenv("TURNOUT_API_KEY", "sk-SECRET-0123456789")
	const echo = `{"error":{"message":"Bad key sk-SECRET-0123456789, sk-SECRET-01..., sk-SEC***6789\nat /pathSECRETpath/models?token=querySECRET"}}`
	server := mock.New(t, mock.Routes{"/pathSECRETpath/models": mock.Reply(401, echo)})
	for _, want := range []string{"check TURNOUT_API_KEY", "cannot reach"} {
		_, err := OpenOpenAI(t.Context(), "m", server.URL+"/pathSECRETpath?token=querySECRET", ForChat)
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "SEC") || strings.Contains(got, "\n") {
			t.Errorf("got %s", got)
		}
		server.Close()
		transport.CloseIdleConnections()
	}
}

func TestModelLookUp(t *testing.T) {
	digests := map[string]bool{}
	for list, found := range map[string]bool{
		`{"data":[{"id":"models/m"}]}`:                                       true,
		`{"data":[{"id":"m","root":"org/a"}]}`:                               true,
		`{"data":[{"id":"m","root":"org/b"}]}`:                               true,
		`{"data":[{"id":"a.gguf","owned_by":"llamacpp","meta":{"size":5}}]}`: true,
		`{"data":[{"id":"other"}]}`:                                          false,
	} {
		o, err := OpenOpenAI(t.Context(), "m", mock.New(t, mock.Routes{"/models": mock.Reply(200, list)}).URL, ForChat)
		if err == nil {
			digests[o.Digest] = true
		}
		if (err == nil) != found || err != nil && !strings.Contains(err.Error(), "such as other") {
			t.Errorf("%s gave %v", list, err)
		}
	}
	if len(digests) != 4 {
		t.Errorf("four models have the digests %v", digests)
	}
}

var statuses = []struct {
	status       int
	header, body string
	kind         Kind
	wait         time.Duration
}{
	{429, "Retry-After=7", ``, Transient, 7 * time.Second},
	{429, "Retry-After-Ms=250", ``, Transient, 250 * time.Millisecond},
	{429, "Retry-After=Sat, 01 Jan 2000 00:00:09 GMT", ``, Transient, 9 * time.Second},
	{429, "Retry-After=1e300", ``, Transient, 24 * time.Hour},
	{429, "", `[{"error":{"message":"You exceeded your current quota","details":[{"retryDelay": "1.5s"}]}}]`, Transient, 1500 * time.Millisecond},
	{429, "", `[{"error":{"details":[{"violations":[{"quotaId": "GenerateRequestsPerDayPerProject"}]}]}}]`, QuotaSpent, 0},
	{429, "", `{"error":{"code":"insufficient_quota"}}`, QuotaSpent, 0},
	{503, "", `{"error":"server busy"}`, Transient, 0},
	{500, "", `{"error":"invalid JSON schema in format"}`, Failed, 0},
	{500, "", `{"error":"model runner has unexpectedly stopped"}`, Transient, 0},
	{500, "", `{"error":{"type":"exceed_context_size_error"}}`, TooLong, 0},
	{501, "", ``, Failed, 0},
	{400, "", `[{"error":{"message":"API key not valid"}}]`, Unauthorized, 0},
	{400, "", `[{"error":{"message":"Please pass a valid API key"}}]`, Unauthorized, 0},
	{403, "", `{"error":{"message": "Your API key was reported as leaked."}}`, Unauthorized, 0},
	{400, "", `{"message":"1 validation error, input: 'my API key expired'"}`, Refused, 0},
	{400, "", `[{"error":{"message":"The input token count (9) exceeds the maximum number of tokens allowed (8)."}}]`, TooLong, 0},
	{400, "", `{"message":"The decoder prompt (length 9) is longer than the maximum model length of 8."}`, TooLong, 0},
	{429, "", `{"error":{"message":"Request too large for m on tokens per min (TPM): Limit 8, Requested 9."}}`, TooLong, 0},
	{500, "", `{"error":"llama-server process has terminated: signal: killed"}`, Transient, 0},
	{500, "", `{"error":"an error was encountered while running the model: unexpected EOF"}`, Transient, 0},
	{400, "", `[]`, Refused, 0},
}

var local = &client{base: &url.URL{Scheme: "http", Host: "localhost"}, key: "made-up-key"}

func TestStatusErrors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, c := range statuses {
			name, value, _ := strings.Cut(c.header, "=")
			if e := local.statusError(c.status, http.Header{name: {value}}, []byte(c.body)); e.Kind != c.kind || e.Wait != c.wait {
				t.Errorf("%+v gave %#v", c, e)
			}
		}
	})
}

func FuzzStatusError(f *testing.F) {
	for _, c := range statuses {
		f.Add(c.body+local.key, "7")
		f.Add(c.body, "NaN")
	}
	f.Fuzz(func(t *testing.T, body, after string) {
		e := local.statusError(429, http.Header{"Retry-After": {after}}, []byte(body))
		if e.Wait < 0 || strings.Contains(e.Message, local.key) || strings.ContainsAny(e.Message, "\n\x1b") {
			t.Errorf("got %#v", e)
		}
	})
}

func TestRetry(t *testing.T) {
	for _, c := range []struct {
		fault       Error
		tries       int
		least, most time.Duration
	}{
		{Error{Kind: Transient, Wait: 10 * time.Second}, 4, 30 * time.Second, 30 * time.Second},
		{Error{Kind: Transient}, 4, 2 * time.Second, 5 * time.Second},
		{Error{Kind: Transient, Wait: time.Hour}, 1, 0, 0},
		{Error{Kind: QuotaSpent, Wait: time.Second}, 1, 0, 0},
		{Error{Kind: Failed, Status: 500}, 1, 0, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			start, tries := time.Now(), 0
			err := Retry(t.Context(), Timeout, Tries, func(context.Context) error {
				tries++
				return &c.fault
			})
			if took := time.Since(start); !errors.Is(err, &c.fault) || tries != c.tries || took < c.least || took > c.most {
				t.Errorf("%+v: %d tries in simulated %v gave %v", c, tries, took, err)
			}
		})
	}
}

func TestTaskPrefix(t *testing.T) {
	for name, want := range map[string]string{
		"jeffh/intfloat-multilingual-e5-large:f16": "query: ",
		"intfloat/multilingual-e5-large-instruct":  instruction + " ",
		"Qwen/Qwen3-Embedding-0.6B":                instruction,
		"embeddinggemma:300m":                      "task: classification | query: ",
		"text-embedding-3-small":                   "",
	} {
		if got := taskPrefix(name); got != want {
			t.Errorf("%s has the prefix %q, want %q", name, got, want)
		}
	}
}

// FuzzLookUp gives one reply to every look-up: the lists of both APIs, Ollama's show and llama.cpp's props.
func FuzzLookUp(f *testing.F) {
	f.Add(`{"data":[{"id":"m:latest","owned_by":"library"}],"models":[{"name":"m:latest","digest":"d"}],"capabilities":["completion"],` +
		`"model_info":{"general.architecture":"a","a.context_length":512}}`)
	f.Add(`{"data":[{"id":"a.gguf","owned_by":"llamacpp","meta":{"size":5}}],"chat_template_caps":{"supports_tools":false}}`)
	f.Add(`{"data":[{"id":"a\nb","root":"c"}]}`)
	f.Add(`{"data":[{"id":"m","owned_by":"library"}],"model_info":{"general.architecture":"a","a.context_length":-1}}`)
	var next atomic.Value
	reply := func(mock.Body) (int, any) { return 200, next.Load() }
	server := mock.New(f, mock.Routes{"/v1/models": reply, "/api/tags": reply, "/api/show": reply, "/props": reply})
	f.Fuzz(func(t *testing.T, body string) {
		next.Store(body)
		o, err := OpenOpenAI(t.Context(), "m", server.URL+"/v1", ForChat)
		if err != nil && strings.ContainsAny(err.Error(), "\n\x1b") || err == nil && (o.Name != "m" || o.Ollama != nil && o.Ollama.Window < 0) {
			t.Errorf("got %+v, %v", o, err)
		}
	})
}
