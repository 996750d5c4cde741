package hub

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"time"
)

// Values of the hub's X-Error-Code header.
const (
	entryNotFound = "EntryNotFound"
	gatedRepo     = "GatedRepo"
)

var errOffline = errors.New("offline")

// A statusError is an answer other than the file.
type statusError struct {
	status int
	code   string
	file   string
	wait   time.Duration // that the hub asks for
}

func (e *statusError) Error() string {
	return fmt.Sprintf("status %d for %s", e.status, e.file)
}

// isMissing reports that the hub has no such file. Mirrors say so with 403 too.
func isMissing(err error) bool {
	e, ok := errors.AsType[*statusError](err)
	return ok && e.code != gatedRepo && (e.status == http.StatusNotFound || e.status == http.StatusForbidden)
}

// A transferError is a fault of the network or the server that may pass.
type transferError struct{ error }

func (e transferError) Unwrap() error { return e.error }

// explain words a failure as one line with the way out.
func (c *Client) explain(repo string, err error) error {
	status, answered := errors.AsType[*statusError](err)
	_, inTransfer := errors.AsType[transferError](err)
	_, onFile := errors.AsType[*fs.PathError](err)
	_, onLink := errors.AsType[*os.LinkError](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errOffline):
		return fmt.Errorf("%s is missing or damaged in %s and offline mode is on: unset HF_HUB_OFFLINE and TRANSFORMERS_OFFLINE, or give a folder that holds the model", repo, c.root)
	case inTransfer:
		return fmt.Errorf("cannot download %s (%w): check the network and run again, or use --embedder ngram, which needs no download", repo, err)
	case onFile || onLink:
		return fmt.Errorf("cannot store %s in the model cache (%w): set HF_HUB_CACHE to a writable folder with free space", repo, err)
	case !answered:
		return fmt.Errorf("cannot download %s: %w", repo, err)
	case c.withholdsToken() && (status.status == http.StatusUnauthorized || status.status == http.StatusForbidden):
		return fmt.Errorf("the hub refused %s (%w), and no token is sent over plain http: check the name, or give an https HF_ENDPOINT", repo, err)
	case status.code == gatedRepo:
		return fmt.Errorf("%s is gated: accept its terms on its hub page and set HF_TOKEN", repo)
	case status.code == entryNotFound:
		return fmt.Errorf("%s has no %s: choose a model that has one, or serve this one with Ollama", repo, status.file)
	case isMissing(err) || status.status == http.StatusUnauthorized:
		return fmt.Errorf("the hub has no model %s (%w): check the name, or set HF_TOKEN to a valid token if it is private", repo, err)
	case status.status == http.StatusTooManyRequests:
		return fmt.Errorf("the hub is limiting requests for %s: run again in %v, or set HF_TOKEN for a higher limit", repo, max(status.wait, time.Minute))
	default:
		return fmt.Errorf("cannot download %s (%w): run again later", repo, err)
	}
}
