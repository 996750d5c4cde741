package server

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/turnout-router/turnout/router"
)

// A message is huma's form of an input or output that has only a body.
type message[T any] struct{ Body T }

type health struct {
	Status string `json:"status" enum:"ok"`
}

var formats = map[string]huma.Format{
	"application/json": {Marshal: writeJSON, Unmarshal: json.Unmarshal},
	"json":             {Marshal: writeJSON, Unmarshal: json.Unmarshal},
}

// writeJSON ignores a client that has left, which huma would turn into a line in the log.
func writeJSON(w io.Writer, value any) error {
	err := encodeJSON(w, value)
	if _, left := errors.AsType[*net.OpError](err); left {
		return nil
	}
	return err
}

// addAPI adds the JSON endpoints and their OpenAPI description.
func (s *Server) addAPI(mux *http.ServeMux) {
	spec := &huma.OpenAPI{
		Info:       &huma.Info{Title: "turnout", Version: s.options.Version, Description: "Routes requests to intents, or abstains."},
		Components: &huma.Components{Schemas: newSchemas("#/components/schemas/")},
	}
	api := humago.New(mux, huma.Config{OpenAPI: spec, Formats: formats, Transformers: []huma.Transformer{plainProblem}})

	private := huma.Operation{Method: http.MethodGet, Errors: []int{http.StatusForbidden, http.StatusServiceUnavailable}}
	public := private
	if s.options.Token != "" {
		spec.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
		private.Security = []map[string][]string{{"token": {}}}
		private.Errors = append(private.Errors, http.StatusUnauthorized)
	}
	routing := private
	routing.Method, routing.Middlewares = http.MethodPost, huma.Middlewares{s.holdBody}
	routing.Errors = append([]int{
		http.StatusBadRequest, http.StatusRequestTimeout, http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType, http.StatusTooManyRequests,
	}, private.Errors...)
	// holdBody has read the body by then, and a deadline left on the connection would cancel a wait for the LLM.
	routing.MaxBodyBytes, routing.BodyReadTimeout, routing.SkipValidateBody = -1, -1, true

	named := func(op huma.Operation, id, path, summary string) huma.Operation {
		op.OperationID, op.Path, op.Summary = id, path, summary
		return op
	}
	huma.Register(api, named(routing, "route", "/v1/route", "Decide one request"), s.route)
	huma.Register(api, named(routing, "routeBatch", "/v1/route/batch", "Decide many requests, in order"), s.routeBatch)
	huma.Register(api, named(private, "model", "/v1/model", "Describe the model that is serving"), s.describeModel)
	huma.Register(api, named(public, "health", "/healthz", "Tell whether the process is alive"), s.alive)
	huma.Register(api, named(public, "ready", "/readyz", "Tell whether to send requests here"), s.ready)

	// huma's own handler fills its cache without a lock.
	encoded := sync.OnceValues(func() ([]byte, error) { return json.Marshal(spec) })
	mux.HandleFunc("GET /openapi.json", func(w http.ResponseWriter, r *http.Request) {
		data, err := encoded()
		if err != nil {
			refuse(w, r, http.StatusInternalServerError, err.Error())
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(data)
	})
}

func (s *Server) route(ctx context.Context, in *message[request]) (*message[router.Decision], error) {
	decisions, err := s.decide(ctx, []request{in.Body})
	if err != nil {
		return nil, statusError(err)
	}
	return &message[router.Decision]{decisions[0]}, nil
}

func (s *Server) routeBatch(ctx context.Context, in *message[batchRequest]) (*message[batchReply], error) {
	decisions, err := s.decide(ctx, in.Body.Requests)
	if err != nil {
		return nil, statusError(err)
	}
	return &message[batchReply]{batchReply{decisions}}, nil
}

func (s *Server) describeModel(context.Context, *struct{}) (*message[modelInfo], error) {
	return &message[modelInfo]{s.current.Load().info()}, nil
}

func (s *Server) alive(context.Context, *struct{}) (*message[health], error) {
	return &message[health]{health{"ok"}}, nil
}

func (s *Server) ready(ctx context.Context, in *struct{}) (*message[health], error) {
	if s.stopping.Load() {
		return nil, huma.Error503ServiceUnavailable("the server is shutting down")
	}
	return s.alive(ctx, in)
}

func statusError(err error) error {
	if errors.Is(err, errBusy) {
		return huma.ErrorWithHeaders(huma.Error429TooManyRequests(err.Error()), http.Header{"Retry-After": {retryAfter}})
	}
	return huma.Error503ServiceUnavailable(err.Error())
}

// plainProblem puts a fault's cause in "detail", and drops huma's copy of the body.
func plainProblem(_ huma.Context, _ string, value any) (any, error) {
	if problem, ok := value.(*huma.ErrorModel); ok && len(problem.Errors) > 0 {
		problem.Detail, problem.Errors = problem.Errors[0].Message, nil
	}
	return value, nil
}
