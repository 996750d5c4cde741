// Package choose asks a chat model which intent a request has.
package choose

import (
	"context"
	"errors"
	"fmt"

	"github.com/turnout-router/turnout/llm"
)

// repairs is how many times a model is told what was wrong and asked again.
const repairs = 3

// ErrNoAnswer is returned when no try gave one of the offered answers.
var ErrNoAnswer = errors.New("no valid answer")

// An Option is an intent that the model may choose.
type Option struct{ Name, Description string }

// An Example is a labelled request. With no Intents it is out of scope.
type Example struct {
	Text    string
	Intents []string
}

// A Question asks for the intent of Text.
type Question struct {
	Text    string
	Options []Option
	// Examples are shown in order, except those whose answer the model could not give.
	Examples []Example
	// Several lets the answer name more than one intent.
	Several bool
	// Explain also asks for a one-sentence account. The messages stay the same,
	// and the account follows the choice. With AsTools it is whatever the model
	// says beside its call.
	Explain bool
	// AsTools offers the intents as functions to call, in place of a schema.
	AsTools bool
}

// An Answer is the model's choice.
type Answer struct {
	// Intents is empty when the model answered that none fits.
	Intents []string
	// SelfReport is the model's own account, which can be false.
	SelfReport string
	// Usage sums all tries, and is set when Ask fails too.
	Usage llm.Usage
}

// Ask puts the question to the model. A reply that names no offered answer is
// sent back up to three times; after that the error is ErrNoAnswer.
func Ask(ctx context.Context, chat llm.Chat, q Question) (Answer, error) {
	if len(q.Options) == 0 {
		return Answer{}, errors.New("no intents to choose from")
	}
	m := newMenu(q)
	req := m.request()
	var usage llm.Usage
	for try := 0; ; try++ {
		reply, err := chat.Chat(ctx, req)
		usage = usage.Add(reply.Usage)
		if err != nil && !errors.Is(err, llm.ErrUnfinished) {
			return Answer{Usage: usage}, err
		}
		answer, fault := m.read(reply)
		if fault == nil {
			answer.Usage = usage
			return answer, nil
		}
		if try == repairs {
			return Answer{Usage: usage}, fmt.Errorf("%s gave %w in %d tries: %w", chat.Name(), ErrNoAnswer, try+1, fault)
		}
		req.Messages = append(req.Messages, m.repair(reply, fault)...)
	}
}

// Estimate returns the tokens of asking once, from the real prompt and with no call.
func Estimate(q Question) llm.Usage {
	m := newMenu(q)
	var labels int
	for _, label := range m.labels {
		labels += llm.EstimateTokens(label)
	}
	usage := llm.EstimateUsage(m.request(), llm.Reply{Content: m.form()})
	usage.OutputTokens += labels / len(m.labels)
	if q.Explain && !q.AsTools {
		usage.OutputTokens += reasonTokens / 2
	}
	return usage
}

// Request returns what Ask sends first, so that a caller can look it up in a recording.
func Request(q Question) llm.Request { return newMenu(q).request() }
