package benchmark

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/turnout-router/turnout/llm"
	"github.com/turnout-router/turnout/llm/guard"
	"github.com/turnout-router/turnout/llm/replay"
)

// A Stop is why an LLM could not be asked.
type Stop string

// The reasons to stop.
const (
	SpendLimit  Stop = "spend_limit"
	ServiceDown Stop = "service_down"
	NoTools     Stop = "not_supported"
	NoRecording Stop = "cannot_record"
)

func stopOf(err error) Stop {
	switch {
	case errors.Is(err, guard.ErrSpendLimit):
		return SpendLimit
	case errors.Is(err, guard.ErrCircuitOpen):
		return ServiceDown
	case errors.Is(err, llm.ErrNoTools):
		return NoTools
	case errors.Is(err, replay.ErrCannotRecord):
		return NoRecording
	}
	return ""
}

// Calls counts what this run asked of one LLM. A repair is a call; a retry is not.
type Calls struct {
	LLM string `json:"llm"`
	// Made counts the calls sent to the service, Failed those among them that got no reply.
	Made     int `json:"made"`
	Failed   int `json:"failed"`
	Replayed int `json:"replayed"`
	// Spent is the price of the calls made, in US dollars.
	Spent     float64 `json:"spent_usd"`
	LastError string  `json:"last_error,omitempty"`
}

type requestKey [sha256.Size]byte

func keyOf(req llm.Request) requestKey {
	data, _ := json.Marshal(req) // Package choose writes valid schemas.
	return sha256.Sum256(data)
}

// Grace is how long a call outlives a cancelled run. It is already paid for, so its reply should reach the recording.
const Grace = 20 * time.Second

// A meter counts calls, and makes each once: routers that ask the same
// question share its reply, or its failure.
type meter struct {
	inner   llm.Chat
	replies sync.Map

	mu    sync.Mutex
	calls Calls
	paid  llm.Usage
}

func (m *meter) chat(ctx context.Context, req llm.Request) (llm.Reply, error) {
	if err := ctx.Err(); err != nil {
		return llm.Reply{}, err
	}
	once, _ := m.replies.LoadOrStore(keyOf(req), sync.OnceValues(func() (llm.Reply, error) {
		lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
		defer cancel()
		defer context.AfterFunc(ctx, func() { time.AfterFunc(Grace, cancel) })()
		reply, err := m.inner.Chat(lasting, req)
		m.count(reply.Usage, err)
		return reply, err
	}))
	return once.(func() (llm.Reply, error))()
}

func (m *meter) count(usage llm.Usage, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if usage.Replayed > 0 {
		m.calls.Replayed++
		return
	}
	if m.paid = m.paid.Add(usage); stopOf(err) != "" {
		return
	}
	if m.calls.Made++; err != nil {
		m.calls.Failed, m.calls.LastError = m.calls.Failed+1, err.Error()
	}
}

// A turn is the llm.Chat of one row. It tells a call that was never made from
// one that failed, which a Decision does not.
type turn struct {
	*meter
	stop Stop
}

func (t *turn) Name() string { return t.inner.Name() }

func (t *turn) Chat(ctx context.Context, req llm.Request) (llm.Reply, error) {
	reply, err := t.chat(ctx, req)
	t.stop = stopOf(err)
	return reply, err
}
