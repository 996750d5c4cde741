// Package llm defines what turnout asks of a chat model.
// The packages beneath it are the implementations and wrappers.
package llm

import (
	"context"
	"encoding/json"
	"errors"
	"time"
)

var (
	// ErrNoTools is returned for a Request with Tools by a model that cannot
	// call them. The caller can ask again with a Schema.
	ErrNoTools = errors.New("the model cannot call tools")
	// ErrUnfinished is returned when the service gave up on a reply, as Ollama
	// does when a model repeats itself. The Reply holds what was said.
	ErrUnfinished = errors.New("the model did not finish its reply")
	// ErrThinking is returned when thinking used up MaxTokens before the answer.
	ErrThinking = errors.New("the model used up its reply on thinking")
)

// A Chat answers one conversation at a time. It is safe for concurrent use.
type Chat interface {
	// Name returns the model as the --llm flag takes it, such as "ollama:smollm2:135m".
	Name() string
	// Chat returns the model's reply. A failed call still reports, in its
	// Reply, the time and tokens that it is known to have used.
	Chat(ctx context.Context, req Request) (Reply, error)
}

// Traits are what wrappers need to know about a model.
type Traits struct {
	// Identity tells models apart by name, address and weights, as far as they are known.
	Identity string
	// Serial reports that the server answers one call at a time, so that more would only wait there.
	Serial bool
}

// TraitsOf asks a Chat that has a Traits method. Any other is known by its name.
func TraitsOf(chat Chat) Traits {
	if known, ok := chat.(interface{ Traits() Traits }); ok {
		return known.Traits()
	}
	return Traits{Identity: chat.Name()}
}

// Roles of a Message.
const (
	System    = "system"
	User      = "user"
	Assistant = "assistant"
	ToolRole  = "tool"
)

// A Request is a conversation and the form that its reply must take.
// It sets Schema or Tools, not both.
type Request struct {
	Messages []Message `json:"messages"`
	// Schema is a JSON Schema that binds the reply.
	Schema    json.RawMessage `json:"schema,omitempty"`
	Tools     []Tool          `json:"tools,omitempty"`
	MaxTokens int             `json:"max_tokens,omitempty"`
}

// A Message is one turn of a conversation.
type Message struct {
	Role      string     `json:"role"`
	Content   string     `json:"content"`
	ToolCalls []ToolCall `json:"tool_calls,omitempty"`
	// ToolCallID names the call that a ToolRole message answers.
	ToolCallID string `json:"tool_call_id,omitempty"`
}

// A Tool is a function that the model may call.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
}

// A ToolCall is the model's request to run a Tool.
type ToolCall struct {
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
	// Extra is data that the service wants back with the call, such as Gemini's thought signature.
	Extra json.RawMessage `json:"extra,omitempty"`
}

// A Reply is what the model said and what that took.
type Reply struct {
	Content   string     `json:"content"`
	ToolCalls []ToolCall `json:"tool_calls,omitempty"`
	// Cut reports that the reply ended at the token limit.
	Cut   bool  `json:"cut,omitempty"`
	Usage Usage `json:"usage"`
}

// Usage is what one or more calls took.
type Usage struct {
	Calls        int `json:"calls"`
	InputTokens  int `json:"input_tokens"`
	OutputTokens int `json:"output_tokens"`
	// Estimated reports that a service gave no counts, so they come from the text's length.
	Estimated bool `json:"estimated,omitempty"`
	// Replayed counts the calls answered from a recording, with their original tokens and time.
	Replayed int `json:"replayed,omitempty"`
	// Elapsed is the time spent on the service, retries included.
	Elapsed time.Duration `json:"elapsed_ns"`
}

// Add returns the usage of both together.
func (u Usage) Add(v Usage) Usage {
	return Usage{
		Calls:        u.Calls + v.Calls,
		InputTokens:  u.InputTokens + v.InputTokens,
		OutputTokens: u.OutputTokens + v.OutputTokens,
		Estimated:    u.Estimated || v.Estimated,
		Replayed:     u.Replayed + v.Replayed,
		Elapsed:      u.Elapsed + v.Elapsed,
	}
}

// Price is a service's rate in US dollars for a million tokens.
type Price struct {
	Input  float64 `json:"input"`
	Output float64 `json:"output"`
}

// Cost returns what the usage costs in US dollars.
func (p Price) Cost(u Usage) float64 {
	return (p.Input*float64(u.InputTokens) + p.Output*float64(u.OutputTokens)) / 1e6
}
