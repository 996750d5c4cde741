package llm

import (
	"math"
	"unicode"
	"unicode/utf8"
)

// turnTokens is what a chat template adds to each message and before the reply.
const turnTokens = 5

// EstimateTokens guesses a text's length in tokens. The weights follow
// SmolLM2's small vocabulary, so they err high for the larger ones
// of paid models, above all outside English.
func EstimateTokens(text string) int {
	var tokens float64
	for _, r := range text {
		switch {
		case r == ' ':
			tokens += 0.1
		case r >= utf8.RuneSelf:
			tokens += 0.85 * float64(utf8.RuneLen(r)-1)
		case unicode.IsUpper(r):
			tokens += 0.4
		case unicode.IsLetter(r):
			tokens += 0.22
		case unicode.IsDigit(r), r == '\n', r == '_':
			tokens++
		default:
			tokens += 0.85
		}
	}
	return int(math.Ceil(tokens))
}

// InputTokens returns the length of the prompt, given a way to count a text.
// The schema is left out, because local servers never show it to the model.
func (r Request) InputTokens(count func(string) int) int {
	tokens := turnTokens
	for _, m := range r.Messages {
		tokens += turnTokens + m.tokens(count)
	}
	for _, t := range r.Tools {
		tokens += count(`{"type":"function","function":{"name":"` + t.Name +
			`","description":"` + t.Description + `","parameters":` + string(t.Parameters) + `}}`)
	}
	return tokens
}

func (m Message) tokens(count func(string) int) int {
	tokens := count(m.Content)
	for _, call := range m.ToolCalls {
		tokens += turnTokens + count(call.Name) + count(string(call.Arguments))
	}
	return tokens
}

// EstimateUsage returns the usage of one call for which there are no counts.
func EstimateUsage(req Request, reply Reply) Usage {
	return Usage{
		Calls:        1,
		InputTokens:  req.InputTokens(EstimateTokens),
		OutputTokens: Message{Content: reply.Content, ToolCalls: reply.ToolCalls}.tokens(EstimateTokens),
		Estimated:    true,
	}
}
