// Package openai chats with a model on an OpenAI-compatible server: OpenAI, Gemini, vLLM, llama.cpp or Ollama.
package openai

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/turnout-router/turnout/internal/service"
	"github.com/turnout-router/turnout/llm"
)

// A Chat is an llm.Chat on an OpenAI-compatible server. It has no deadline and does not retry: see llm/guard.
type Chat struct {
	model *service.OpenAI
	// quirks holds what the server has refused so far.
	quirks atomic.Uint32
}

// New checks the server, the key and the model, with no paid call. An empty baseURL means OpenAI.
func New(ctx context.Context, name, baseURL string) (*Chat, error) {
	model, err := service.OpenOpenAI(ctx, name, baseURL, service.ForChat)
	if err != nil {
		return nil, err
	}
	return &Chat{model: model}, nil
}

// Name implements llm.Chat.
func (c *Chat) Name() string { return "openai:" + c.model.Name }

// Traits describes the model to wrappers.
func (c *Chat) Traits() llm.Traits {
	return llm.Traits{Identity: c.model.Identity(c.Name(), c.model.Digest), Serial: c.model.Ollama != nil}
}

// Chat implements llm.Chat.
func (c *Chat) Chat(ctx context.Context, req llm.Request) (llm.Reply, error) {
	if len(req.Tools) > 0 && c.model.DropsTools {
		return llm.Reply{}, fmt.Errorf("%s: %w", c.Name(), llm.ErrNoTools)
	}
	start := time.Now()
	reply, err := c.exchange(ctx, req)
	reply.Usage.Calls, reply.Usage.Elapsed = 1, time.Since(start)
	if err == nil {
		err = c.checkWhole(ctx, req, reply.Usage)
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", c.Name(), err)
	}
	return reply, err
}

var noTools = regexp.MustCompile(`(?i)not support (tools|function)|(tools|tool use|function calling)\W* (is|are) not (supported|enabled)|enable-auto-tool-choice|tools param requires|endpoints found that support tool use`)

// exchange sends the request again without each part that the server refuses. A refusal is free.
func (c *Chat) exchange(ctx context.Context, req llm.Request) (llm.Reply, error) {
	for {
		known := quirk(c.quirks.Load())
		var resp completion
		err := c.model.Post(ctx, "chat/completions", encode(c.model.Name, req, known), &resp)
		if err == nil {
			return resp.decode(req, c.model.HideKey)
		}
		fault := service.Details(err)
		switch {
		case len(req.Tools) > 0 && noTools.MatchString(fault.Message):
			return llm.Reply{}, fmt.Errorf("%w: %w", llm.ErrNoTools, err)
		case fault.Kind != service.Refused:
			return llm.Reply{}, err
		case strings.Contains(fault.Message, "output limit was reached"):
			return llm.Reply{}, llm.ErrThinking
		}
		found := diagnose(fault.Message, req, known)
		if found == 0 {
			return llm.Reply{}, err
		}
		c.quirks.Or(uint32(found))
	}
}

// checkWhole refuses a reply to a prompt that Ollama's /v1 cut, which it does
// without a word. It cuts to the window, or drops whole messages until the rest fits.
func (c *Chat) checkWhole(ctx context.Context, req llm.Request, usage llm.Usage) error {
	const smallestWindow = 2048
	if c.model.Ollama == nil || req.InputTokens(func(s string) int { return len(s) }) < smallestWindow {
		return nil
	}
	window, estimate := c.model.Ollama.LoadedWindow(ctx), req.InputTokens(llm.EstimateTokens)
	if window == 0 || usage.InputTokens < window-1 && (estimate < window || usage.InputTokens > estimate*2/3) {
		return nil
	}
	return &service.Error{
		Kind:    service.TooLong,
		Message: fmt.Sprintf("Ollama's /v1 cuts prompts at %d tokens, and this one does not fit: use --llm ollama:%s", window, c.model.Name),
	}
}
