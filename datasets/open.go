package datasets

import (
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/turnout-router/turnout/internal/display"
	"github.com/turnout-router/turnout/internal/limits"
)

func displayName(path string) string {
	if path == "-" {
		return "stdin"
	}
	return path
}

// open reads a file or folder as a table.
func open(path string, opts Options, labelled bool) (*table, io.Closer, error) {
	in := input{path: path, opts: opts, labelled: labelled}
	file := io.NopCloser(opts.Stdin)
	if opts.Stdin == nil {
		file = io.NopCloser(os.Stdin)
	}
	if path != "-" {
		info, err := os.Stat(path)
		switch {
		case err != nil:
			return nil, nil, withoutPath(err)
		case info.IsDir():
			t, err := readFolder(os.DirFS(path), path, opts)
			return t, file, err
		case labelled && info.Size() > limits.FileBytes:
			return nil, nil, errTooLarge
		}
		if file, err = os.Open(path); err != nil {
			return nil, nil, withoutPath(err)
		}
		in.size = info.Size()
	}
	var r io.Reader = file
	if labelled {
		r = &cappedReader{r, fileSize}
	}
	t, err := in.read(bufio.NewReader(r))
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return t, file, nil
}

func withoutPath(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; check the path", fs.ErrNotExist)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// A sizeLimit is the most bytes that are read, and the error past them.
type sizeLimit struct {
	bytes int64
	err   error
}

var fileSize = sizeLimit{limits.FileBytes, errTooLarge}

// A cappedReader fails past its limit.
type cappedReader struct {
	r    io.Reader
	left sizeLimit
}

func (c *cappedReader) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	if c.left.bytes -= int64(n); c.left.bytes < 0 {
		return 0, c.left.err
	}
	return n, err
}

// An input is a file that is being opened.
type input struct {
	path string
	size int64 // 0 if unknown
	opts Options
	// labelled is false for traffic, which may be plain lines, and of any length.
	labelled bool
}

// read tells a binary format by its first bytes.
func (in input) read(raw *bufio.Reader) (*table, error) {
	magic, _ := raw.Peek(5) // a failure comes again with the next read
	switch has := func(prefix string) bool { return bytes.HasPrefix(magic, []byte(prefix)) }; {
	case has("\x1f\x8b"):
		return nil, errors.New("this is a gzip file; unpack it first, or pipe it in and name the file -")
	case has("\xd0\xcf\x11\xe0"):
		return nil, errors.New("this is an old or password-protected Excel file; save it as plain .xlsx or CSV")
	case has("PK\x03\x04"), has("PAR1\x15"):
		if in.size > limits.FileBytes {
			return nil, errTooLarge
		}
		data, err := io.ReadAll(&cappedReader{raw, fileSize})
		if err != nil {
			return nil, err
		}
		if data[1] == 'A' {
			return readParquet(data)
		}
		return in.readArchive(data)
	}
	decoded, err := decode(raw, in.opts.Encoding)
	if err != nil {
		return nil, err
	}
	return in.readText(bufio.NewReaderSize(decoded, headBytes))
}

func (in input) readArchive(data []byte) (*table, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, damaged(err)
	}
	var size uint64
	isWorkbook := false
	for _, file := range archive.File { // archive/zip refuses a member that outgrows its stated size
		if size += min(file.UncompressedSize64, limits.FileBytes+1); size > limits.FileBytes {
			return nil, errUnpacksTooLarge
		}
		isWorkbook = isWorkbook || strings.HasPrefix(file.Name, "xl/")
	}
	if isWorkbook {
		return in.readWorkbook(data, archive)
	}
	return readFolder(archive, in.path, in.opts)
}

// readWhole reads what is left of a decoded file.
func readWhole(r io.Reader, limit sizeLimit) (string, error) {
	data, err := io.ReadAll(&cappedReader{r, limit})
	if err != nil {
		return "", withoutPath(err)
	}
	text := string(data)
	return text, checkText(text, 1)
}

func damaged(cause error) error {
	return fmt.Errorf("the file is damaged or cut short; save it again (%s)", display.Line(cause.Error()))
}

// recoverDamage turns the panic of a library that met a damaged file into an error.
func recoverDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = damaged(fmt.Errorf("%v", cause))
	}
}
