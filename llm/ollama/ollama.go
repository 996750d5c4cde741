// Package ollama chats with a model on an Ollama server.
package ollama

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/ollama/ollama/api"
	"github.com/ollama/ollama/types/model"

	"github.com/turnout-router/turnout/internal/service"
	"github.com/turnout-router/turnout/llm"
)

const (
	firstWindow = 4096
	// unknownWindow stands in when the server does not say how much the model reads.
	unknownWindow = 32768
	// replyTokens bounds a reply when the request does not.
	replyTokens = 2048
)

// A Chat is an llm.Chat on Ollama. It has no deadline and does not retry: see llm/guard.
type Chat struct {
	model  *service.Ollama
	thinks bool
	// ignoresSchema marks a thinking model on a server that drops the schema when thinking is off.
	ignoresSchema bool
	// window is the num_ctx to send. It only grows, because each change reloads the model.
	window atomic.Int64
}

// New checks that the server of OLLAMA_HOST runs and has a chat model of this name.
func New(ctx context.Context, name string) (*Chat, error) {
	found, err := service.OpenOllama(ctx, name, service.ForChat)
	if err != nil {
		return nil, err
	}
	found.Window = cmp.Or(found.Window, unknownWindow)
	c := &Chat{model: found, thinks: slices.Contains(found.Capabilities, model.CapabilityThinking)}
	c.window.Store(int64(min(firstWindow, found.Window)))
	if c.thinks {
		// A version that cannot be read counts as old, which only lengthens the prompt.
		version, _ := found.API.Version(ctx)
		v := make([]int, 3)
		_, _ = fmt.Sscanf(version, "%d.%d.%d", &v[0], &v[1], &v[2])
		c.ignoresSchema = slices.Compare(v, []int{0, 31, 2}) < 0
	}
	return c, nil
}

// Name implements llm.Chat.
func (c *Chat) Name() string { return "ollama:" + c.model.Name }

// Traits describes the model to wrappers.
func (c *Chat) Traits() llm.Traits {
	return llm.Traits{Identity: c.model.Identity(c.Name(), c.model.Digest), Serial: true}
}

// Chat implements llm.Chat. A prompt is never cut: the window grows to hold
// it, and past the model's own length the call fails.
func (c *Chat) Chat(ctx context.Context, req llm.Request) (llm.Reply, error) {
	if len(req.Tools) > 0 && !c.model.Can(model.CapabilityTools) {
		return llm.Reply{}, fmt.Errorf("%s: %w", c.Name(), llm.ErrNoTools)
	}
	if c.ignoresSchema && req.Schema != nil {
		req.Messages = service.ShowSchema(req)
	}
	start := time.Now()
	reply, err := c.exchange(ctx, req)
	reply.Usage.Calls, reply.Usage.Elapsed = 1, time.Since(start)
	if err != nil {
		err = fmt.Errorf("%s: %w", c.Name(), err)
	}
	return reply, err
}

func (c *Chat) exchange(ctx context.Context, req llm.Request) (llm.Reply, error) {
	wire, err := encode(req)
	if err != nil {
		return llm.Reply{}, err
	}
	limit := cmp.Or(req.MaxTokens, replyTokens)
	wire.Model = c.model.Name
	wire.Options = map[string]any{"temperature": 0, "seed": 1, "repeat_penalty": 1, "num_predict": limit}
	stopAtBrace := !c.thinks && flat(req.Schema)
	if stopAtBrace {
		// Some models pad their JSON with white space, which can triple a short reply.
		// No JSON string holds these, so in a flat object they only follow the end.
		wire.Options["stop"] = []string{"}\n", "}\t"}
	}
	for {
		window := c.window.Load()
		wire.Options["num_ctx"] = window
		var resp *api.ChatResponse
		err := c.model.Clean(c.model.API.Chat(ctx, wire, func(r api.ChatResponse) error {
			if closed := r.Message.Content + "}"; stopAtBrace && r.DoneReason == "stop" && json.Valid([]byte(closed)) {
				r.Message.Content = closed // the server leaves out the stop string
			}
			resp = &r
			return nil
		}))
		full := service.Details(err).Kind == service.TooLong ||
			resp != nil && resp.DoneReason == "length" && resp.EvalCount < limit && int64(resp.PromptEvalCount+resp.EvalCount) >= window
		switch {
		case full && window < int64(c.model.Window):
			c.window.CompareAndSwap(window, min(2*window, int64(c.model.Window)))
		case full && err != nil:
			return llm.Reply{}, fmt.Errorf("the prompt is longer than the %d tokens that the model reads, so name a model that reads more: %w", window, err)
		case err != nil:
			return llm.Reply{}, err
		default:
			return decode(req, resp)
		}
	}
}
