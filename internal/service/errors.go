package service

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A Kind says what can be done about an Error.
type Kind int

const (
	// Failed is a fault of the service that a retry will not mend.
	Failed Kind = iota
	// Transient is a fault that may pass.
	Transient
	// Refused is a fault of this request alone.
	Refused
	// TooLong is a refusal of more text than the model reads.
	TooLong
	// Unauthorized is a missing or wrong key.
	Unauthorized
	// QuotaSpent is a daily quota or a balance that has run out.
	QuotaSpent
)

// An Error is a failed exchange with a server.
type Error struct {
	Kind Kind
	// Status is the HTTP status, or 0 if no whole reply came.
	Status int
	// Wait is how long the service asked to be left alone.
	Wait time.Duration
	// Unsent reports that no connection was made.
	Unsent  bool
	Message string
}

func (e *Error) Error() string { return e.Message }

// Details returns the Error in err, or a zero one, whose Kind is Failed.
func Details(err error) Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return *e
	}
	return Error{}
}

func (c *client) connectionError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	e := &Error{Kind: Transient, Message: "lost the connection to "}
	op, isOp := errors.AsType[*net.OpError](err)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		e.Kind, e.Unsent = Failed, true
	}
	if e.Unsent || isOp && op.Op == "dial" {
		e.Unsent, e.Message = true, "cannot reach "
	}
	if isOp {
		err = op.Err
	}
	e.Message += fmt.Sprintf("%s (%s)", c.origin(), c.printable(err.Error()))
	return e
}

// The services share no error codes, so these are their own words.
var (
	tooLong = regexp.MustCompile(`(?i)context[ _](length|size|window)|too (long|large)|` +
		`maximum (input|model) length|maximum number of tokens allowed|max_tokens_per_request`)
	// overRate is OpenAI's 429 for one request that holds more tokens than a whole minute allows.
	overRate    = regexp.MustCompile(`Request too large for`)
	quotaSpent  = regexp.MustCompile(`insufficient_quota|"quotaId":\s*"[^"]*PerDay`)
	runnerCrash = regexp.MustCompile(`runner has unexpectedly stopped|process (has terminated|no longer running)|encountered while running the model`)
	// badKey is narrow, because a refusal can quote a request that asks about API keys.
	badKey     = regexp.MustCompile(`(?i)"(message|error)":\s*"(API key (not valid|expired)|Please pass a valid API key|Incorrect API key|Your API key was reported)`)
	retryDelay = regexp.MustCompile(`"retryDelay":\s*"([0-9.]+)s"`)
)

func (c *client) statusError(status int, header http.Header, body []byte) *Error {
	e := &Error{Status: status, Wait: askedWait(header, body)}
	var advice string
	switch {
	case status/100 == 3:
		body, advice = nil, "redirects are not followed, so give the final address"
	case status == http.StatusUnauthorized, status/100 == 4 && badKey.Match(body):
		e.Kind, advice = Unauthorized, "check "+c.keyVar
	case status == http.StatusPaymentRequired, status == http.StatusTooManyRequests && quotaSpent.Match(body):
		e.Kind, advice = QuotaSpent, "the quota is spent, so wait for it to renew or raise it"
	case status == http.StatusTooManyRequests && overRate.Match(body):
		e.Kind = TooLong
	case status == http.StatusRequestTimeout, status == http.StatusTooManyRequests, status > http.StatusNotImplemented:
		e.Kind = Transient
	case status == http.StatusRequestEntityTooLarge, tooLong.Match(body):
		e.Kind = TooLong
	case status == http.StatusInternalServerError && (c.hosted || e.Wait > 0 || runnerCrash.Match(body)):
		e.Kind = Transient
	case status == http.StatusBadRequest, status == http.StatusUnprocessableEntity:
		e.Kind = Refused
	case status == http.StatusNotFound && !json.Valid(body):
		advice = "check the path of the address: an OpenAI-compatible one usually ends in /v1"
	}
	e.Message = fmt.Sprintf("%s answered %d: %s", c.origin(), status, cmp.Or(c.printable(complaint(body)), http.StatusText(status)))
	if advice != "" {
		e.Message = strings.TrimSuffix(e.Message, ".") + "; " + advice
	}
	return e
}

// complaint finds the message in an error body: Ollama's {"error": text},
// OpenAI's {"error": {"message": text}}, Gemini's array of those, or vLLM's {"message": text}.
func complaint(body []byte) string {
	var value any
	_ = json.Unmarshal(body, &value) // anything else is shown as it is
	for {
		switch v := value.(type) {
		case string:
			return v
		case map[string]any:
			if value = v["error"]; value == nil {
				value = v["message"]
			}
		case []any:
			value = append(v, nil)[0]
		default:
			return string(body)
		}
	}
}

// askedWait reads the wait from the headers or, for Gemini, from the body.
func askedWait(header http.Header, body []byte) time.Duration {
	const day = 24 * time.Hour
	after := header.Get("Retry-After")
	if when, err := http.ParseTime(after); err == nil {
		return min(max(time.Until(when), 0), day)
	}
	unit := time.Second
	if ms := header.Get("Retry-After-Ms"); ms != "" {
		after, unit = ms, time.Millisecond
	} else if found := retryDelay.FindSubmatch(body); after == "" && found != nil {
		after = string(found[1])
	}
	if n, err := strconv.ParseFloat(after, 64); err == nil && n > 0 {
		return time.Duration(min(n*float64(unit), float64(day)))
	}
	return 0
}
