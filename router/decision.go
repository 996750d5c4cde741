package router

import (
	"bytes"
	"encoding/json"

	"github.com/turnout-router/turnout/llm"
	"github.com/turnout-router/turnout/llm/choose"
)

// Status says what became of a request.
type Status string

// A request that is not Routed has no intent: there is no default route.
const (
	Routed     Status = "routed"
	Unsure     Status = "unsure"
	OutOfScope Status = "out_of_scope"
	// Invalid is a text that is blank or past the size limit.
	Invalid Status = "invalid"
	// Failed means that a service failed. Decision.Error says how.
	Failed Status = "error"
)

// The rungs of the ladder, from the cheapest.
const (
	RuleRung      = "rule"
	StaticRung    = "static"
	EmbeddingRung = "embedding"
	LLMRung       = "llm"
)

// A Decision is the router's answer to one request. In JSON an empty Intent,
// Guess or Rung is null, and so is the Confidence of an LLM's answer.
type Decision struct {
	// ID is for the caller to fill in.
	ID     json.RawMessage `json:"id,omitempty"`
	Text   string          `json:"text"`
	Status Status          `json:"status"`
	// Intent is the first of Intents, which is empty unless the request is Routed.
	Intent  string   `json:"intent"`
	Intents []string `json:"intents"`
	// Guess is the best intent whatever the status, and Rung is what produced it.
	Guess string `json:"guess"`
	// Confidence is the calibrated chance that the answer is right. It is 0 for an LLM's answer.
	Confidence float64 `json:"confidence"`
	Rung       string  `json:"rung"`
	// Reason is a fact that the router observed.
	Reason       string        `json:"reason"`
	Alternatives []Alternative `json:"alternatives"`
	// Truncated reports that the text was longer than the model reads.
	Truncated bool `json:"truncated,omitempty"`
	// Usage is set when the LLM was asked.
	Usage *llm.Usage `json:"usage,omitempty"`
	Error string     `json:"error,omitempty"`
	// Trace is set by a router made WithTrace.
	Trace *Trace `json:"trace,omitempty"`
}

// An Alternative is another intent that an application can offer.
type Alternative struct {
	Intent      string  `json:"intent"`
	Probability float64 `json:"probability"`
}

// A Trace shows how a decision came about. It is not for end users: the
// examples can be private and the LLM's account can be false.
type Trace struct {
	// Rungs holds each local rung's candidate, also past the rung that answered.
	Rungs      []Step    `json:"rungs"`
	Nearest    []Example `json:"nearest"`
	SelfReport string    `json:"self_report,omitempty"`
	// Question is what the LLM rung asks, or would ask.
	Question choose.Question `json:"-"`
}

// A Step is one rung's candidate.
type Step struct {
	Rung       string   `json:"rung"`
	Intents    []string `json:"intents"`
	Confidence float64  `json:"confidence"`
	// Threshold is the larger of the router's threshold and the rung's Floor.
	Threshold float64 `json:"threshold"`
	Floor     float64 `json:"floor"`
}

func (s Step) passes(threshold float64) bool {
	return s.Confidence > 0 && s.Confidence >= max(threshold, s.Floor)
}

// At returns the step that answers in the same router WithThreshold(threshold), if any does.
func (t *Trace) At(threshold float64) (Step, bool) {
	for _, step := range t.Rungs {
		if step.passes(threshold) {
			return step, true
		}
	}
	return Step{}, false
}

// An Example is a training text near the request. With no intents it is out of scope.
type Example struct {
	Text       string   `json:"text"`
	Intents    []string `json:"intents"`
	Similarity float64  `json:"similarity"`
}

// MarshalJSON implements json.Marshaler. Its result is one line, with the line end.
func (d Decision) MarshalJSON() ([]byte, error) {
	type plain Decision
	out := struct {
		ID         json.RawMessage `json:"id,omitempty"`
		Text       string          `json:"text"`
		Status     Status          `json:"status"`
		Intent     *string         `json:"intent"`
		Intents    []string        `json:"intents"`
		Guess      *string         `json:"guess"`
		Confidence *float64        `json:"confidence"`
		Rung       *string         `json:"rung"`
		plain
	}{d.ID, d.Text, d.Status, orNull(d.Intent), orEmpty(d.Intents), orNull(d.Guess), nil, orNull(d.Rung), plain(d)}
	out.Alternatives = orEmpty(d.Alternatives)
	if d.Rung != "" && d.Rung != LLMRung {
		out.Confidence = &d.Confidence
	}
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false) // The caller's encoder escapes, or not, as it was told to.
	err := encoder.Encode(out)
	return buffer.Bytes(), err
}

func orNull(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

func orEmpty[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}
