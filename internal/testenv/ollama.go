package testenv

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"
)

// Ollama returns the address of a real Ollama server that has the given models,
// such as "http://127.0.0.1:11434". Adding "/v1" gives its OpenAI-compatible base URL.
func Ollama(t testing.TB, models ...string) string {
	t.Helper()
	address := strings.TrimSuffix(cmp.Or(os.Getenv("OLLAMA_HOST"), "127.0.0.1:11434"), "/")
	if !strings.Contains(address, "://") {
		if !strings.Contains(address, ":") {
			address += ":11434"
		}
		address = "http://" + address
	}
	if !answers(t, address+"/api/version") {
		Missing(t, "Ollama is not running at %s", address)
	}
	for _, model := range models {
		if !answers(t, address+"/v1/models/"+model) {
			Missing(t, "Ollama lacks the model %s", model)
		}
	}
	return address
}

func answers(t testing.TB, url string) bool {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return false
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}
