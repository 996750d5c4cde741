package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/turnout-router/turnout/router"
)

// The bodies of HTTP and MCP calls. Requests check themselves and stop at the
// first fault, where huma's validator would report every item of a hostile batch.

type request struct {
	_    struct{}        `additionalProperties:"true"`
	Text string          `json:"text" doc:"The request to route. A blank or oversized one gets the status invalid."`
	ID   json.RawMessage `json:"id,omitempty"`
}

func (r *request) UnmarshalJSON(data []byte) error {
	var fields struct {
		Text *string
		ID   json.RawMessage
	}
	if json.Unmarshal(data, &fields) != nil || fields.Text == nil {
		return errors.New(`a request is an object with a string "text", such as {"text": "where is my parcel"}`)
	}
	*r = request{Text: *fields.Text}
	if fields.ID == nil || string(fields.ID) == "null" {
		return nil
	}
	if bytes.ContainsAny(fields.ID[:1], "{[tf") {
		return errors.New(`"id" is a string or a number`)
	}
	r.ID = fields.ID
	return nil
}

type batchRequest struct {
	_        struct{}  `additionalProperties:"true"`
	Requests []request `json:"requests" nullable:"false"`
}

func (b *batchRequest) UnmarshalJSON(data []byte) error {
	// Decoding into an array skips the items past its end.
	var fields struct {
		Requests *[maxBatch + 1]json.RawMessage
	}
	if json.Unmarshal(data, &fields) != nil || fields.Requests == nil {
		return errors.New(`a batch is an object with a list "requests", such as {"requests": [{"text": "where is my parcel"}]}`)
	}
	if fields.Requests[maxBatch] != nil {
		return fmt.Errorf("a batch holds at most %d requests: split it", maxBatch)
	}
	b.Requests = nil
	for i := 0; fields.Requests[i] != nil; i++ {
		var r request
		if err := r.UnmarshalJSON(fields.Requests[i]); err != nil {
			return fmt.Errorf("requests[%d]: %w", i, err)
		}
		b.Requests = append(b.Requests, r)
	}
	return nil
}

type batchReply struct {
	Decisions []router.Decision `json:"decisions" nullable:"false" doc:"One for each request, in order."`
}

type modelInfo struct {
	Intents    []intentInfo `json:"intents" nullable:"false"`
	Threshold  float64      `json:"threshold" doc:"The confidence that a local rung needs in order to answer."`
	Evidence   string       `json:"evidence" doc:"What supports the threshold: assumed, estimated or certified."`
	DataDigest string       `json:"data_digest" doc:"SHA-256 of the training rows."`
	LoadedAt   time.Time    `json:"loaded_at"`
}

type intentInfo struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
}

func (l *loaded) info() modelInfo {
	m := l.local.Model()
	info := modelInfo{Threshold: m.Threshold, Evidence: m.Origin.Evidence, DataDigest: m.Origin.Digest, LoadedAt: l.at.UTC()}
	for _, intent := range m.Intents {
		info.Intents = append(info.Intents, intentInfo{intent.Name, intent.Description})
	}
	return info
}

// encodeJSON writes a line as `turnout route --json` does.
func encodeJSON(to io.Writer, value any) error {
	encoder := json.NewEncoder(to)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
