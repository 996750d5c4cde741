package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/turnout-router/turnout/router"
)

// A RequestLog appends requests to a JSON Lines file that only its owner can read.
type RequestLog struct {
	mu   sync.Mutex
	file *os.File
}

// A logLine has no field that package datasets could take for a label, such as
// the intent or the rung: the router's own answer must never certify or train it.
type logLine struct {
	Time       string          `json:"time"`
	ID         json.RawMessage `json:"id,omitempty"`
	Text       string          `json:"text"`
	Status     router.Status   `json:"status"`
	Guess      string          `json:"guess,omitempty"`
	Confidence float64         `json:"confidence,omitempty"`
}

const logLineStart = `{"time":"`

// OpenRequestLog creates a log or continues one. It refuses a file that holds anything else.
func OpenRequestLog(path string) (*RequestLog, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	if err := continueLog(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &RequestLog{file: file}, nil
}

func continueLog(file *os.File) error {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	if info.Size() == 0 {
		return file.Chmod(0o600)
	}
	start, last := make([]byte, len(logLineStart)), []byte{0}
	if _, err := file.ReadAt(start, 0); err != nil || string(start) != logLineStart {
		return fmt.Errorf("%s holds something other than a request log: name another file", file.Name())
	}
	// A line that a crash cut short must not take the next one with it.
	if _, err = file.ReadAt(last, info.Size()-1); err == nil && last[0] != '\n' {
		_, err = file.WriteString("\n")
	}
	return errors.Join(err, file.Chmod(0o600))
}

// append makes one write, so that lines stay whole and none waits in a buffer.
func (l *RequestLog) append(decisions []router.Decision) error {
	var lines bytes.Buffer
	now := time.Now().UTC().Format(time.RFC3339)
	for _, d := range decisions {
		if d.Status == router.Invalid {
			continue
		}
		if err := encodeJSON(&lines, logLine{now, d.ID, d.Text, d.Status, d.Guess, d.Confidence}); err != nil {
			return err
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	written, err := l.file.Write(lines.Bytes())
	if err != nil && written > 0 {
		// A full disk must not leave half a line.
		if end, failure := l.file.Seek(0, io.SeekCurrent); failure == nil {
			_ = l.file.Truncate(end - int64(written))
		}
	}
	return err
}

// Close closes the file.
func (l *RequestLog) Close() error { return l.file.Close() }
