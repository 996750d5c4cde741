// Package replay records a chat model's replies as they arrive, so that a
// killed run resumes and a rerun is free. Wrap it around llm/guard, so that
// replayed calls count against no limit.
package replay

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"sync"

	"github.com/turnout-router/turnout/llm"
)

// A Chat answers from a Recording where it can, and records what it has to ask.
type Chat struct {
	inner     llm.Chat
	identity  string
	recording *Recording
	// asking maps a request's key to a channel that closes when its call ends.
	asking sync.Map
}

// New wraps a chat model. Several may share a Recording.
func New(chat llm.Chat, recording *Recording) *Chat {
	return &Chat{inner: chat, identity: llm.TraitsOf(chat).Identity, recording: recording}
}

// Name implements llm.Chat.
func (c *Chat) Name() string { return c.inner.Name() }

// Traits passes on those of the wrapped model.
func (c *Chat) Traits() llm.Traits { return llm.TraitsOf(c.inner) }

// Has reports whether the request would be answered for free.
func (c *Chat) Has(req llm.Request) bool {
	key, err := c.key(req)
	if err != nil {
		return false
	}
	_, found := c.recording.find(key)
	return found
}

// Chat implements llm.Chat. A replayed reply has its original tokens and time,
// and Usage.Replayed set. A reply that cannot be recorded is still returned,
// but from then on a request that is not in the recording gets ErrCannotRecord.
func (c *Chat) Chat(ctx context.Context, req llm.Request) (llm.Reply, error) {
	key, err := c.key(req)
	if err != nil {
		return llm.Reply{}, err
	}
	release, err := c.claim(ctx, key)
	if err != nil {
		return llm.Reply{}, err
	}
	defer release()
	if reply, found := c.recording.find(key); found {
		reply.Usage.Replayed = max(reply.Usage.Calls, 1)
		return reply, nil
	}

	if err := c.recording.ready(); err != nil {
		return llm.Reply{}, err
	}
	writable := c.recording.writable
	// A failed write also stops the calls that are waiting their turn further in.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(writable, cancel)()
	reply, err := c.inner.Chat(ctx, req)
	if err == nil {
		c.recording.add(entry{Version: version, Key: key, Model: c.Name(), Reply: &reply})
	} else if writable.Err() != nil {
		err = context.Cause(writable)
	}
	return reply, err
}

// claim waits for any call with the same key, so that equal requests are paid for once.
func (c *Chat) claim(ctx context.Context, key string) (release func(), err error) {
	done := make(chan struct{})
	for ctx.Err() == nil {
		other, busy := c.asking.LoadOrStore(key, done)
		if !busy {
			return func() {
				c.asking.Delete(key)
				close(done)
			}, nil
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

// key is part of the format: a change to it, or to llm.Request's JSON, orphans every recording.
func (c *Chat) key(req llm.Request) (string, error) {
	data, err := json.Marshal(req)
	sum := sha256.Sum256(append([]byte(c.identity+"\n"), data...))
	return hex.EncodeToString(sum[:]), err
}
