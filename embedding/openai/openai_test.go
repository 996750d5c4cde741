package openai_test

import (
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/turnout-router/turnout/embedding/embeddingtest"
	"github.com/turnout-router/turnout/embedding/openai"
	mock "github.com/turnout-router/turnout/internal/service/servicetest"
	"github.com/turnout-router/turnout/internal/testenv"
)

func TestRealServer(t *testing.T) {
	base := testenv.Ollama(t, "all-minilm", "smollm2:135m") + "/v1"
	e, err := openai.New(t.Context(), "all-minilm", base)
	if err != nil {
		t.Fatal(err)
	}
	if id := e.Identity(); id.String() != "openai:all-minilm" || len(id.Digest) != 64 || id.Dim != 384 {
		t.Errorf("identity %+v", id)
	}
	embeddingtest.Run(t, e)
	vectors, err := e.Embed(t.Context(), []string{strings.Repeat("delivery ", 70), strings.Repeat("a ", 600)})
	if err != nil || vectors[0].Truncated || !vectors[1].Truncated {
		t.Errorf("only the second text is too long: %v", err)
	}
	if _, err := openai.New(t.Context(), "smollm2:135m", base); err == nil || !strings.Contains(err.Error(), "not an embedding model") {
		t.Errorf("a chat model gave %v", err)
	}
}

func open(t testing.TB, handler mock.Handler) *openai.Embedder {
	t.Helper()
	e, err := openai.New(t.Context(), "m", mock.New(t, mock.Routes{"/embeddings": handler}).URL)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// lengths answers as Gemini does, with no usage and no index 0, and backwards. A vector is (1, bytes).
func lengths(body mock.Body) (int, any) {
	texts := body["input"].([]any)
	if len(texts) > 100 || len(body) != 2 {
		return 403, `[{"error":{"message":"too many texts, or an unknown field"}}]`
	}
	data := make([]mock.Body, len(texts))
	for i, text := range texts {
		data[i] = mock.Body{"embedding": []int{1, len(text.(string))}, "index": i}
	}
	delete(data[0], "index")
	slices.Reverse(data)
	return 200, mock.Body{"data": data}
}

func TestGemini(t *testing.T) {
	var texts []string
	for i := range 250 {
		texts = append(texts, strings.Repeat("a", i+1))
	}
	vectors, err := open(t, lengths).Embed(t.Context(), texts)
	if err != nil {
		t.Fatal(err)
	}
	for i, v := range vectors {
		if want := 1 / math.Hypot(1, float64(i+1)); math.Abs(float64(v.Values[0])-want) > 1e-6 {
			t.Fatalf("vector %d is %v, want it to start with %g", i, v.Values, want)
		}
	}
}

func TestRefusedLongTextIsShortened(t *testing.T) {
	for status, refusal := range map[int]string{
		400: `{"object":"error","message":"This model's maximum context length is 512 tokens."}`,
		500: `{"error":{"code":500,"message":"input is too large to process. increase the physical batch size","type":"server_error"}}`,
	} {
		e := open(t, func(body mock.Body) (int, any) {
			if slices.ContainsFunc(body["input"].([]any), func(text any) bool { return len(text.(string)) > 500 }) {
				return status, refusal
			}
			return lengths(body)
		})
		vectors, err := e.Embed(t.Context(), []string{"a", strings.Repeat("я", 1000), "b"})
		if err != nil || vectors[0].Truncated || !vectors[1].Truncated || vectors[2].Truncated {
			t.Errorf("%d: got %v, %v", status, vectors, err)
		}
	}
}

func TestBadVectorsAreRefused(t *testing.T) {
	for _, reply := range []string{
		`{"data":[{"embedding":[1,2]}]}`,
		`{"data":[{"embedding":[1,2]},{"embedding":[1,2,3]}]}`,
		`{"data":[{"embedding":[1,2]},{"embedding":[0,0]}]}`,
		`{"data":[{"embedding":[1,2],"index":1},{"embedding":[1,2],"index":1}]}`,
		`{"data":[{"embedding":[1,2]},{"embedding":[1,2],"index":2}]}`,
		`{"data":[{"embedding":[1,2]},{"embedding":[1,1e99]}]}`,
		`<html>`,
	} {
		e := open(t, func(body mock.Body) (int, any) {
			if len(body["input"].([]any)) == 1 {
				return lengths(body)
			}
			return 200, reply
		})
		if vectors, err := e.Embed(t.Context(), []string{"a", "b"}); err == nil {
			t.Errorf("%s gave %v", reply, vectors)
		}
	}
}

func TestAliasKeepsItsPrefix(t *testing.T) {
	for list, want := range map[string]string{
		`{"data":[{"id":"me/mine:latest","owned_by":"me"}]}`:                          "classification: ",
		`{"data":[{"id":"me/mine","owned_by":"vllm","root":"intfloat/e5-small-v2"}]}`: "query: ",
		`{"data":[{"id":"me/mine","owned_by":"me"}]}`:                                 "",
	} {
		server := mock.Ollama(t, "me/mine:latest", nil, mock.Routes{
			"/api/show":      mock.Reply(200, `{"model_info":{"general.basename":"nomic-embed-text"}}`),
			"/v1/models":     mock.Reply(200, list),
			"/v1/embeddings": mock.Reply(200, `{"data":[{"embedding":[1]}]}`),
		})
		if e, err := openai.New(t.Context(), "me/mine", server.URL+"/v1"); err != nil || e.Identity().Prefix != want {
			t.Errorf("%s gave %+v, %v; want the prefix %q", list, e, err, want)
		}
	}
}

func FuzzVectors(f *testing.F) {
	for _, body := range []string{
		`{"data":[{"index":1,"embedding":[3,4]},{"embedding":[1e-45,0]}],"usage":{"prompt_tokens":2}}`,
		`{"data":[{"index":0,"embedding":null},{"index":0,"embedding":[3e38,3e38]}]}`, `{"data":[{"embedding":"AACAPw=="}]}`,
	} {
		f.Add(body)
	}
	var next atomic.Value
	next.Store(`{"data":[{"embedding":[1,0]}]}`)
	e := open(f, func(mock.Body) (int, any) { return 200, next.Load() })
	f.Fuzz(func(t *testing.T, body string) {
		next.Store(body)
		vectors, err := e.Embed(t.Context(), []string{"a", "b"})
		if err == nil && len(vectors) != 2 || err != nil && strings.Contains(err.Error(), "\n") {
			t.Fatalf("got %v, %v", vectors, err)
		}
		for _, v := range vectors {
			if len(v.Values) != 2 || !(math.Abs(math.Hypot(float64(v.Values[0]), float64(v.Values[1]))-1) < 1e-6) {
				t.Errorf("%v is no unit vector of 2 values", v.Values)
			}
		}
	})
}
