package datasets

import (
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/turnout-router/turnout/internal/limits"
)

// maxNodes bounds the memory of a document.
const maxNodes = 20 * limits.Rows

// parseJSON reads one JSON value, or several in a row as a list.
func parseJSON(text string) (node, error) {
	if !json.Valid([]byte(text)) {
		for decoder := json.NewDecoder(strings.NewReader(text)); ; {
			err := decoder.Decode(new(json.RawMessage))
			if errors.Is(err, io.EOF) {
				break
			}
			offset := len(strings.TrimSpace(text))
			if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
				offset = min(int(syntax.Offset), offset)
			}
			if line := 1 + strings.Count(text[:offset], "\n"); err != nil && strings.Contains(err.Error(), "max depth") {
				return node{}, errTooDeep(line)
			} else if err != nil {
				return node{}, errorAt(line, "this is not valid JSON: %v", err)
			}
		}
	}
	p := jsonParser{rest: text, line: 1}
	all := p.container(list, 0)
	if len(all.items) == 1 {
		all = all.items[0]
	}
	return all, p.err
}

// A jsonParser walks JSON that encoding/json found valid, which gives neither lines nor the order of keys.
type jsonParser struct {
	rest  string
	line  int
	nodes int
	err   error
}

// container reads values up to a closing bracket or the end.
func (p *jsonParser) container(kind nodeKind, depth int) node {
	n := node{kind: kind, line: p.line}
	if depth > limits.Nesting {
		p.err = errTooDeep(p.line)
	}
	if kind == mapping {
		n.items = make([]node, 0, 4)
	}
	for p.more() {
		key := ""
		if kind == mapping {
			key = p.value(depth).text
			p.more()
		}
		item := p.value(depth)
		item.key = key
		n.items = append(n.items, item)
		if p.nodes++; p.nodes > maxNodes {
			p.err = errTooLarge
		}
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
			p.err = json.Unmarshal([]byte(p.rest[:end]), &text)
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
