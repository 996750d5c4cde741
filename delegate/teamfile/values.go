package teamfile

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/turnout-router/turnout/internal/limits"
	"github.com/turnout-router/turnout/llm"
)

// A parser keeps its first error, and reads nothing after it.
type parser struct {
	file string
	err  error
	// budget is how many more bytes of text aliases may expand to.
	budget int
	// These give the line where each name, example and `reviewer:` first stands.
	names, examples, reviews map[string]int
}

// An entry is a value with its key and line.
type entry struct {
	key   string
	line  int
	value *yaml.Node
}

func (p *parser) fail(line int, format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf("%s:%d: %s", p.file, line, fmt.Sprintf(format, args...))
	}
}

// once refuses a text that was seen before, in any letter case.
func (p *parser) once(seen map[string]int, text string, line int) {
	if first, again := seen[strings.ToLower(text)]; again {
		p.fail(line, "%.60q is already on line %d; keep one", text, first)
	}
	seen[strings.ToLower(text)] = line
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

func resolved(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// entries reads a mapping. With no known keys it takes any, as typed.
func (p *parser) entries(n *yaml.Node, owner string, known ...string) (entries []entry) {
	if n.Kind != yaml.MappingNode && !isNull(n) {
		p.fail(n.Line, "%s needs `name: value` lines beneath it, with no dashes", owner)
	}
	seen := map[string]int{}
	for i := 0; i+1 < len(n.Content) && p.err == nil; i += 2 {
		e := entry{strings.TrimSpace(n.Content[i].Value), n.Content[i].Line, resolved(n.Content[i+1])}
		if known != nil {
			if e.key = strings.ToLower(e.key); !slices.Contains(known, e.key) {
				p.fail(e.line, "%s has the unknown key %.60q; the keys are %s", owner, e.key, strings.Join(known, ", "))
			}
		}
		p.once(seen, e.key, e.line)
		entries = append(entries, e)
	}
	return entries
}

func (p *parser) list(e entry) (items []entry) {
	if e.value.Kind != yaml.SequenceNode && !isNull(e.value) {
		p.fail(e.line, "%s must be a list, with a dash before each item", e.key)
	}
	for i := 0; i < len(e.value.Content) && p.err == nil; i++ {
		items = append(items, entry{"each of the " + e.key, e.value.Content[i].Line, resolved(e.value.Content[i])})
	}
	return items
}

// text returns a scalar as it was typed.
func (p *parser) text(e entry) string {
	text := strings.TrimSpace(e.value.Value)
	switch p.budget -= len(e.value.Value); {
	case e.value.Kind != yaml.ScalarNode || isNull(e.value) || text == "":
		p.fail(e.line, "%s must be a text; put it in quotes if it holds a colon, # or brackets", e.key)
	case len(text) > limits.TextBytes:
		p.fail(e.line, "this text is longer than the limit of %d KiB", limits.TextBytes>>10)
	case p.budget < 0:
		p.fail(e.line, "the YAML aliases expand to far more than the file holds")
	}
	return text
}

func (p *parser) count(e entry) int {
	n, err := strconv.Atoi(p.text(e))
	if err != nil || n < 1 || n > 1e6 {
		p.fail(e.line, "%s is a whole number from 1 to 1000000", e.key)
	}
	return n
}

func (p *parser) truth(e entry) (truth bool) {
	if p.text(e); p.err == nil && e.value.Decode(&truth) != nil {
		p.fail(e.line, "%s is true or false", e.key)
	}
	return truth
}

func (p *parser) price(e entry) *llm.Price {
	var rates []float64
	for _, item := range e.value.Content {
		if rate, err := strconv.ParseFloat(resolved(item).Value, 64); err == nil && rate >= 0 && !math.IsInf(rate, 0) {
			rates = append(rates, rate)
		}
	}
	if e.value.Kind != yaml.SequenceNode || len(e.value.Content) != 2 || len(rates) != 2 {
		p.fail(e.line, "a price is US dollars for a million input and output tokens, as in [0.15, 0.60]")
		return nil
	}
	return &llm.Price{Input: rates[0], Output: rates[1]}
}
