package ollama_test

import (
	"strings"
	"testing"

	"github.com/turnout-router/turnout/embedding"
	"github.com/turnout-router/turnout/embedding/embeddingtest"
	"github.com/turnout-router/turnout/embedding/ollama"
	mock "github.com/turnout-router/turnout/internal/service/servicetest"
	"github.com/turnout-router/turnout/internal/testenv"
)

func TestRealServer(t *testing.T) {
	testenv.Ollama(t, "all-minilm", "smollm2:135m")
	e, err := ollama.New(t.Context(), "All-MiniLM:latest")
	if err != nil {
		t.Fatal(err)
	}
	if id := e.Identity(); id.String() != "ollama:all-minilm" || len(id.Digest) != 64 || id.Dim != 384 {
		t.Errorf("identity %+v", id)
	}
	embeddingtest.Run(t, e)

	// Unknown characters make Ollama's own truncation fail.
	vectors, err := e.Embed(t.Context(), []string{"short", strings.Repeat("a ", 600), strings.Repeat("📦 ", 600)})
	if err != nil || vectors[0].Truncated || !vectors[1].Truncated || !vectors[2].Truncated {
		t.Errorf("long texts were not marked: %v", err)
	}
	for name, want := range map[string]string{"smollm2:135m": "not an embedding model", "absent": "run `ollama pull absent`"} {
		if _, err := ollama.New(t.Context(), name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestPrefixRetryAndBadText(t *testing.T) {
	var calls int
	server := mock.Ollama(t, "nomic-embed-text:latest", []string{"embedding"}, mock.Routes{"/api/embed": func(body mock.Body) (int, any) {
		if calls++; calls == 1 {
			return 503, `{"error":"server busy"}`
		}
		var vectors [][]float32
		for _, text := range body["input"].([]any) {
			if text == "classification: poison" {
				return 500, `{"error":"failed to encode response: json: unsupported value: NaN"}`
			}
			vectors = append(vectors, []float32{3, 4})
		}
		return 200, mock.Body{"embeddings": vectors}
	}})
	e, err := ollama.New(t.Context(), "nomic-embed-text")
	if err != nil {
		t.Fatal(err)
	}
	if want := (embedding.Identity{Backend: "ollama", Name: "nomic-embed-text", Digest: "d1", Prefix: "classification: ", Dim: 2}); e.Identity() != want {
		t.Errorf("identity %+v", e.Identity())
	}
	_, err = e.Embed(t.Context(), []string{"a", "b", "poison", "c"})
	// Two calls probed; then the whole, its halves and the text alone, none of them retried.
	if n := len(server.Bodies("/api/embed")); err == nil || !strings.Contains(err.Error(), `"poison"`) || n != 6 {
		t.Errorf("%d calls gave %v", n, err)
	}
}
