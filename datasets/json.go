package datasets

import (
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/turnout-router/turnout/internal/limits"
)

// parseJSON reads one JSON value, or several in a row as a list.
func parseJSON(text string) (node, error) {
	if err := checkJSON(text); err != nil {
		return node{}, err
	}
	if len(text) > 2*maxNodes { // only then can there be too many values, which are cheaper to count than to keep
		counter := jsonParser{rest: text, line: 1, discard: true}
		if counter.container(list, 0); counter.err != nil {
			return node{}, counter.err
		}
	}
	p := jsonParser{rest: text, line: 1}
	all := p.container(list, 0)
	if len(all.items) == 1 {
		all = all.items[0]
	}
	return all, p.err
}

// checkJSON finds the line of the first fault in a run of JSON values.
func checkJSON(text string) error {
	if json.Valid([]byte(text)) {
		return nil
	}
	var err error
	var value json.RawMessage
	for decoder := json.NewDecoder(strings.NewReader(text)); err == nil; {
		err = decoder.Decode(&value)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	offset := len(strings.TrimRight(text, " \t\r\n"))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = min(int(syntax.Offset), offset)
	}
	line := 1 + strings.Count(text[:offset], "\n")
	if strings.Contains(err.Error(), "max depth") {
		return errTooDeep(line)
	}
	return errorAt(line, "this is not valid JSON: %v", err)
}

// A jsonParser walks JSON that encoding/json found valid, which gives neither lines nor the order of keys.
type jsonParser struct {
	rest  string
	line  int
	nodes int
	// discard says to count the values and keep none.
	discard bool
	err     error
}

// container reads values up to a closing bracket or the end.
func (p *jsonParser) container(kind nodeKind, depth int) node {
	n := node{kind: kind, line: p.line}
	if depth > limits.Nesting {
		p.err = errTooDeep(p.line)
	}
	for p.more() {
		key := ""
		if kind == mapping {
			key = p.value(depth).text
			p.more() // past the colon
		}
		item := p.value(depth)
		item.key = key
		if p.nodes++; p.nodes > maxNodes {
			p.err = errTooManyValues
		}
		if p.discard {
			continue
		}
		if n.items == nil && kind == mapping {
			n.items = make([]node, 0, 4)
		}
		n.items = append(n.items, item)
	}
	return n
}

// more moves to the next value, or past the end of the container.
func (p *jsonParser) more() bool {
	for ; p.rest != "" && p.err == nil; p.rest = p.rest[1:] {
		switch p.rest[0] {
		case '\n':
			p.line++
		case ' ', '\t', '\r', ',', ':':
		case ']', '}':
			p.rest = p.rest[1:]
			return false
		default:
			return true
		}
	}
	return false
}

func (p *jsonParser) value(depth int) node {
	n, end := node{kind: literal, line: p.line}, 1
	switch p.rest[0] {
	case '{':
		p.rest = p.rest[1:]
		return p.container(mapping, depth+1)
	case '[':
		p.rest = p.rest[1:]
		return p.container(list, depth+1)
	case '"':
		escaped := false
		for ; p.rest[end] != '"'; end++ {
			if p.rest[end] == '\\' {
				escaped = true
				end++
			}
		}
		n.kind, n.text = str, p.rest[1:end]
		if end++; escaped {
			var text string
			_ = json.Unmarshal([]byte(p.rest[:end]), &text) // it was found valid
			n.text = text
		}
	default:
		for end < len(p.rest) && strings.IndexByte(",]}[{\" \t\r\n", p.rest[end]) < 0 {
			end++
		}
		if n.text = p.rest[:end]; n.text == "null" {
			n.kind, n.text = null, ""
		}
	}
	p.rest = p.rest[end:]
	return n
}
