// Package service holds what the clients of Ollama and OpenAI-compatible
// servers share: addresses and keys, HTTP, errors, retries and batching.
package service

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/turnout-router/turnout/internal/limits"
)

// checkTimeout bounds the look-ups that a constructor makes.
const checkTimeout = 30 * time.Second

// A client talks to one server. It follows no redirect, and its errors hold no secret.
type client struct {
	base *url.URL
	key  string
	// keyVar names the environment variable that key comes from.
	keyVar string
	// hosted marks OpenAI and Gemini, whose 500s pass, unlike a local server's.
	hosted bool
}

// transport keeps a connection for each concurrent call, and never hands a local call to a proxy.
var transport = &http.Transport{
	Proxy: func(req *http.Request) (*url.URL, error) {
		if Loopback(req.URL) {
			return nil, nil
		}
		return http.ProxyFromEnvironment(req)
	},
	ForceAttemptHTTP2:   true,
	MaxIdleConnsPerHost: 64,
	IdleConnTimeout:     time.Minute,
	TLSHandshakeTimeout: checkTimeout,
}

// Loopback reports whether an address is on this machine.
func Loopback(u *url.URL) bool {
	addr, err := netip.ParseAddr(u.Hostname())
	return err == nil && addr.IsLoopback() || strings.EqualFold(u.Hostname(), "localhost")
}

// origin is the part of the address that is safe to show.
func (c *client) origin() string { return c.base.Scheme + "://" + c.base.Host }

// RoundTrip reads the whole reply, and turns any status but success into an
// Error. Doing so here gives Ollama's client the headers and limits that it lacks.
func (c *client) RoundTrip(req *http.Request) (*http.Response, error) {
	if c.key != "" {
		req = req.Clone(req.Context())
		req.Header.Set("Authorization", "Bearer "+c.key)
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return nil, c.connectionError(req.Context(), err)
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, limits.ReplyBytes+1))
	_ = resp.Body.Close()
	switch {
	case resp.StatusCode >= http.StatusMultipleChoices:
		return nil, c.statusError(resp.StatusCode, resp.Header, body)
	case err != nil:
		return nil, c.connectionError(req.Context(), err)
	case len(body) > limits.ReplyBytes:
		return nil, fmt.Errorf("%s sent a reply of more than %d MiB", c.origin(), limits.ReplyBytes>>20)
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}

// call sends in as JSON, or makes a GET if in is nil, and decodes the reply into out.
func (c *client) call(ctx context.Context, path string, in, out any) error {
	method, payload := http.MethodGet, []byte(nil)
	if in != nil {
		var err error
		if payload, err = json.Marshal(in); err != nil {
			return err
		}
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(ctx, method, c.base.JoinPath(path).String(), bytes.NewReader(payload))
	if err != nil {
		return c.clean(err)
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := c.RoundTrip(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body) // already in memory
	// Gateways report a late failure in the body of a 200.
	var late struct{ Error any }
	if json.Unmarshal(body, &late) == nil && late.Error != nil {
		return c.statusError(resp.StatusCode, resp.Header, body)
	}
	if json.Unmarshal(body, out) != nil {
		return fmt.Errorf("%s sent a reply that is not the JSON expected: %q", c.origin(), c.printable(string(body)))
	}
	return nil
}

// clean drops the address that net/http puts in an error, and whatever secret a server put there.
func (c *client) clean(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return fmt.Errorf("%s sent a bad reply: %s", c.origin(), c.printable(err.Error()))
}
