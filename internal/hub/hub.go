// Package hub downloads models into the standard Hugging Face cache, which it
// shares with Python's huggingface_hub.
package hub

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A Client finds models in the cache or on the hub. It is safe for concurrent use.
type Client struct {
	endpoint string
	token    string
	root     string // of the cache
	offline  bool

	headTimeout  time.Duration // for an answer about a file
	stallTimeout time.Duration // for the next bytes of a file
	firstPause   time.Duration // before a retry
}

// Progress is told how many of a file's bytes are on disk. It is called from
// Snapshot's goroutine, and only for files that have to be downloaded.
type Progress func(file string, done, total int64)

const (
	branch = "main"
	// glanceTimeout bounds the look at the hub when the cache could do without it.
	glanceTimeout = 5 * time.Second
)

var repoName = regexp.MustCompile(`^(\w([\w.-]{0,94}\w)?/)?\w([\w.-]{0,94}\w)?$`)

// Snapshot returns a folder with the required files of a model and those optional
// files that the model has, all from one commit. It downloads what is missing or
// fails its hash, and makes no request when the cache has it all. progress may be nil.
//
// Python does not always record that a file does not exist. While the hub cannot say,
// a cache that holds the first optional file is taken to hold all that the model has.
func (c *Client) Snapshot(ctx context.Context, repo string, required, optional []string, progress Progress) (dir string, err error) {
	if !repoName.MatchString(repo) || strings.Contains(repo, "--") || strings.Contains(repo, "..") {
		return "", fmt.Errorf("%q is not a model name: give one like sentence-transformers/all-MiniLM-L6-v2, or a folder", repo)
	}
	unsafeName := func(file string) bool { return !fs.ValidPath(file) || strings.ContainsAny(file, `\:`) }
	if len(required) == 0 || slices.ContainsFunc(slices.Concat(required, optional), unsafeName) {
		return "", fmt.Errorf("cannot ask %s for the files %q and %q", repo, required, optional)
	}
	if c.root == "" {
		return "", errors.New("there is no home folder for the model cache: set HF_HOME to a folder")
	}
	if progress == nil {
		progress = func(string, int64, int64) {}
	}
	job := &job{store: newStore(c.root, repo), required: required, optional: optional, progress: progress}
	if dir, err = job.run(ctx, c, repo); err != nil && ctx.Err() != nil {
		return "", ctx.Err()
	}
	return dir, c.explain(repo, err)
}

// A job is one call of Snapshot.
type job struct {
	store              store
	required, optional []string
	progress           Progress
}

func (j *job) run(ctx context.Context, c *Client, repo string) (string, error) {
	cached := j.store.commit()
	lacking, usable := j.survey(cached)
	if len(lacking) == 0 || usable && c.offline {
		return j.store.snapshot(cached), nil
	}
	if c.offline {
		return "", errOffline
	}
	hub, err := newRemote(c, repo)
	if err != nil {
		return "", err
	}
	commit, files, err := j.plan(ctx, hub, cached, lacking, usable)
	if err != nil {
		if usable && ctx.Err() == nil {
			return j.store.snapshot(cached), nil
		}
		return "", err
	}
	for _, file := range files {
		if err := j.fetch(ctx, hub, file); err != nil {
			return "", err
		}
	}
	if commit != cached {
		// Written last, so that half a download is never taken for the model.
		err = j.store.setCommit(commit)
	}
	return j.store.snapshot(commit), err
}

// survey lists what the cache lacks of a commit, optional files first so that an
// interrupted download is not usable without them. A snapshot is usable when all it
// lacks are optional files, other than the first, that it has never held.
func (j *job) survey(commit string) (lacking []string, usable bool) {
	usable = true
	for _, name := range slices.Concat(j.optional, j.required) {
		state, required := j.store.state(commit, name), slices.Contains(j.required, name)
		if state == intact || state == absent && !required {
			continue
		}
		lacking = append(lacking, name)
		usable = usable && !required && state == unknown && name != j.optional[0]
	}
	return lacking, usable
}

// plan picks the commit and asks the hub about each file to be fetched. It keeps to
// the cached commit while the hub has it, so that one small file costs no new weights.
func (j *job) plan(ctx context.Context, hub *remote, cached string, lacking []string, usable bool) (string, []remoteFile, error) {
	tries := uint(maxTries)
	if usable {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, glanceTimeout)
		defer cancel()
		tries = 1
	}
	// A required file goes first: once it answers, a refusal is about a file and not the model.
	var first remoteFile
	var err error
	if cached != "" {
		first, err = hub.stat(ctx, cached, j.required[0], tries)
	}
	if cached == "" || isMissing(err) && !usable {
		first, err = hub.stat(ctx, branch, j.required[0], tries)
	}
	if err != nil {
		return "", nil, err
	}
	if first.commit != cached {
		lacking, _ = j.survey(first.commit)
	}
	var files []remoteFile
	for _, name := range lacking {
		file, err := hub.stat(ctx, first.commit, name, tries)
		switch {
		case err == nil:
			files = append(files, file)
		case !isMissing(err):
			return "", nil, err
		case slices.Contains(j.required, name):
			return "", nil, &statusError{status: http.StatusNotFound, code: entryNotFound, file: name}
		default:
			j.store.markAbsent(first.commit, name)
		}
	}
	return first.commit, files, nil
}
