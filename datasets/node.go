package datasets

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/turnout-router/turnout/internal/limits"
)

// A node is a JSON or YAML value with its line. Keys keep their order, and may repeat.
type node struct {
	kind nodeKind
	// key is the name that the value has in a mapping.
	key   string
	text  string
	items []node
	line  int
}

type nodeKind uint8

const (
	null    nodeKind = iota
	str              // a string
	literal          // a number or a boolean, as written
	list
	mapping
)

func (n node) scalar() bool { return n.kind == str || n.kind == literal }

// find returns the first value of a mapping whose key is wanted, or a null.
func (n node) find(wanted func(key string) bool) node {
	for _, item := range n.items {
		if n.kind == mapping && wanted(item.key) {
			return item
		}
	}
	return node{}
}

func (n node) get(key string) node {
	return n.find(func(k string) bool { return strings.EqualFold(trim(k), key) })
}

// maxNodes bounds the memory of a document, and what YAML aliases expand to.
const maxNodes = 20 * limits.Rows

func errTooDeep(line int) error {
	return errorAt(line, "the data is nested deeper than the limit of %d levels", limits.Nesting)
}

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
		for end < len(p.rest) && !strings.Contains(",]}[{\" \t\r\n", p.rest[end:end+1]) {
			end++
		}
		if n.text = p.rest[:end]; n.text == "null" {
			n.kind, n.text = null, ""
		}
	}
	p.rest = p.rest[end:]
	return n
}

// maxYAMLBytes is far below the limit for other files, as the YAML library needs some 50 bytes for each.
const maxYAMLBytes = 32 << 20

// parseYAML reads one YAML document, or several as a list.
func parseYAML(text string) (node, error) {
	if len(text) > maxYAMLBytes {
		return node{}, fmt.Errorf("the file is larger than the limit of %d MB for YAML; use CSV or JSON Lines", maxYAMLBytes>>20)
	}
	all := node{kind: list, line: 1}
	budget := 2*len(text) + 1<<20
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return node{}, fmt.Errorf("this is not valid YAML: %s", strings.Join(strings.Fields(err.Error()), " "))
		}
		for _, content := range document.Content {
			n, err := fromYAML(content, 1, &budget)
			if err != nil {
				return node{}, err
			}
			if n.kind != null {
				all.items = append(all.items, n)
			}
		}
	}
	if len(all.items) == 1 {
		return all.items[0], nil
	}
	return all, nil
}

func fromYAML(y *yaml.Node, depth int, budget *int) (node, error) {
	if *budget -= 1 + len(y.Value)/8; *budget < 0 {
		return node{}, errorAt(y.Line, "the YAML aliases expand to far more than the file holds")
	}
	n := node{line: y.Line}
	switch {
	case y.Kind == yaml.AliasNode:
		return fromYAML(y.Alias, depth, budget)
	case y.Kind == yaml.ScalarNode:
		// Anything else stays as typed: the intents "no" and "007" are not false and 7.
		if y.ShortTag() != "!!null" {
			n.kind, n.text = str, y.Value
		}
		if y.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
			n.line++
		}
		return n, nil
	case depth > limits.Nesting:
		return n, errTooDeep(y.Line)
	}
	n.kind = list
	step := 1
	if y.Kind == yaml.MappingNode {
		n.kind, step = mapping, 2
	}
	var merged []node
	for i := step - 1; i < len(y.Content); i += step {
		item, err := fromYAML(y.Content[i], depth+1, budget)
		if err != nil {
			return n, err
		}
		if n.kind == mapping {
			key := y.Content[i-1]
			if item.key = key.Value; !item.scalar() {
				item.line = key.Line
			}
			if key.ShortTag() == "!!merge" && item.kind == mapping {
				merged = append(merged, item.items...)
				continue
			}
		}
		n.items = append(n.items, item)
	}
	own := map[string]bool{}
	for _, item := range n.items[:min(len(n.items), len(merged)*len(n.items))] {
		own[item.key] = true
	}
	for _, item := range merged {
		if !own[item.key] {
			n.items = append(n.items, item)
		}
	}
	return n, nil
}
