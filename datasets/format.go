package datasets

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"regexp"
	"strings"
)

// headBytes is how much of a file is looked at to tell its format.
const headBytes = 128 << 10

var (
	jsonStart     = regexp.MustCompile(`^(\{\s*"|\[\s*(\{\s*"|\[\s*"|"[^\n]*"\s*[,\]]))`)
	wrapperStart  = regexp.MustCompile(`^\{\s*"[^"]*"\s*:\s*\[`)
	yamlStart     = regexp.MustCompile(`(?m)\A(?:(?:#|---|\w+:)(?s:.*?))??^(nlu|routes|intents): *\r?\n(\s*#.*\n)*\s*(- |[^\n:]+:)`)
	markdownStart = regexp.MustCompile(`(?mi)^##\s*intent\s*:`)
)

// readText tells a text format by its content or, where that cannot show it, by its extension.
func (in input) readText(r *bufio.Reader) (*table, error) {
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
	extension := strings.ToLower(filepath.Ext(in.path))
	namedLines := extension == ".jsonl" || extension == ".ndjson"
	namedTable := extension == ".csv" || extension == ".tsv"
	isJSON := jsonStart.Match(head) && (json.Valid(first) || len(first) <= 2 || !namedTable && (len(rest) == 0 || beginsJSON(head)))

	switch {
	case extension == ".yml" || extension == ".yaml":
		return in.readDocument(r, yamlSyntax)
	case isJSON || namedLines || extension == ".json":
		// Traffic is streamed unless it is surely one document, as its first record may be huge.
		namedLines = namedLines || !in.labelled && extension != ".json" && len(first) > headBytes/2 && !wrapperStart.Match(first)
		if len(rest) > 0 && json.Valid(first) || namedLines && len(first) != 1 && !bytes.HasPrefix(first, []byte("[")) {
			return readJSONLines(lines, in.opts), nil
		}
		return in.readDocument(r, jsonSyntax)
	case !namedTable && yamlStart.Match(head):
		return in.readDocument(r, yamlSyntax)
	case (extension == ".md" || !namedTable && bytes.IndexAny(first, "#<") == 0) && markdownStart.Match(head):
		return readRasaMarkdown(lines), nil
	case bytes.HasPrefix(first, []byte(fastTextPrefix)),
		in.labelled && !namedTable && (bytes.Contains(first, []byte(" "+fastTextPrefix)) || bytes.Contains(head, []byte("\n"+fastTextPrefix))):
		return readFastText(lines), nil
	}
	s, sample := sniff(lines, in.opts)
	if !in.labelled && !isTable(sample, s.separator, namedTable, in.opts) {
		return readPlainLines(lines, extension, namedTable, in.opts), nil
	}
	return s.table(), nil
}

// beginsJSON reports whether head is a JSON value, or one that is cut short.
func beginsJSON(head []byte) bool {
	return json.Valid(head) || errors.Is(json.NewDecoder(bytes.NewReader(head)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF)
}
