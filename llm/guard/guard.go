// Package guard wraps a chat model with a deadline, bounded concurrency,
// retries, a circuit breaker and a cap on spending.
package guard

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/turnout-router/turnout/internal/service"
	"github.com/turnout-router/turnout/llm"
)

const (
	// replyTokens bounds a reply under a budget when the request does not.
	replyTokens = 2048
	// thinkingTokens is the room added for a model that thinks before it answers.
	thinkingTokens = 4096
)

// Options are a Chat's limits. The zero value has the defaults and no cap on spending.
type Options struct {
	// Timeout is the deadline of a call with its retries, from when its turn comes. The default is 3 minutes.
	Timeout time.Duration
	// Concurrency is the most calls at once. The default is 4, or 1 for a server that answers one at a time.
	Concurrency int
	// Tries is the most attempts at a call whose faults are transient. The default is 4.
	Tries int
	// Cooldown is how long the circuit stays open. The default is 30 seconds.
	Cooldown time.Duration
	Price    llm.Price
	// Budget caps spending at Price. Several Chats may share one.
	Budget *Budget
}

// A Chat is a guarded llm.Chat. Its Usage counts one call however many retries it
// took, and leaves out the time spent waiting for a turn or for the budget.
type Chat struct {
	inner   llm.Chat
	options Options
	slots   *semaphore.Weighted
	breaker breaker

	mu   sync.Mutex
	used llm.Usage
	// thinks is set once the model has used up a reply on thinking.
	thinks bool
	// excess is the most by which a call has cost more than its request could explain.
	excess float64
}

// New guards a chat model.
func New(chat llm.Chat, options Options) *Chat {
	concurrency := 4
	if llm.TraitsOf(chat).Serial {
		concurrency = 1
	}
	options.Concurrency = cmp.Or(max(options.Concurrency, 0), concurrency)
	options.Timeout = cmp.Or(options.Timeout, service.Timeout)
	options.Tries = cmp.Or(options.Tries, service.Tries)
	return &Chat{
		inner:   chat,
		options: options,
		slots:   semaphore.NewWeighted(int64(options.Concurrency)),
		breaker: breaker{cooldown: cmp.Or(options.Cooldown, 30*time.Second)},
	}
}

// Name implements llm.Chat.
func (c *Chat) Name() string { return c.inner.Name() }

// Traits passes on those of the guarded model.
func (c *Chat) Traits() llm.Traits { return llm.TraitsOf(c.inner) }

// Spent returns what this model's calls have cost, in US dollars.
func (c *Chat) Spent() float64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.options.Price.Cost(c.used)
}

// Chat implements llm.Chat. A call that the budget or the breaker stops has no Usage.
func (c *Chat) Chat(ctx context.Context, req llm.Request) (llm.Reply, error) {
	if err := c.slots.Acquire(ctx, 1); err != nil {
		return llm.Reply{}, err
	}
	defer c.slots.Release(1)
	trial, err := c.breaker.admit()
	if err != nil {
		return llm.Reply{}, err
	}
	if c.options.Budget != nil {
		req.MaxTokens = cmp.Or(req.MaxTokens, replyTokens)
	}
	c.mu.Lock()
	hadRoom := c.thinks
	c.mu.Unlock()
	reply, err := c.call(ctx, req)
	if errors.Is(err, llm.ErrThinking) && !hadRoom {
		first := reply.Usage
		reply, err = c.call(ctx, req)
		reply.Usage = reply.Usage.Add(first)
	}
	// A caller's own cancellation says nothing about the service.
	c.breaker.report(err, trial, ctx.Err() == nil && !errors.Is(err, ErrSpendLimit))
	return reply, err
}

// call makes one call with its retries. Each try has its own hold on the budget.
func (c *Chat) call(ctx context.Context, req llm.Request) (llm.Reply, error) {
	h, err := c.reserve(ctx, req)
	if err != nil {
		return llm.Reply{}, err
	}
	var reply llm.Reply
	var usage llm.Usage
	start := time.Now()
	err = service.Retry(ctx, c.options.Timeout, c.options.Tries, func(ctx context.Context) (err error) {
		if h == nil {
			asked := time.Now()
			h, err = c.reserve(ctx, req)
			start = start.Add(time.Since(asked))
			if err != nil {
				return err
			}
		}
		reply, err = c.inner.Chat(ctx, h.request)
		usage = usage.Add(reply.Usage)
		c.settle(h, reply.Usage, err)
		h = nil
		return err
	})
	usage.Calls, usage.Elapsed = 1, time.Since(start)
	reply.Usage = usage
	return reply, err
}

// A hold is money set aside for one try at a request.
type hold struct {
	request llm.Request
	// worst is the most that the request can explain, and amount is that with the known excess.
	worst, amount float64
}

// reserve holds the most that a try can cost: a token for each byte of the
// prompt, and the longest reply. Until the service has shown how it counts,
// it holds the whole budget, so that calls go one at a time.
func (c *Chat) reserve(ctx context.Context, req llm.Request) (*hold, error) {
	h := &hold{}
	err := c.options.Budget.reserve(ctx, func(left float64) (float64, bool) {
		c.mu.Lock()
		defer c.mu.Unlock()
		h.request = req
		if c.thinks && req.MaxTokens > 0 {
			h.request.MaxTokens += thinkingTokens
		}
		input := req.InputTokens(func(text string) int { return len(text) }) + len(req.Schema)
		h.worst = c.options.Price.Cost(llm.Usage{InputTokens: input, OutputTokens: h.request.MaxTokens})
		h.amount = h.worst + c.excess
		fits := h.amount <= left || h.amount == 0
		if c.used.InputTokens == 0 && h.amount > 0 {
			h.amount = left
		}
		return h.amount, fits
	})
	return h, err
}

func (c *Chat) settle(h *hold, usage llm.Usage, err error) {
	cost := c.options.Price.Cost(usage)
	c.mu.Lock()
	c.used = c.used.Add(usage)
	c.excess = max(c.excess, cost-h.worst)
	c.thinks = c.thinks || errors.Is(err, llm.ErrThinking)
	c.mu.Unlock()
	// A request that went out and got no answer may still be billed.
	var doubt float64
	if fault := service.Details(err); err != nil && cost == 0 && fault.Status == 0 && !fault.Unsent && !errors.Is(err, llm.ErrNoTools) {
		doubt = h.worst
	}
	c.options.Budget.settle(h.amount, cost, doubt)
}
