package datasets

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/turnout-router/turnout/internal/limits"
)

// rowBytes is the most of one row that is kept: a text, its escapes and other columns.
const rowBytes = 16 * limits.TextBytes

// decode turns bytes into UTF-8. Invalid UTF-8 passes through for checkText to report.
func decode(r io.Reader, name string) (io.Reader, error) {
	from, err := htmlindex.Get(cmp.Or(name, "utf-8"))
	if err != nil {
		return nil, fmt.Errorf("--encoding %q is unknown; use a name such as windows-1252, windows-1251, shift_jis or utf-16le", name)
	}
	if from == unicode.UTF8 {
		from = encoding.Nop
	}
	return transform.NewReader(r, unicode.BOMOverride(from.NewDecoder())), nil
}

// checkText refuses a text, starting on the given line, that was saved in another encoding.
func checkText(text string, line int) error {
	if utf8.ValidString(text) && strings.IndexByte(text, 0) < 0 {
		return nil
	}
	for part := range strings.Lines(text) {
		if line == 1 && strings.IndexByte(part, 0) >= 0 || part[0] == 0 && len(trim(part)) > 0 {
			return errorAt(line, "this holds zero bytes, so it is not UTF-8 text; if it is UTF-16, pass --encoding utf-16le")
		}
		if !utf8.ValidString(part) {
			return errorAt(line, "this is not UTF-8; save the file as UTF-8 or name its encoding, as in --encoding windows-1252")
		}
		line++
	}
	return nil
}

// A lineError is a fault at a line of the file that inFile later names.
type lineError struct {
	line    int
	message string
}

func (e *lineError) Error() string { return fmt.Sprintf("line %d: %s", e.line, e.message) }

func errorAt(line int, format string, args ...any) error {
	return &lineError{line, fmt.Sprintf(format, args...)}
}

func inFile(name string, err error) error {
	if at, ok := errors.AsType[*lineError](err); ok {
		return fmt.Errorf("%s:%d: %s", name, at.line, at.message)
	}
	return fmt.Errorf("%s: %w", name, err)
}

// A line is a line of text without its end.
type line struct {
	text   string
	number int
	crlf   bool
	// tooLong says that text is only the start, and oddQuotes then describes the whole line.
	tooLong, oddQuotes bool
}

// A lineReader reads lines in bounded memory, and only as far as it is asked to.
type lineReader struct {
	r      *bufio.Reader // nil when ahead is all there is
	end    byte
	count  int
	ahead  []line
	buffer []byte
	err    error
}

// peek returns the line i places ahead. After the last, ok is false and err says why.
func (l *lineReader) peek(i int) (next line, ok bool) {
	for len(l.ahead) <= i {
		if next, ok = l.read(); !ok {
			return next, false
		}
		l.ahead = append(l.ahead, next)
	}
	return l.ahead[i], true
}

func (l *lineReader) next() (next line, ok bool) {
	if len(l.ahead) == 0 {
		return l.read()
	}
	next, l.ahead = l.ahead[0], l.ahead[1:]
	return next, true
}

// head returns the first lines without consuming them.
func (l *lineReader) head() []line {
	for size := 0; size < 4*rowBytes && len(l.ahead) < 500; {
		next, ok := l.peek(len(l.ahead))
		if !ok {
			break
		}
		size += len(next.text)
	}
	return l.ahead
}

func (l *lineReader) read() (next line, ok bool) {
	if l.r == nil || l.err != nil {
		return next, false
	}
	l.buffer = l.buffer[:0]
	quotes := 0
	for err := bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var part []byte
		part, err = l.r.ReadSlice(l.end)
		keep := min(len(part), rowBytes-len(l.buffer))
		l.buffer = append(l.buffer, part[:keep]...)
		if keep < len(part) {
			next.tooLong = true
			quotes += bytes.Count(part[keep:], []byte{'"'})
		}
		switch {
		case errors.Is(err, io.EOF):
			l.r = nil
			if len(l.buffer) == 0 {
				return next, false
			}
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			l.err = err
			return next, false
		}
	}
	l.count++
	next.number = l.count
	if next.tooLong {
		next.oddQuotes = (quotes+bytes.Count(l.buffer, []byte{'"'}))%2 == 1
		next.text = string(bytes.ToValidUTF8(l.buffer, nil))
		return next, true
	}
	next.crlf = bytes.HasSuffix(l.buffer, []byte("\r\n"))
	next.text = string(bytes.TrimRight(l.buffer, "\r\n"))
	l.err = checkText(next.text, next.number)
	return next, l.err == nil
}

// rows makes a row of each line that parse accepts.
func (l *lineReader) rows(parse func(line) ([]row, error)) rowSeq {
	return func(yield func(row, error) bool) {
		for next, ok := l.next(); ok; next, ok = l.next() {
			rows, err := parse(next)
			if err != nil {
				yield(row{}, err)
				return
			}
			for _, r := range rows {
				r.line, r.tooLong = next.number, next.tooLong
				if !yield(r, nil) {
					return
				}
			}
		}
		if l.err != nil {
			yield(row{}, l.err)
		}
	}
}
