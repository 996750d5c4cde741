package delegate

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/turnout-router/turnout/llm"
)

// A property is a name and its JSON Schema.
type property struct{ name, schema string }

// objectSchema keeps the order, which models answer in. A strict one requires
// every property, and any other only the first.
func objectSchema(strict bool, properties ...property) json.RawMessage {
	var names, members []string
	for _, p := range properties {
		names, members = append(names, p.name), append(members, llm.Quote(p.name)+":"+p.schema)
	}
	rest := llm.Quote(names[:1])
	if strict {
		rest = llm.Quote(names) + `,"additionalProperties":false`
	}
	return fmt.Appendf(nil, `{"type":"object","properties":{%s},"required":%s}`, strings.Join(members, ","), rest)
}

// decodeReply reads a reply that is one JSON object, perhaps in a code fence. An
// object amid prose does not count: it may be quoted from the text under review.
func decodeReply(content string, into any) error {
	content = strings.TrimPrefix(strings.Trim(llm.WithoutThinking(content), "`"), "json")
	if json.Unmarshal([]byte(content), into) != nil {
		return errors.New("the reply is not the JSON that was asked for, or was too long")
	}
	return nil
}
