package server

import (
	"bytes"
	"context"
	"encoding/json"
	"io"

	"github.com/danielgtaylor/huma/v2"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/turnout-router/turnout/router"
)

// ServeMCP offers the router as tools over MCP's stdio transport, until in or ctx ends.
func (s *Server) ServeMCP(ctx context.Context, in io.Reader, out io.Writer) error {
	server := mcp.NewServer(&mcp.Implementation{Name: "turnout", Version: s.options.Version}, nil)
	addTool(server, "route", "Find the intent of a request. Act on `intent` only when `status` is routed; otherwise the router abstains, and `guess` is only its best candidate.",
		func(ctx context.Context, r request) (router.Decision, error) {
			decisions, err := s.decide(ctx, []request{r})
			if err != nil {
				return router.Decision{}, err
			}
			return decisions[0], nil
		})
	addTool(server, "route_batch", "Find the intents of many requests, in order, as `route` does for one.",
		func(ctx context.Context, b batchRequest) (batchReply, error) {
			decisions, err := s.decide(ctx, b.Requests)
			return batchReply{decisions}, err
		})
	addTool(server, "model", "List the intents that the router chooses among.",
		func(context.Context, noArguments) (modelInfo, error) { return s.current.Load().info(), nil })
	err := server.Run(ctx, &mcp.IOTransport{Reader: io.NopCloser(in), Writer: nopCloser{out}})
	if ctx.Err() != nil {
		return nil //nolint:nilerr // being told to stop is the normal end
	}
	return err
}

type noArguments struct{}

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }

// addTool decodes and encodes as HTTP does. The SDK's typed tools would pass
// both through float64, which changes a long numeric id.
func addTool[In, Out any](server *mcp.Server, name, description string, call func(context.Context, In) (Out, error)) {
	tool := &mcp.Tool{
		Name: name, Description: description, InputSchema: inlineSchema[In](), OutputSchema: inlineSchema[Out](),
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true},
	}
	answer := func(ctx context.Context, arguments json.RawMessage) ([]byte, error) {
		if len(arguments) == 0 {
			arguments = []byte("{}")
		}
		var in In
		if err := json.Unmarshal(arguments, &in); err != nil {
			return nil, err
		}
		out, err := call(ctx, in)
		if err != nil {
			return nil, err
		}
		var encoded bytes.Buffer
		err = encodeJSON(&encoded, out)
		return bytes.TrimSpace(encoded.Bytes()), err
	}
	server.AddTool(tool, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		result := &mcp.CallToolResult{}
		if encoded, err := answer(ctx, req.Params.Arguments); err != nil {
			result.SetError(err)
		} else {
			result.StructuredContent, result.Content = json.RawMessage(encoded), []mcp.Content{&mcp.TextContent{Text: string(encoded)}}
		}
		return result, nil
	})
}

// inlineSchema returns a schema with no references, which some MCP hosts cannot follow.
func inlineSchema[T any]() *huma.Schema {
	registry := newSchemas("#/")
	var inline func(*huma.Schema) *huma.Schema
	inline = func(schema *huma.Schema) *huma.Schema {
		if schema.Ref != "" {
			schema = registry.SchemaFromRef(schema.Ref)
		}
		if schema.Items != nil {
			schema.Items = inline(schema.Items)
		}
		for name, property := range schema.Properties {
			schema.Properties[name] = inline(property)
		}
		return schema
	}
	return inline(schemaOf[T](registry))
}
