package choose

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/turnout-router/turnout/llm"
)

// read checks a reply against the menu. Its error is worded for the model and the user alike.
func (m menu) read(reply llm.Reply) (Answer, error) {
	var labels []string
	reason := reply.Content
	if m.AsTools {
		for _, call := range reply.ToolCalls {
			labels = append(labels, call.Name)
		}
		if labels == nil {
			return Answer{}, errors.New("no tool was called")
		}
	} else if labels, reason = decode(reply.Content); labels == nil {
		return Answer{}, errors.New("the reply is not the JSON that was asked for")
	}

	var answer Answer
	for _, label := range labels {
		i := m.find(label)
		if i < 0 {
			return Answer{}, fmt.Errorf("%s is not a listed intent", llm.Quote(clip(label, echoRunes)))
		}
		if i < len(m.Options) && !slices.Contains(answer.Intents, m.Options[i].Name) {
			answer.Intents = append(answer.Intents, m.Options[i].Name)
		}
	}
	if !m.Several && slices.ContainsFunc(labels, func(l string) bool { return m.find(l) != m.find(labels[0]) }) {
		return Answer{}, errors.New("the reply names more than one intent")
	}
	if m.Explain {
		answer.SelfReport = strings.TrimSpace(reason)
	}
	return answer, nil
}

// decode reads the first JSON object in a reply, past any thinking or code fence.
// It goes key by key, so that a reason cut off by the token limit does not
// undo the choice before it. labels is nil if there is no whole choice.
func decode(content string) (labels []string, reason string) {
	_, content, _ = strings.Cut(llm.WithoutThinking(content), "{")
	content = "{" + content
	dec := json.NewDecoder(strings.NewReader(content))
	_, _ = dec.Token() // the brace above
	for dec.More() {
		key, err := dec.Token()
		if err != nil {
			break
		}
		rest := content[dec.InputOffset():]
		var value any
		if dec.Decode(&value) != nil {
			if _, cut, ok := strings.Cut(rest, `"`); ok && key == "reason" {
				reason = cut + "…"
			}
			break
		}
		switch key {
		case "reason":
			reason, _ = value.(string)
		case "intent", "intents":
			more := stringsOf(value)
			if more == nil {
				return nil, ""
			}
			labels = append(more, labels...)
		}
	}
	return labels, reason
}

// stringsOf returns a string or a list of them as a list, and anything else as nil.
func stringsOf(value any) []string {
	items, ok := value.([]any)
	if !ok {
		items = []any{value}
	}
	list := make([]string, len(items))
	for i, item := range items {
		if list[i], ok = item.(string); !ok {
			return nil
		}
	}
	return list
}
