// Package servicetest provides mock model servers for tests of faults.
package servicetest

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// A Body is a decoded request.
type Body = map[string]any

// A Handler answers a request with a status and a body, which is sent as it is
// if a string, and otherwise as JSON. Status 0 drops the connection.
type Handler func(Body) (status int, reply any)

// Routes maps a path to its handler.
type Routes map[string]Handler

// Reply returns a handler that always gives the same answer.
func Reply(status int, reply any) Handler {
	return func(Body) (int, any) { return status, reply }
}

// A Server is a mock on the loopback address that lasts as long as its test.
type Server struct {
	*httptest.Server

	mu     sync.Mutex
	bodies map[string][]Body
}

// New starts a server. Its handlers run one at a time.
func New(t testing.TB, routes Routes) *Server {
	s := &Server{bodies: map[string][]Body{}}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body Body
		_ = json.NewDecoder(r.Body).Decode(&body) // a GET has none
		s.mu.Lock()
		defer s.mu.Unlock()
		s.bodies[r.URL.Path] = append(s.bodies[r.URL.Path], body)
		handler := routes[r.URL.Path]
		if handler == nil {
			http.NotFound(w, r)
			return
		}
		status, reply := handler(body)
		if status == 0 {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(status)
		if text, ok := reply.(string); ok {
			_, _ = io.WriteString(w, text)
		} else {
			_ = json.NewEncoder(w).Encode(reply)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

// Ollama starts a version 0.24.0 server that has one model, which reads 16,384
// tokens, and points OLLAMA_HOST at it. The routes add to or replace its own.
func Ollama(t testing.TB, model string, capabilities []string, routes Routes) *Server {
	info := Body{"general.architecture": "llama", "llama.context_length": 16384}
	all := Routes{
		"/api/version": Reply(http.StatusOK, Body{"version": "0.24.0"}),
		"/api/tags":    Reply(http.StatusOK, Body{"models": []Body{{"name": model, "digest": "d1"}}}),
		"/api/show":    Reply(http.StatusOK, Body{"capabilities": capabilities, "model_info": info}),
	}
	maps.Copy(all, routes)
	s := New(t, all)
	t.Setenv("OLLAMA_HOST", s.URL)
	return s
}

// Bodies returns the requests made to a path.
func (s *Server) Bodies(path string) []Body {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.bodies[path])
}
