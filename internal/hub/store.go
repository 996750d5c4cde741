package hub

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/turnout-router/turnout/internal/atomicfile"
)

// Commits and tags come from the hub and become file names.
var (
	commitHash = regexp.MustCompile(`^[0-9a-f]{40}$`)
	tagHash    = regexp.MustCompile(`^[0-9a-f]{40}([0-9a-f]{24})?$`)
)

// A store is one model's part of the cache.
type store struct{ dir, lockDir string }

func newStore(root, repo string) store {
	folder := "models--" + strings.ReplaceAll(repo, "/", "--")
	return store{filepath.Join(root, folder), filepath.Join(root, ".locks", folder)}
}

func (s store) snapshot(commit string) string { return filepath.Join(s.dir, "snapshots", commit) }
func (s store) blob(tag string) string        { return filepath.Join(s.dir, "blobs", tag) }
func (s store) lock(tag string) string        { return filepath.Join(s.lockDir, tag+".lock") }
func (s store) ref() string                   { return filepath.Join(s.dir, "refs", branch) }

func (s store) absence(commit, name string) string {
	return filepath.Join(s.dir, ".no_exist", commit, name)
}

// commit returns the cached commit of the branch, or "".
func (s store) commit() string {
	ref, _ := os.ReadFile(s.ref())
	if commit := strings.TrimSpace(string(ref)); commitHash.MatchString(commit) {
		return commit
	}
	return ""
}

func (s store) setCommit(commit string) error {
	if err := makeParent(s.ref()); err != nil {
		return err
	}
	return atomicfile.Write(s.ref(), func(w io.Writer) error {
		_, err := io.WriteString(w, commit) // Python reads it back untrimmed
		return err
	})
}

type fileState int

const (
	unknown fileState = iota
	absent            // the hub said that the commit has no such file
	damaged
	intact
)

func (s store) state(commit, name string) fileState {
	if commit == "" {
		return unknown
	}
	path := filepath.Join(s.snapshot(commit), name)
	if _, err := os.Lstat(path); err != nil {
		if _, err := os.Stat(s.absence(commit, name)); err == nil {
			return absent
		}
		return unknown
	}
	info, err := os.Stat(path)
	if err != nil {
		return damaged
	}
	if tag := s.tagOf(path, info); tagHash.MatchString(tag) && !matchesTag(path, tag) {
		return damaged
	}
	return intact
}

// tagOf names the blob to which a file is a symbolic or hard link. A copy has none, and is trusted.
func (s store) tagOf(path string, info os.FileInfo) string {
	if target, err := os.Readlink(path); err == nil {
		return filepath.Base(target)
	}
	blobs, _ := os.ReadDir(s.blob(""))
	for _, blob := range blobs {
		if other, err := blob.Info(); err == nil && os.SameFile(info, other) {
			return blob.Name()
		}
	}
	return ""
}

// markAbsent only spares later requests, so a read-only cache may ignore it.
func (s store) markAbsent(commit, name string) {
	if path := s.absence(commit, name); makeParent(path) == nil {
		_ = os.WriteFile(path, nil, 0o666)
	}
}

// link puts a blob into its snapshot.
func (s store) link(file remoteFile) error {
	blob, path := s.blob(file.tag), filepath.Join(s.snapshot(file.commit), file.name)
	target, err := filepath.Rel(filepath.Dir(path), blob)
	if err != nil {
		return err
	}
	if old, _ := os.Readlink(path); old == target {
		return nil
	}
	if err := makeParent(path); err != nil {
		return err
	}
	_ = os.Remove(path) // a link to some other blob, if anything
	// Windows allows symbolic links only in developer mode, and FAT has no links at all.
	if os.Symlink(target, path) == nil || os.Link(blob, path) == nil {
		return nil
	}
	return os.Rename(blob, path)
}

func makeParent(path string) error { return os.MkdirAll(filepath.Dir(path), 0o777) }

// matchesTag checks a file against its SHA-256 or, for the shorter tag, its git blob SHA-1.
func matchesTag(path, tag string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	hash := sha256.New()
	if len(tag) == 2*sha1.Size {
		info, err := file.Stat()
		if err != nil {
			return false
		}
		hash = sha1.New()
		fmt.Fprintf(hash, "blob %d\x00", info.Size())
	}
	_, err = io.Copy(hash, file)
	return err == nil && hex.EncodeToString(hash.Sum(nil)) == tag
}
