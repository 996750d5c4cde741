package hub

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	repo    = "acme/tiny"
	commitA = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
	commitB = "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"
	token   = "hf_made_up"
	weights = "model.safetensors"
	pooling = "1_Pooling/config.json"
)

var (
	required = []string{"config.json", weights}
	optional = []string{pooling, "absent.json"}
	contents = map[string][]byte{
		"config.json": []byte("hello\n"),
		pooling:       []byte("{}"),
		weights:       bytes.Repeat([]byte("0123456789"), 10_000),
	}
)

func tagOf(name string) string {
	if name == weights {
		return fmt.Sprintf("%x", sha256.Sum256(contents[name]))
	}
	return fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(contents[name]), contents[name])))
}

// A fakeHub redirects small files to a path of its own and the weights to a second server, as the real one does.
type fakeHub struct {
	t        *testing.T
	hub, cdn *httptest.Server
	client   *Client

	// Faults answer a request themselves when they return true.
	hubFault, cdnFault func(w http.ResponseWriter, r *http.Request) bool
	head               string // the commit of main

	mu       sync.Mutex
	requests int
	ranges   []string // of each request to the second server
}

func newFakeHub(t *testing.T) *fakeHub {
	f := &fakeHub{t: t, head: commitA}
	f.hub, f.cdn = httptest.NewServer(http.HandlerFunc(f.serveHub)), httptest.NewServer(http.HandlerFunc(f.serveCDN))
	t.Cleanup(f.hub.Close)
	t.Cleanup(f.cdn.Close)
	f.client = &Client{
		endpoint: f.hub.URL, token: token, root: t.TempDir(),
		headTimeout: time.Minute, stallTimeout: time.Minute, firstPause: time.Millisecond,
	}
	return f
}

func (f *fakeHub) serveHub(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	f.requests++
	f.mu.Unlock()
	if r.Header.Get("Authorization") != "Bearer "+token {
		f.t.Errorf("%s came without the token", r.URL)
	}
	if f.hubFault != nil && f.hubFault(w, r) {
		return
	}
	const resolveCache = "/api/resolve-cache"
	path, redirected := strings.CutPrefix(r.URL.Path, resolveCache)
	path, known := strings.CutPrefix(path, "/"+repo+"/resolve/")
	revision, name, _ := strings.Cut(path, "/")
	if revision == branch {
		revision = f.head
	}
	w.Header().Set("X-Repo-Commit", revision)
	switch {
	case !known:
		w.Header().Set("X-Error-Code", "RepoNotFound")
		w.WriteHeader(http.StatusUnauthorized)
	case contents[name] == nil:
		w.Header().Set("X-Error-Code", entryNotFound)
		w.WriteHeader(http.StatusNotFound)
	case name == weights:
		w.Header().Set("ETag", `"of the pointer"`)
		w.Header().Set("X-Linked-Etag", `"`+tagOf(name)+`"`)
		w.Header().Set("X-Linked-Size", strconv.Itoa(len(contents[name])))
		http.Redirect(w, r, f.cdn.URL+"/blob?signature=secret", http.StatusFound)
	case !redirected:
		// This answer has the hash, but only the next has the size.
		w.Header().Set("X-Linked-Etag", `"`+tagOf(name)+`"`)
		http.Redirect(w, r, resolveCache+r.URL.Path, http.StatusTemporaryRedirect)
	default:
		w.Header().Set("ETag", `W/"`+tagOf(name)+`"`)
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(contents[name]))
	}
}

func (f *fakeHub) serveCDN(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	f.ranges = append(f.ranges, r.Header.Get("Range"))
	f.mu.Unlock()
	if r.Header.Get("Authorization") != "" {
		f.t.Error("the token was sent to another server")
	}
	if f.cdnFault == nil || !f.cdnFault(w, r) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(contents[weights]))
	}
}

// sendPart starts a right answer and sends only n bytes of it.
func sendPart(w http.ResponseWriter, r *http.Request, n int) {
	var from int
	_, _ = fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-", &from)
	rest := contents[weights][from:]
	w.Header().Set("Content-Length", strconv.Itoa(len(rest)))
	if from > 0 {
		w.WriteHeader(http.StatusPartialContent)
	}
	_, _ = w.Write(rest[:min(n, len(rest))])
	w.(http.Flusher).Flush()
}

func (f *fakeHub) store() store { return newStore(f.client.root, repo) }

// succeed takes a snapshot and checks every file in it.
func (f *fakeHub) succeed() string {
	f.t.Helper()
	dir, err := f.client.Snapshot(f.t.Context(), repo, required, optional, nil)
	if err != nil {
		f.t.Errorf("Snapshot: %v", err)
		return ""
	}
	for name, want := range contents {
		if got, err := os.ReadFile(filepath.Join(dir, name)); !bytes.Equal(got, want) {
			f.t.Errorf("%s has the wrong content (error %v)", name, err)
		}
	}
	return dir
}

// fail requires a one-line error that says want and gives no secret away.
func (f *fakeHub) fail(name, want string) {
	f.t.Helper()
	_, err := f.client.Snapshot(f.t.Context(), name, required, optional, nil)
	line := fmt.Sprint(err)
	if !strings.Contains(line, want) || strings.Contains(line, "\n") || strings.Contains(line, token) || strings.Contains(line, "secret") {
		f.t.Errorf("got the error %q, want one line with %q", line, want)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
