package datasets

import (
	"archive/zip"
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/turnout-router/turnout/internal/limits"
)

// headBytes is how much of a file is looked at to tell its format.
const headBytes = 128 << 10

func displayName(path string) string {
	if path == "-" {
		return "stdin"
	}
	return path
}

// open reads a file or folder as a table. Unless it must be labelled, it may be
// plain lines, and of any length.
func open(path string, opts Options, labelled bool) (*table, io.Closer, error) {
	file := io.NopCloser(opts.Stdin)
	if path == "-" && opts.Stdin == nil {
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
	}
	var r io.Reader = file
	if labelled {
		r = &cappedReader{r: r}
	}
	t, err := openStream(bufio.NewReader(r), path, opts, labelled)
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

// A cappedReader fails past the size limit for a file.
type cappedReader struct {
	r    io.Reader
	size int64
}

func (c *cappedReader) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	if c.size += int64(n); c.size > limits.FileBytes {
		return 0, errTooLarge
	}
	return n, err
}

func openStream(raw *bufio.Reader, path string, opts Options, labelled bool) (*table, error) {
	magic, _ := raw.Peek(5) // a failure comes again with the next read
	switch has := func(prefix string) bool { return bytes.HasPrefix(magic, []byte(prefix)) }; {
	case has("\x1f\x8b"):
		return nil, errors.New("this is a gzip file; unpack it first, or pipe it in and name the file -")
	case has("\xd0\xcf\x11\xe0"):
		return nil, errors.New("this is an old or password-protected Excel file; save it as plain .xlsx or CSV")
	case has("PK\x03\x04"), has("PAR1\x15"):
		data, err := io.ReadAll(&cappedReader{r: raw})
		if err != nil {
			return nil, err
		}
		if data[1] == 'A' {
			return readParquet(data)
		}
		return readArchive(data, path, opts, labelled)
	}
	decoded, err := decode(raw, opts.Encoding)
	if err != nil {
		return nil, err
	}
	return openText(bufio.NewReaderSize(decoded, headBytes), strings.ToLower(filepath.Ext(path)), opts, labelled)
}

func readArchive(data []byte, path string, opts Options, labelled bool) (*table, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, fmt.Errorf("the file is damaged or cut short; save it again (%w)", err)
	}
	var size uint64
	isWorkbook := false
	for _, file := range archive.File { // archive/zip refuses a member that outgrows its stated size
		if size += min(file.UncompressedSize64, limits.FileBytes+1); size > limits.FileBytes {
			return nil, fmt.Errorf("unpacked, %w", errTooLarge)
		}
		isWorkbook = isWorkbook || strings.HasPrefix(file.Name, "xl/")
	}
	if isWorkbook {
		return readWorkbook(data, size, opts, labelled)
	}
	return readFolder(archive, path, opts)
}

var (
	jsonStart     = regexp.MustCompile(`^(\{\s*"|\[\s*(\{\s*"|\[\s*"|"[^\n]*"\s*[,\]]))`)
	yamlStart     = regexp.MustCompile(`(?m)\A(?:(?:#|---|\w+:)(?s:.*?))??^(nlu|routes|intents): *\r?\n(\s*#.*\n)*\s*(- |[^\n:]+:)`)
	markdownStart = regexp.MustCompile(`(?mi)^##\s*intent\s*:`)
)

// openText tells a text format by its content or, where that cannot show it, by its extension.
func openText(r *bufio.Reader, extension string, opts Options, labelled bool) (*table, error) {
	head, err := r.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	lines := &lineReader{r: r, end: '\n'}
	if bytes.Count(head, []byte("\r"))-bytes.Count(head, []byte("\r\n")) > bytes.Count(head, []byte("\n")) {
		lines.end = '\r'
	}
	head = bytes.TrimSpace(head)
	first, rest, _ := bytes.Cut(head, []byte{lines.end})
	first = bytes.TrimSpace(first)
	namedLines := extension == ".jsonl" || extension == ".ndjson"
	namedTable := extension == ".csv" || extension == ".tsv"
	isJSON := jsonStart.Match(head) && (json.Valid(first) || len(first) <= 2 || len(rest) == 0 && !namedTable)

	switch {
	case extension == ".yml" || extension == ".yaml":
		return readDocument(r, "YAML", parseYAML, opts)
	case isJSON || namedLines || extension == ".json":
		// Traffic is streamed unless it is surely one document, as its first record may be huge.
		namedLines = namedLines || !labelled && extension != ".json" && len(first) > headBytes/2
		if len(rest) > 0 && json.Valid(first) || namedLines && len(first) != 1 && !bytes.HasPrefix(first, []byte("[")) {
			return readJSONLines(lines), nil
		}
		return readDocument(r, "JSON", parseJSON, opts)
	case !namedTable && yamlStart.Match(head):
		return readDocument(r, "YAML", parseYAML, opts)
	case (extension == ".md" || !namedTable && bytes.IndexAny(first, "#<") == 0) && markdownStart.Match(head):
		return readRasaMarkdown(lines), nil
	case bytes.HasPrefix(first, []byte(fastTextPrefix)) || labelled && !namedTable && bytes.Contains(head, []byte("\n"+fastTextPrefix)):
		return readFastText(lines), nil
	}
	s, sample := sniff(lines, opts)
	if !labelled && !isTable(sample, s.separator, namedTable, opts) {
		return readPlainLines(lines, extension, opts), nil
	}
	return s.table(), nil
}

// readText reads what is left of a decoded file.
func readText(r io.Reader) (string, error) {
	var text strings.Builder
	if _, err := io.Copy(&text, &cappedReader{r: r}); err != nil {
		return "", withoutPath(err)
	}
	return text.String(), checkText(text.String(), 1)
}

func readTextFile(folder fs.FS, name, encoding string) (string, error) {
	file, err := folder.Open(name)
	if err != nil {
		return "", withoutPath(err)
	}
	defer func() { _ = file.Close() }()
	decoded, err := decode(file, encoding)
	if err != nil {
		return "", err
	}
	return readText(decoded)
}
