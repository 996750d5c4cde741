// Package llmtest provides a scripted llm.Chat for tests of faults.
package llmtest

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/turnout-router/turnout/llm"
)

// A Step answers one call.
type Step func(ctx context.Context, req llm.Request) (llm.Reply, error)

// Usage is what Say and Call report.
var Usage = llm.Usage{Calls: 1, InputTokens: 100, OutputTokens: 10, Elapsed: time.Millisecond}

// Say replies with the given text.
func Say(content string) Step {
	return func(context.Context, llm.Request) (llm.Reply, error) {
		return llm.Reply{Content: content, Usage: Usage}, nil
	}
}

// Call replies with a call of a tool, whose arguments are JSON.
func Call(tool, arguments string) Step {
	return func(context.Context, llm.Request) (llm.Reply, error) {
		call := llm.ToolCall{ID: "call_" + tool, Name: tool, Arguments: json.RawMessage(arguments)}
		return llm.Reply{ToolCalls: []llm.ToolCall{call}, Usage: Usage}, nil
	}
}

// Fail returns the error, having used time and no tokens.
func Fail(err error) Step {
	return func(context.Context, llm.Request) (llm.Reply, error) {
		return llm.Reply{Usage: llm.Usage{Calls: 1, Elapsed: Usage.Elapsed}}, err
	}
}

// Hang gives no reply until the context ends.
func Hang() Step {
	return func(ctx context.Context, req llm.Request) (llm.Reply, error) {
		<-ctx.Done()
		return Fail(ctx.Err())(ctx, req)
	}
}

// A Chat takes its steps in order, and repeats the last one.
type Chat struct {
	steps []Step

	mu       sync.Mutex
	requests []llm.Request
}

// New returns a Chat with at least one step.
func New(steps ...Step) *Chat { return &Chat{steps: steps} }

// Name implements llm.Chat.
func (*Chat) Name() string { return "test:scripted" }

// Chat implements llm.Chat.
func (c *Chat) Chat(ctx context.Context, req llm.Request) (llm.Reply, error) {
	c.mu.Lock()
	step := c.steps[min(len(c.requests), len(c.steps)-1)]
	c.requests = append(c.requests, req)
	c.mu.Unlock()
	return step(ctx, req)
}

// Requests returns what was asked so far.
func (c *Chat) Requests() []llm.Request {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.requests)
}
