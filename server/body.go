package server

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"os"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
)

var errTooLarge = fmt.Errorf("the body is larger than the limit of %d bytes: send fewer texts at once", maxBodyBytes)

// holdBody reads the body within the server's budget, which it keeps until the
// answer is written. A slow client holds no place in the queue.
func (s *Server) holdBody(ctx huma.Context, next func(huma.Context)) {
	r, w := humago.Unwrap(ctx)
	if kind := r.Header.Get("Content-Type"); kind != "application/json" {
		if kind, _, _ = mime.ParseMediaType(kind); kind != "application/json" {
			refuse(w, r, http.StatusUnsupportedMediaType, "send the header Content-Type: application/json")
			return
		}
		r.Header.Set("Content-Type", kind)
	}
	if r.ContentLength > maxBodyBytes {
		refuse(w, r, http.StatusRequestEntityTooLarge, errTooLarge.Error())
		return
	}
	body := chargedReader{from: r.Body, budget: &s.bodyBytes}
	defer body.release()
	data, err := io.ReadAll(&body)
	if err == nil && !utf8.Valid(data) {
		err = errors.New("the body is not UTF-8")
	}
	if err == nil {
		original := r.Body
		r.Body = io.NopCloser(bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff"))))
		next(ctx)
		r.Body = original
		return
	}
	body.release()
	switch {
	case errors.Is(err, errTooLarge):
		refuse(w, r, http.StatusRequestEntityTooLarge, err.Error())
	case errors.Is(err, errBusy):
		w.Header().Set("Retry-After", retryAfter)
		refuse(w, r, http.StatusTooManyRequests, err.Error())
	case errors.Is(err, os.ErrDeadlineExceeded):
		w.Header().Set("Connection", "close")
		refuse(w, r, http.StatusRequestTimeout, fmt.Sprintf("the request took more than %v to arrive", s.readTimeout))
	default:
		refuse(w, r, http.StatusBadRequest, err.Error())
	}
}

// A chargedReader pays for bytes as they arrive, so a length that is only claimed costs nothing.
type chargedReader struct {
	from          io.Reader
	budget        *gate
	read, charged int
}

func (c *chargedReader) Read(p []byte) (int, error) {
	n, err := c.from.Read(p)
	if c.read += n; c.read > maxBodyBytes {
		return 0, errTooLarge
	}
	if due := c.read - freeBodyBytes - c.charged; due > 0 {
		if !c.budget.enter(due) {
			return 0, errBusy
		}
		c.charged += due
	}
	return n, err
}

func (c *chargedReader) release() {
	c.budget.leave(c.charged)
	c.charged = 0
}
