package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/turnout-router/turnout/internal/service"
)

const (
	maxTries     = 4
	maxRedirects = 10
	// maxWait is the longest pause that the hub can ask for before we give up instead.
	maxWait = time.Minute
)

// A remote is one model on the hub.
type remote struct {
	*Client
	base *url.URL
}

func newRemote(c *Client, repo string) (*remote, error) {
	endpoint, err := url.Parse(c.endpoint)
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, errors.New("HF_ENDPOINT must be an address such as https://huggingface.co")
	}
	return &remote{c, endpoint.JoinPath(repo, "resolve")}, nil
}

func (r *remote) isHub(u *url.URL) bool { return u.Scheme == r.base.Scheme && u.Host == r.base.Host }

// withholdsToken reports a token that others could read on its way.
func (c *Client) withholdsToken() bool {
	endpoint, err := url.Parse(c.endpoint)
	return c.token != "" && err == nil && endpoint.Scheme != "https" && !service.Loopback(endpoint)
}

// RoundTrip adds the token to each hop that goes to the hub itself. Left to
// net/http, it would follow a redirect to a subdomain or another port.
func (r *remote) RoundTrip(request *http.Request) (*http.Response, error) {
	if r.token != "" && r.isHub(request.URL) && !r.withholdsToken() {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+r.token)
	}
	return http.DefaultTransport.RoundTrip(request)
}

// redirect stops a HEAD at the answer that holds the metadata. The hub redirects a
// small file to a path of its own, with the hash but not yet the size.
func (r *remote) redirect(next *http.Request, earlier []*http.Request) error {
	if len(earlier) > maxRedirects {
		return errors.New("too many redirects")
	}
	if next.Method == http.MethodHead && (!r.isHub(next.URL) || next.Response.Header.Get("X-Linked-Size") != "") {
		return http.ErrUseLastResponse
	}
	return nil
}

// send asks for a file from the given byte on. A status from 400 is an error.
func (r *remote) send(ctx context.Context, method, revision, name string, from int64) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, r.base.JoinPath(revision, name).String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "turnout")
	request.Header.Set("Accept-Encoding", "identity")
	if from > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", from))
	}
	response, err := (&http.Client{Transport: r, CheckRedirect: r.redirect}).Do(request)
	if err != nil {
		// Unwrapping drops the address, which can be long and signed.
		return nil, transferError{cmp.Or(errors.Unwrap(err), err)}
	}
	if response.StatusCode >= http.StatusBadRequest {
		_ = response.Body.Close()
		return nil, &statusError{response.StatusCode, response.Header.Get("X-Error-Code"), name, askedWait(response.Header)}
	}
	return response, nil
}

var rateLimitReset = regexp.MustCompile(`;\s*r=0\s*;\s*t=(\d+)`)

func askedWait(header http.Header) time.Duration {
	if match := rateLimitReset.FindStringSubmatch(header.Get("RateLimit")); match != nil {
		return seconds(match[1], 0)
	}
	return seconds(header.Get("Retry-After"), 0)
}

// retry repeats try after faults that may pass, pausing as long as the hub asks.
func (r *remote) retry(ctx context.Context, tries uint, try func() error) error {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.Multiplier = r.firstPause, 2
	var last error
	_, _ = backoff.Retry(ctx, func() (struct{}, error) {
		last = try()
		return struct{}{}, forBackoff(last)
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(tries), backoff.WithMaxElapsedTime(0))
	return last
}

func forBackoff(err error) error {
	if _, passing := errors.AsType[transferError](err); passing || err == nil {
		return err
	}
	e, ok := errors.AsType[*statusError](err)
	switch {
	case !ok, e.wait > maxWait, e.status < 500 && e.status != http.StatusTooManyRequests && e.status != http.StatusRequestTimeout:
		return backoff.Permanent(err)
	case e.wait > 0:
		return &backoff.RetryAfterError{Duration: e.wait}
	}
	return err
}

type remoteFile struct {
	name, commit string
	tag          string // the hash of the content
	size         int64
}

func (r *remote) stat(ctx context.Context, revision, name string, tries uint) (file remoteFile, err error) {
	err = r.retry(ctx, tries, func() error {
		ctx, cancel := context.WithTimeoutCause(ctx, r.headTimeout, fmt.Errorf("no answer from %s in %v", r.base.Host, r.headTimeout))
		defer cancel()
		response, err := r.send(ctx, http.MethodHead, revision, name, 0)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		var ok bool
		if file, ok = parseMetadata(name, response.StatusCode, response.Header); !ok || revision != branch && file.commit != revision {
			return fmt.Errorf("%s did not give the commit, hash and size of %s: check HF_ENDPOINT and any proxy", r.base.Host, name)
		}
		return nil
	})
	return file, err
}

func parseMetadata(name string, status int, header http.Header) (remoteFile, bool) {
	length := header.Get("X-Linked-Size")
	if length == "" && status == http.StatusOK {
		length = header.Get("Content-Length")
	}
	size, err := strconv.ParseInt(length, 10, 64)
	tag := strings.Trim(strings.TrimPrefix(cmp.Or(header.Get("X-Linked-Etag"), header.Get("ETag")), "W/"), `"`)
	file := remoteFile{name: name, commit: header.Get("X-Repo-Commit"), tag: tag, size: size}
	return file, err == nil && size >= 0 && commitHash.MatchString(file.commit) && tagHash.MatchString(tag)
}
