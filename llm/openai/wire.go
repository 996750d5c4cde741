package openai

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/turnout-router/turnout/internal/service"
	"github.com/turnout-router/turnout/llm"
)

type object = map[string]any

type toolCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name string `json:"name"`
		// Arguments is JSON in a string. Some servers send the object itself.
		Arguments json.RawMessage `json:"arguments"`
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

// encode sends as few fields as it can, because Gemini refuses those that it does not know.
func encode(model string, req llm.Request, quirks quirk) object {
	body := object{"model": model}
	if quirks&noTemperature == 0 {
		body["temperature"] = 0
	}
	switch {
	case req.MaxTokens == 0:
	case quirks&noMaxTokens == 0:
		body["max_tokens"] = req.MaxTokens
	default:
		body["max_completion_tokens"] = req.MaxTokens
	}
	switch {
	case req.Schema == nil:
	case quirks&noSchema == 0:
		schema := object{"name": "answer", "schema": req.Schema}
		if quirks&noStrict == 0 {
			schema["strict"] = true // without it OpenAI takes the schema as a hint
		}
		body["response_format"] = object{"type": "json_schema", "json_schema": schema}
	default:
		req.Messages = service.ShowSchema(req)
	}
	if quirks&noSystem != 0 {
		req.Messages = withoutSystem(req.Messages)
	}
	messages := make([]object, len(req.Messages))
	for i, m := range req.Messages {
		messages[i] = encodeMessage(m)
	}
	body["messages"] = messages

	var tools []object
	for _, tool := range req.Tools {
		function := object{"name": tool.Name, "description": tool.Description}
		var parameters struct{ Properties object }
		if json.Unmarshal(tool.Parameters, &parameters) == nil && (len(parameters.Properties) > 0 || quirks&noEmptyParameters == 0) {
			function["parameters"] = tool.Parameters
		}
		tools = append(tools, object{"type": "function", "function": function})
	}
	if tools != nil {
		body["tools"] = tools
	}
	return body
}

// withoutSystem moves the system message to the start of the turn that follows it.
func withoutSystem(messages []llm.Message) []llm.Message {
	if len(messages) < 2 || messages[0].Role != llm.System {
		return messages
	}
	rest := slices.Clone(messages[1:])
	rest[0].Content = messages[0].Content + "\n\n" + rest[0].Content
	return rest
}

func encodeMessage(m llm.Message) object {
	message := object{"role": m.Role}
	if m.Content != "" || m.ToolCalls == nil {
		message["content"] = m.Content
	}
	if m.ToolCallID != "" {
		message["tool_call_id"] = m.ToolCallID
	}
	var calls []toolCall
	for _, call := range m.ToolCalls {
		wire := toolCall{ID: call.ID, Type: "function", Extra: call.Extra}
		wire.Function.Name = call.Name
		// Arguments that are no object were the model's own mistake, and go back empty.
		arguments := "{}"
		if json.Unmarshal(call.Arguments, &object{}) == nil {
			arguments = string(call.Arguments)
		}
		wire.Function.Arguments, _ = json.Marshal(arguments) // strings always marshal
		calls = append(calls, wire)
	}
	if calls != nil {
		message["tool_calls"] = calls
	}
	return message
}

type completion struct {
	Choices []struct {
		Message struct {
			Content, Refusal string
			Reasoning        string
			ReasoningContent string     `json:"reasoning_content"`
			ToolCalls        []toolCall `json:"tool_calls"`
		}
		FinishReason string `json:"finish_reason"`
	}
	Usage struct {
		Prompt     uint32 `json:"prompt_tokens"`
		Completion uint32 `json:"completion_tokens"`
		Total      uint32 `json:"total_tokens"`
		Details    struct {
			Reasoning int `json:"reasoning_tokens"`
		} `json:"completion_tokens_details"`
	}
}

// decode passes all that the model wrote through hide.
func (c completion) decode(req llm.Request, hide func(string) string) (llm.Reply, error) {
	// Gemini bills thinking as output, but counts it only in the total.
	input, answer := int(c.Usage.Prompt), int(c.Usage.Completion)
	reply := llm.Reply{Usage: llm.Usage{InputTokens: input, OutputTokens: max(answer, int(c.Usage.Total)-input)}}
	if len(c.Choices) == 0 {
		return reply, errors.New("the server sent no reply")
	}
	message := c.Choices[0].Message
	reply.Content, reply.Cut = hide(cmp.Or(message.Content, message.Refusal)), c.Choices[0].FinishReason == "length"
	for i, call := range message.ToolCalls {
		reply.ToolCalls = append(reply.ToolCalls, llm.ToolCall{
			ID:        hide(cmp.Or(call.ID, service.CallID(req, i))),
			Name:      hide(call.Function.Name),
			Arguments: decodeArguments(call.Function.Arguments, hide),
			Extra:     call.Extra,
		})
	}
	thought := reply.Usage.OutputTokens > answer || c.Usage.Details.Reasoning > 0 || message.Reasoning+message.ReasoningContent != "" ||
		reply.Content == "" || strings.Contains(reply.Content, "<think>")
	if input == 0 {
		reply.Usage = llm.EstimateUsage(req, reply)
	}
	if thought && reply.Cut && reply.ToolCalls == nil {
		return reply, llm.ErrThinking
	}
	return reply, nil
}

// decodeArguments always returns JSON, so that the reply can be recorded. Broken arguments stay a string.
func decodeArguments(raw json.RawMessage, hide func(string) string) json.RawMessage {
	var text string
	if json.Unmarshal(raw, &text) != nil {
		text = string(raw)
	}
	if text = hide(cmp.Or(text, "{}")); json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	quoted, _ := json.Marshal(text) // strings always marshal
	return quoted
}
