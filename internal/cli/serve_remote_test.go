package cli

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/turnout-router/turnout/embedding/ngram"
	"github.com/turnout-router/turnout/internal/service/servicetest"
	"github.com/turnout-router/turnout/router"
)

func TestServeOnARemoteEmbedder(t *testing.T) {
	for _, name := range []string{serveTokenVar, "TURNOUT_API_KEY"} {
		t.Setenv(name, "")
	}
	t.Setenv("TURNOUT_CACHE", t.TempDir())
	var down atomic.Bool
	service := servicetest.New(t, servicetest.Routes{"/embeddings": func(body servicetest.Body) (int, any) {
		if down.Load() {
			return 500, `{"error":"out of order"}`
		}
		var data []servicetest.Body
		for _, text := range body["input"].([]any) {
			data = append(data, servicetest.Body{"embedding": ngram.Vector(text.(string)).Values})
		}
		return 200, servicetest.Body{"data": data}
	}})
	model := filepath.Join(t.TempDir(), "model.turnout")
	serveCommandOutput(t, "train", serveRoutes, "--embedder", "openai:m", "--base-url", service.URL, "--rungs", "embedding", "-o", model)
	url, _ := serveStart(t, model, "--base-url", service.URL)

	const text = "where is my order 1042"
	var want router.Decision
	serveMust(t, json.Unmarshal(serveCommandOutput(t, "route", model, text, "--json", "--base-url", service.URL), &want))
	for _, failing := range []bool{false, true, false} {
		down.Store(failing)
		var got router.Decision
		serveMust(t, json.Unmarshal([]byte(serveCall(t, url+"/v1/route", serveRequest{Text: text})), &got))
		if failing && (got.Status != router.Failed || !strings.Contains(got.Error, "out of order")) {
			t.Errorf("with the service down, got %+v", got)
		}
		if !failing && (got.Guess == "" || got.Guess != want.Guess || got.Status != want.Status || got.Confidence != want.Confidence) {
			t.Errorf("got %+v, and route gives %+v", got, want)
		}
	}
}
