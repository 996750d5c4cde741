package datasets

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/turnout-router/turnout/internal/limits"
)

// A Request is one row of traffic.
type Request struct {
	// Text is empty for a blank row, and only the start of one that is TooLong.
	Text string
	// ID is the row's id as JSON, or nil.
	ID   json.RawMessage
	Line int
	// Intents is as in an Example, if Labelled. It is spelt as in the file: see Respeller.
	Intents           []string
	Labelled, TooLong bool
}

// A RequestReader streams the requests of one file.
type RequestReader struct {
	opts   Options
	path   string
	source Source
}

// NewRequestReader reads plain lines, or any data file with a text column; label
// and id columns are optional. Nothing is opened until All is ranged over.
func NewRequestReader(opts Options, path string) *RequestReader {
	return &RequestReader{opts: opts, path: path}
}

// Requests is NewRequestReader(opts, path).All().
func Requests(opts Options, path string) iter.Seq2[Request, error] {
	return NewRequestReader(opts, path).All()
}

// Source says how the file is read from the first request on. Its counts are complete after the last.
func (rr *RequestReader) Source() Source { return rr.source }

// All yields a Request for every row, and ends after an error. Plain lines, CSV
// and JSON Lines take constant memory.
func (rr *RequestReader) All() iter.Seq2[Request, error] {
	return func(yield func(Request, error) bool) {
		if err := rr.each(func(r Request) bool { return yield(r, nil) }); err != nil {
			yield(Request{}, inFile(displayName(rr.path), err))
		}
	}
}

func (rr *RequestReader) each(yield func(Request) bool) error {
	t, file, err := open(rr.path, rr.opts, false)
	if err != nil {
		return err
	}
	defer file.Close()
	rr.source = Source{Path: displayName(rr.path), Format: t.format}

	var sample []row
	var emit func(row) (more bool, err error)
	size := 0
	// flush finds the layout from the rows held so far, and yields them.
	flush := func() (more bool, err error) {
		var after int
		if emit, after, err = rr.start(t, sample, yield); err != nil {
			return false, err
		}
		for _, r := range sample {
			if r.line > after {
				if more, err = emit(r); !more {
					return false, err
				}
			}
		}
		sample = nil
		return true, nil
	}
	var readErr error
	for r, err := range t.rows {
		more := true
		if readErr = err; err != nil {
			break
		}
		if emit != nil {
			more, err = emit(r)
		} else {
			sample = append(sample, r)
			if size += r.size(); len(sample) == sampleRows || size > 4*rowBytes {
				more, err = flush()
			}
		}
		if !more {
			return err
		}
	}
	if len(sample) > 0 {
		if more, err := flush(); !more && (readErr == nil || err == nil) {
			return err
		}
	}
	return readErr
}

// start returns the function that yields a row, and the line of the header if it is a row.
func (rr *RequestReader) start(t *table, sample []row, yield func(Request) bool) (emit func(row) (bool, error), after int, err error) {
	filled := slices.DeleteFunc(slices.Clone(sample), row.blank)
	l, err := findLayout(t, filled, rr.opts, false)
	if err != nil {
		return nil, 0, err
	}
	if l.start > 0 {
		after = filled[l.start-1].line
	}
	rr.source = l.source(rr.source.Path, t)
	isLabel := l.labelsOf(filled[l.start:])
	labels, seen := labelCache{}, map[string]bool{}
	return func(r row) (more bool, err error) {
		if t.header == nil && len(l.columns) > 1 && len(r.cells) <= 1 && r.blank() {
			return true, nil // an empty line is no row of a table
		}
		if l.repeatsHeader(r) && len(l.columns) > 1 {
			return true, nil // as where logs were joined
		}
		if t.separator != 0 && l.overflows(r) {
			if r, err = l.rejoin(r, t.separator, rr.opts, isLabel); err != nil {
				return false, err
			}
		}
		request := newRequest(l.textOf(r), r.line, r.tooLong)
		request.ID = idOf(r, l.id)
		if l.label != nil && !r.tooLong { // in a row that is cut short, the cell may be part of the text
			request.Intents, request.Labelled = labels.parse(l.labelOf(r))
		}
		for _, intent := range request.Intents {
			if !seen[intent] && len(seen) <= limits.Intents && len(intent) < 1<<10 {
				seen[intent] = true
			}
		}
		rr.source.Rows++
		rr.source.Intents = len(seen)
		if request.Labelled && len(request.Intents) == 0 {
			rr.source.OutOfScope++
		}
		return yield(request), nil
	}, after, nil
}

func newRequest(text string, line int, tooLong bool) Request {
	if tooLong = tooLong || len(text) > limits.TextBytes; tooLong {
		text = strings.Clone(strings.ToValidUTF8(text[:min(len(text), 200)], ""))
	}
	return Request{Text: text, Line: line, TooLong: tooLong}
}

func idOf(r row, column int) json.RawMessage {
	id := r.cell(column)
	switch {
	case id == "" || r.tooLong && column == len(r.cells)-1:
		return nil
	case r.literals>>column&1 == 1 && json.Valid([]byte(id)):
		return json.RawMessage(id)
	}
	encoded, _ := json.Marshal(id) // a string always encodes
	return encoded
}

// Lines yields each line of r as a request as soon as it has arrived.
func Lines(r io.Reader) iter.Seq2[Request, error] {
	return func(yield func(Request, error) bool) {
		in := bufio.NewReader(r)
		// The decoder waits for three bytes, which a short first line must not do.
		if first, err := in.Peek(1); err == nil && first[0] >= 0xEF {
			decoded, _ := decode(in, "")
			in = bufio.NewReader(decoded)
		}
		lines := &lineReader{r: in, end: '\n'}
		for next, ok := lines.next(); ok; next, ok = lines.next() {
			if !yield(newRequest(trim(next.text), next.number, next.tooLong), nil) {
				return
			}
		}
		if lines.err != nil {
			err := inFile("stdin", lines.err)
			if _, misencoded := errors.AsType[*lineError](lines.err); misencoded {
				err = fmt.Errorf("%w, with --input -", err)
			}
			yield(Request{}, err)
		}
	}
}
