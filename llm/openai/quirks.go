package openai

import (
	"strings"

	"github.com/turnout-router/turnout/llm"
)

// A quirk is a set of things that a server refuses in a request.
type quirk uint32

const (
	// noTemperature and noMaxTokens are true of OpenAI's reasoning models.
	noTemperature quirk = 1 << iota
	noMaxTokens
	// noStrict is for a server that lacks strict mode, or a schema past that mode's limits.
	noStrict
	noSchema
	// noEmptyParameters is Gemini's refusal of an object without properties.
	noEmptyParameters
	// noSystem is true of Gemma, on Gemini and on vLLM.
	noSystem
)

// diagnose returns the quirk, not yet known, that a refusal's message points to, or 0.
func diagnose(message string, req llm.Request, known quirk) quirk {
	message = strings.ToLower(message)
	mentions := func(words ...string) bool {
		for _, word := range words {
			if strings.Contains(message, word) {
				return true
			}
		}
		return false
	}
	schema := req.Schema != nil && mentions("schema", "response_format", "strict", "json mode")
	for _, sign := range []struct {
		quirk
		seen bool
	}{
		{noTemperature, mentions("temperature")},
		{noMaxTokens, mentions("max_tokens") && mentions("max_completion_tokens", "unsupported", "unknown")},
		{noSystem, mentions("developer instruction is not enabled", "system role not supported")},
		{noStrict, schema},
		{noSchema, schema},
		{noEmptyParameters, len(req.Tools) > 0 && mentions("non-empty")},
	} {
		if sign.seen && known&sign.quirk == 0 {
			return sign.quirk
		}
	}
	return 0
}
