package ollama

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/ollama/ollama/api"

	"github.com/turnout-router/turnout/internal/service"
	"github.com/turnout-router/turnout/llm"
)

func encode(req llm.Request) (*api.ChatRequest, error) {
	wire := &api.ChatRequest{
		Format: req.Schema,
		Stream: new(false),
		Think:  &api.ThinkValue{Value: false},
		// Either would silently drop part of a long prompt.
		Truncate: new(false),
		Shift:    new(false),
	}
	// Ollama matches a result to its call by the tool's name.
	called := map[string]string{}
	for _, m := range req.Messages {
		message := api.Message{Role: m.Role, Content: m.Content, ToolCallID: m.ToolCallID}
		if m.Role == llm.ToolRole {
			message.ToolName = called[m.ToolCallID]
		}
		for i, call := range m.ToolCalls {
			called[call.ID] = call.Name
			function := api.ToolCallFunction{Index: i, Name: call.Name}
			// Arguments that are no object were the model's own mistake, and go back empty.
			_ = json.Unmarshal(call.Arguments, &function.Arguments)
			message.ToolCalls = append(message.ToolCalls, api.ToolCall{ID: call.ID, Function: function})
		}
		wire.Messages = append(wire.Messages, message)
	}
	for _, tool := range req.Tools {
		function := api.ToolFunction{Name: tool.Name, Description: tool.Description}
		if len(tool.Parameters) > 0 {
			if err := json.Unmarshal(tool.Parameters, &function.Parameters); err != nil {
				return nil, fmt.Errorf("parameters of tool %s: %w", tool.Name, err)
			}
		}
		wire.Tools = append(wire.Tools, api.Tool{Type: "function", Function: function})
	}
	return wire, nil
}

// flat reports whether a schema allows only an object with no object inside it.
func flat(schema json.RawMessage) bool {
	var object struct {
		Type                 string
		AdditionalProperties *bool
		Properties           map[string]struct {
			Type  string
			Items struct{ Type string }
		}
	}
	if json.Unmarshal(schema, &object) != nil || object.Type != "object" || object.AdditionalProperties == nil || *object.AdditionalProperties {
		return false
	}
	for _, p := range object.Properties {
		if !slices.Contains([]string{"string", "number", "integer", "boolean"}, cmp.Or(p.Items.Type, p.Type)) {
			return false
		}
	}
	return true
}

func decode(req llm.Request, resp *api.ChatResponse) (llm.Reply, error) {
	if resp == nil || !resp.Done && resp.Message.Role == "" {
		return llm.Reply{}, errors.New("the server sent no reply")
	}
	reply := llm.Reply{Content: resp.Message.Content, Cut: resp.DoneReason == "length"}
	for i, call := range resp.Message.ToolCalls {
		arguments, err := json.Marshal(call.Function.Arguments)
		if err != nil {
			return llm.Reply{}, err
		}
		id := cmp.Or(call.ID, service.CallID(req, i))
		reply.ToolCalls = append(reply.ToolCalls, llm.ToolCall{ID: id, Name: call.Function.Name, Arguments: arguments})
	}
	reply.Usage = llm.Usage{InputTokens: resp.PromptEvalCount, OutputTokens: resp.EvalCount}
	if resp.PromptEvalCount <= 0 || resp.EvalCount < 0 {
		reply.Usage = llm.EstimateUsage(req, reply)
	}
	switch {
	case !resp.Done:
		return reply, llm.ErrUnfinished
	case resp.Message.Thinking != "" && reply.ToolCalls == nil && reply.Cut:
		return reply, llm.ErrThinking
	}
	return reply, nil
}
