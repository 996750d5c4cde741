package hub

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestLayoutAndNoRequestOnceCached(t *testing.T) {
	f := newFakeHub(t)
	f.succeed()
	folder := filepath.Join(f.client.root, "models--acme--tiny")
	for path, want := range map[string]string{
		"refs/main": commitA,
		"blobs/ce013625030ba8dba906f756967f9e9ca394464a": "hello\n", // from git hash-object
		"snapshots/" + commitA + "/config.json":          "hello\n",
		".no_exist/" + commitA + "/absent.json":          "",
	} {
		if got, err := os.ReadFile(filepath.Join(folder, path)); err != nil || string(got) != want {
			t.Errorf("%s holds %q (error %v), want %q", path, got, err, want)
		}
	}
	f.requests = 0
	if f.succeed(); f.requests != 0 {
		t.Errorf("a cached model cost %d requests", f.requests)
	}
}

func TestFilesComeFromOneCommit(t *testing.T) {
	f := newFakeHub(t)
	f.hubFault = func(_ http.ResponseWriter, r *http.Request) bool {
		if !strings.Contains(r.URL.Path, branch) {
			f.head = commitB // main moves after the first answer
		}
		return false
	}
	dir := f.succeed()
	check(t, os.Remove(filepath.Join(dir, "config.json")))
	if again := f.succeed(); filepath.Base(dir) != commitA || again != dir {
		t.Errorf("got %s, then %s", dir, again)
	}

	// Once the hub drops the cached commit, the branch takes over and equal blobs are kept.
	check(t, os.Remove(filepath.Join(dir, "config.json")))
	f.hubFault = refuse(commitA, http.StatusNotFound)
	if dir := f.succeed(); filepath.Base(dir) != commitB || f.store().commit() != commitB || len(f.ranges) != 1 {
		t.Errorf("got %s after %d downloads of the weights", dir, len(f.ranges))
	}
}

// refuse answers each path that holds part with a status and pairs of header and value.
func refuse(part string, status int, header ...string) func(http.ResponseWriter, *http.Request) bool {
	return func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.Contains(r.URL.Path, part) {
			return false
		}
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		return true
	}
}

func TestCacheFilledByPythonWorksWithoutNetwork(t *testing.T) {
	f := newFakeHub(t)
	f.succeed()
	check(t, os.RemoveAll(filepath.Join(f.store().dir, ".no_exist")))
	f.client.offline, f.requests = true, 0
	if f.succeed(); f.requests != 0 {
		t.Errorf("offline mode made %d requests", f.requests)
	}
	f.client.offline = false
	f.hub.Close()
	f.succeed()
}

func TestCacheWithoutTheFirstOptionalFileNeedsTheHub(t *testing.T) {
	f := newFakeHub(t)
	_, err := f.client.Snapshot(t.Context(), repo, required, nil, nil)
	check(t, err)
	f.client.offline = true
	f.fail(repo, "missing or damaged")
	f.client.offline = false
	f.hubFault = refuse("", http.StatusServiceUnavailable)
	f.fail(repo, "run again later")
}

// Windows gets hard links, unless it is in developer mode.
func TestDamageIsFoundThroughAHardLink(t *testing.T) {
	f := newFakeHub(t)
	path := filepath.Join(f.succeed(), weights)
	check(t, os.Remove(path))
	check(t, os.Link(f.store().blob(tagOf(weights)), path))
	check(t, os.WriteFile(path, []byte("damaged"), 0o666))
	f.succeed()
}

func TestOptionalFileIsAddedToAPartialCache(t *testing.T) {
	f := newFakeHub(t)
	_, err := f.client.Snapshot(t.Context(), repo, required, nil, nil)
	check(t, err)
	f.hubFault = refuse("absent.json", http.StatusForbidden) // as mirrors do
	f.succeed()
	if f.store().state(commitA, "absent.json") != absent {
		t.Error("the absence was not recorded")
	}
}

func TestDamagedFileIsFetchedAgain(t *testing.T) {
	f := newFakeHub(t)
	f.succeed()
	check(t, os.WriteFile(f.store().blob(tagOf(weights)), make([]byte, len(contents[weights])), 0o666))
	check(t, os.Remove(f.store().blob(tagOf(pooling))))
	f.client.offline = true
	f.fail(repo, "missing or damaged")
	f.client.offline = false
	f.succeed()
}

func TestCutConnectionsResume(t *testing.T) {
	f := newFakeHub(t)
	f.cdnFault = func(w http.ResponseWriter, r *http.Request) bool { sendPart(w, r, 18_000); return true }
	f.succeed()
	if want := []string{"", "bytes=18000-", "bytes=36000-", "bytes=54000-", "bytes=72000-", "bytes=90000-"}; !slices.Equal(f.ranges, want) {
		t.Errorf("asked for %q, want %q", f.ranges, want)
	}
}

// hangOnce sends 30,000 bytes of a first request and then nothing.
func hangOnce(w http.ResponseWriter, r *http.Request) bool {
	if r.Header.Get("Range") != "" {
		return false
	}
	sendPart(w, r, 30_000)
	<-r.Context().Done()
	return true
}

func TestInterruptedRunResumes(t *testing.T) {
	f := newFakeHub(t)
	f.cdnFault = hangOnce
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := f.client.Snapshot(ctx, repo, required, optional, func(file string, done, total int64) {
		if file == weights && done == 30_000 && total == 100_000 {
			cancel()
		}
	})
	if !errors.Is(err, context.Canceled) || f.store().commit() != "" {
		t.Fatalf("got the error %v and the commit %q", err, f.store().commit())
	}
	if f.succeed(); !slices.Equal(f.ranges, []string{"", "bytes=30000-"}) {
		t.Errorf("asked for %q", f.ranges)
	}
}

func TestStalledDownloadIsRetried(t *testing.T) {
	f := newFakeHub(t)
	f.cdnFault, f.client.stallTimeout = hangOnce, 300*time.Millisecond
	f.succeed()
}

func TestLeftoversAndIgnoredRange(t *testing.T) {
	for name, leftover := range map[string][]byte{
		"right": contents[weights][:500], "wrong": make([]byte, 500), "whole": contents[weights], "too long": make([]byte, 200_000),
	} {
		for _, ignoreRange := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				f := newFakeHub(t)
				path := f.store().blob(tagOf(weights)) + ".incomplete"
				check(t, makeParent(path))
				check(t, os.WriteFile(path, leftover, 0o666))
				f.cdnFault = func(_ http.ResponseWriter, r *http.Request) bool {
					if ignoreRange {
						r.Header.Del("Range")
					}
					return false
				}
				if f.succeed(); ignoreRange && len(f.ranges) > 1 {
					t.Errorf("asked for %q", f.ranges)
				}
			})
		}
	}
}

func TestServerThatNeverGetsFurtherIsGivenUp(t *testing.T) {
	f := newFakeHub(t)
	f.cdnFault = func(w http.ResponseWriter, r *http.Request) bool {
		r.Header.Del("Range")
		sendPart(w, r, 100)
		return true
	}
	f.fail(repo, "model.safetensors broke off")
}

func TestWrongHashIsNeverKept(t *testing.T) {
	f := newFakeHub(t)
	f.cdnFault = func(w http.ResponseWriter, _ *http.Request) bool {
		_, _ = w.Write(make([]byte, len(contents[weights])))
		return true
	}
	f.fail(repo, "wrong hash")
	if kept, _ := filepath.Glob(f.store().blob(tagOf(weights)) + "*"); len(kept) > 0 {
		t.Errorf("kept %q", kept)
	}
	f.cdnFault = nil
	f.succeed()
}

func TestDownloadsAtOnceShareTheWork(t *testing.T) {
	f := newFakeHub(t)
	var runs sync.WaitGroup
	for range 4 {
		runs.Go(func() { f.succeed() })
	}
	if runs.Wait(); len(f.ranges) != 1 {
		t.Errorf("the weights were downloaded %d times", len(f.ranges))
	}
}

func TestRenamedModelIsFollowed(t *testing.T) {
	f := newFakeHub(t)
	f.hubFault = func(w http.ResponseWriter, r *http.Request) bool {
		rest, renamed := strings.CutPrefix(r.URL.Path, "/old/")
		if renamed {
			http.Redirect(w, r, "/"+repo+"/"+rest, http.StatusTemporaryRedirect)
		}
		return renamed
	}
	dir, err := f.client.Snapshot(t.Context(), "old", required, nil, nil)
	if err != nil || !matchesTag(filepath.Join(dir, weights), tagOf(weights)) {
		t.Errorf("got %q, %v", dir, err)
	}
}

func TestTokenIsNotSentInTheClear(t *testing.T) {
	for endpoint, want := range map[string]bool{"https://mirror.example": false, "http://localhost:8080": false, "http://mirror.example": true} {
		c := &Client{endpoint: endpoint, token: token}
		advice := c.explain(repo, &statusError{status: http.StatusUnauthorized}).Error()
		if c.withholdsToken() != want || strings.Contains(advice, "plain http") != want {
			t.Errorf("%s: withheld is not %v: %s", endpoint, want, advice)
		}
	}
}

func TestRateLimitIsObeyed(t *testing.T) {
	f := newFakeHub(t)
	limit := refuse("", http.StatusTooManyRequests, "RateLimit", `"resolvers";r=0;t=1`, "Retry-After", "9999")
	var until time.Time
	f.hubFault = func(w http.ResponseWriter, r *http.Request) bool {
		if until.IsZero() {
			until = time.Now().Add(time.Second)
		}
		return time.Now().Before(until) && limit(w, r)
	}
	f.succeed()
}

func TestFailuresNameTheWayOut(t *testing.T) {
	for want, fault := range map[string]func(http.ResponseWriter, *http.Request) bool{
		"accept its terms":           refuse("", http.StatusForbidden, "X-Error-Code", gatedRepo),
		"check the name":             refuse("", http.StatusForbidden),
		"has no model.safetensors":   refuse(weights, http.StatusNotFound),
		"run again in 5m0s":          refuse("", http.StatusTooManyRequests, "Retry-After", "300"),
		"status 503 for " + pooling:  refuse(pooling, http.StatusServiceUnavailable),
		"did not give the commit":    refuse("", http.StatusOK, "X-Repo-Commit", "../..", "ETag", commitA, "Content-Length", "1"),
		"hash and size of 1_Pooling": refuse(pooling, http.StatusOK, "X-Repo-Commit", commitA, "ETag", "../x", "Content-Length", "1"),
	} {
		f := newFakeHub(t)
		f.hubFault = fault
		f.fail(repo, want)
	}

	f := newFakeHub(t)
	f.fail("acme/tinny", "check the name")
	for _, name := range []string{"", "..", "../x", "a/..", "a/b/c", "/a", `a\b`, "a--b", "a/b?c", "a/b\n", "c:x"} {
		f.fail(name, "is not a model name")
	}
	if left, _ := os.ReadDir(f.client.root); len(left) > 0 {
		t.Errorf("wrong names left %v in the cache", left)
	}
	f.cdnFault = refuse("", http.StatusForbidden)
	f.fail(repo, "check the network")
	f.cdn.Close()
	f.fail(repo, "check the network")
	f.client.root = f.store().blob(tagOf(pooling)) // a file: unlike a mode, that stops root too
	f.fail(repo, "set HF_HUB_CACHE")
	f.client.headTimeout = 20 * time.Millisecond
	f.hubFault = func(_ http.ResponseWriter, r *http.Request) bool { <-r.Context().Done(); return true }
	f.fail(repo, "no answer from")
	f.client.endpoint = "mirror"
	f.fail(repo, "HF_ENDPOINT must be")
	f.client.offline = true
	f.fail(repo, "unset HF_HUB_OFFLINE")
}

func TestFromEnv(t *testing.T) {
	home := t.TempDir()
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "HF_") || strings.HasPrefix(name, "HUGGING") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	t.Setenv("TRANSFORMERS_OFFLINE", "")
	check(t, os.WriteFile(filepath.Join(home, "token"), []byte("saved\n"), 0o600))
	// Each step adds a variable that outranks those before it.
	for _, step := range []struct {
		name, value, root, token string
		offline                  bool
	}{
		{"XDG_CACHE_HOME", "", ".cache/huggingface/hub", "", false},
		{"XDG_CACHE_HOME", "~/xdg", "xdg/huggingface/hub", "", false},
		{"HF_HOME", home, "hub", "saved", false},
		{"HUGGINGFACE_HUB_CACHE", "~/old", "old", "saved", false},
		{"HF_HUB_CACHE", "~/new", "new", "saved", false},
		{"HUGGING_FACE_HUB_TOKEN", "old", "new", "old", false},
		{"HF_TOKEN", "new", "new", "new", false},
		{"HF_HUB_DISABLE_IMPLICIT_TOKEN", "1", "new", "", false},
		{"TRANSFORMERS_OFFLINE", "yes", "new", "", true},
		{"HF_HUB_OFFLINE", "0", "new", "", false},
	} {
		t.Setenv(step.name, step.value)
		if c := FromEnv(); c.root != filepath.Join(home, step.root) || c.token != step.token || c.offline != step.offline {
			t.Errorf("after %s: root %s, offline %v, right token %v", step.name, c.root, c.offline, c.token == step.token)
		}
	}
}

func FuzzParseMetadata(f *testing.F) {
	f.Add(commitA, `W/"`+commitB+`"`, "12")
	f.Add("../"+commitA, commitB+"/..", "-1")
	f.Fuzz(func(t *testing.T, commit, tag, size string) {
		file, ok := parseMetadata("x", http.StatusOK, http.Header{"X-Repo-Commit": {commit}, "Etag": {tag}, "Content-Length": {size}})
		if ok && (file.size < 0 || file.tag == "" || file.commit == "" || strings.ContainsAny(file.commit+file.tag, "./\\:\n")) {
			t.Errorf("accepted %+v", file)
		}
	})
}
