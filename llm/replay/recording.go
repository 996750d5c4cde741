package replay

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/turnout-router/turnout/llm"
)

const (
	version = 1
	// lineStart begins every line.
	lineStart = `{"version":1,"key":"`
	// spareBytes is the room kept for the replies that are on their way when the disk fills.
	spareBytes = 1 << 20
)

// ErrCannotRecord is returned in place of a call whose reply could not be kept.
var ErrCannotRecord = errors.New("no more calls are made, because replies cannot be recorded")

// An entry is one line of a recording.
type entry struct {
	Version int        `json:"version"`
	Key     string     `json:"key"`
	Model   string     `json:"model"`
	Reply   *llm.Reply `json:"reply"`
}

// A Recording is a file of replies in JSON Lines. It is only ever appended to,
// and is safe for concurrent use, by several processes too.
type Recording struct {
	// writable ends, with the cause, when the file turns out not to be.
	writable context.Context
	stop     context.CancelCauseFunc

	mu      sync.Mutex
	file    *os.File
	replies map[string]llm.Reply
	// offset is the end of the last whole line that was read.
	offset int64
	// lost is the first failure to write a reply.
	lost error
}

// Open reads a recording, or starts one that only its owner can read. A read-only one still replays.
func Open(path string) (*Recording, error) {
	_ = os.MkdirAll(filepath.Dir(path), 0o700) // a failure shows below
	file, unwritable := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if unwritable != nil {
		var err error
		if file, err = os.Open(path); err != nil {
			return nil, fmt.Errorf("cannot keep a recording (%w): name a file in a writable folder", unwritable)
		}
	}
	r := &Recording{file: file, replies: map[string]llm.Reply{}}
	r.writable, r.stop = context.WithCancelCause(context.Background())
	if unwritable != nil {
		r.fail(unwritable)
	}
	if err := r.load(); err != nil {
		file.Close()
		return nil, fmt.Errorf("recording %s: %w", path, err)
	}
	return r, nil
}

// load refuses a file that is something else, so that nothing is appended to a user's data.
func (r *Recording) load() error {
	if err := r.catchUp(); err != nil || len(r.replies) > 0 {
		return err
	}
	head := make([]byte, len(lineStart)+1)
	n, _ := r.file.ReadAt(head, 0)
	// A crash can leave zeros.
	first, _, _ := bytes.Cut(bytes.Trim(head[:n], "\x00\r\n"), []byte("\n"))
	if first = first[:min(len(first), len(lineStart))]; !bytes.HasPrefix([]byte(lineStart), first) {
		return errors.New("the file holds something else: move it, or name another")
	}
	return nil
}

// catchUp reads the lines added since the last time, by any process. It skips damaged ones.
func (r *Recording) catchUp() error {
	lines := bufio.NewReader(io.NewSectionReader(r.file, r.offset, math.MaxInt64-r.offset))
	for {
		line, err := lines.ReadBytes('\n')
		// A line can follow a torn one directly, if a process died just as this one was written.
		for rest := line; len(rest) > 0; {
			if newer := r.take(rest); newer != nil {
				return newer
			}
			next := bytes.Index(rest[1:], []byte(lineStart))
			if next < 0 {
				break
			}
			rest = rest[1+next:]
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		r.offset += int64(len(line))
	}
}

// take keeps the entry at the start of data, if there is a whole one. The first reply to a request stands.
func (r *Recording) take(data []byte) error {
	var e entry
	err := json.NewDecoder(bytes.NewReader(data)).Decode(&e)
	if e.Version > version && e.Key != "" {
		return fmt.Errorf("it has format version %d, and this build reads %d: upgrade turnout", e.Version, version)
	}
	if _, known := r.replies[e.Key]; !known && err == nil && e.Version == version && e.Key != "" && e.Reply != nil {
		r.replies[e.Key] = *e.Reply
	}
	return nil
}

func (r *Recording) find(key string) (llm.Reply, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, found := r.replies[key]; !found {
		if err := r.catchUp(); err != nil {
			r.fail(err)
		}
	}
	reply, found := r.replies[key]
	reply.ToolCalls = slices.Clone(reply.ToolCalls)
	return reply, found
}

// ready says whether a new call's reply can be kept. A lack of room ends no
// earlier call, since its own room is already taken.
func (r *Recording) ready() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.writable.Err() != nil {
		return context.Cause(r.writable)
	}
	if err := reserve(r.file, spareBytes); err != nil {
		return cannotRecord(err)
	}
	return nil
}

func (r *Recording) add(e entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.replies[e.Key] = *e.Reply
	if err := r.write(e); err != nil && r.lost == nil {
		r.lost = fmt.Errorf("a reply could not be recorded: %w", err)
		r.fail(err)
	}
}

// write appends the line in one call, which the system does not mix with another process's.
func (r *Recording) write(e entry) error {
	line, err := json.Marshal(e)
	if err != nil {
		return err
	}
	info, err := r.file.Stat()
	if err != nil {
		return err
	}
	last := []byte{'\n'}
	_, _ = r.file.ReadAt(last, info.Size()-1) // fails on an empty file
	if last[0] != '\n' {
		line = append([]byte{'\n'}, line...)
	}
	if _, err := r.file.Write(append(line, '\n')); err != nil {
		return err
	}
	return r.file.Sync()
}

func (r *Recording) fail(err error) { r.stop(cannotRecord(err)) }

func cannotRecord(cause error) error {
	return fmt.Errorf("%w (%w): make room or allow writing, and run again to resume", ErrCannotRecord, cause)
}

// Close closes the file. Its error tells if any reply went unrecorded.
func (r *Recording) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fail(os.ErrClosed)
	if err := r.file.Close(); r.lost == nil {
		return err
	}
	return r.lost
}
