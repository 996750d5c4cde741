package datasets

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/turnout-router/turnout/internal/limits"
)

// yamlSize is far below the limit for other files, as the YAML library needs some 50 bytes for each.
var yamlSize = sizeLimit{32 << 20, errors.New("the file is larger than the limit of 32 MiB for YAML; use CSV or JSON Lines")}

// parseYAML reads one YAML document, or several as a list.
func parseYAML(text string) (node, error) {
	all := node{kind: list, line: 1}
	converter := yamlConverter{budget: len(text)/8 + 1<<20}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return node{}, yamlError(err, text)
		}
		for _, content := range document.Content {
			n, err := converter.convert(content, 1)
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

// yamlError adds to the library's message the usual causes that an editor does not show.
func yamlError(err error, text string) error {
	hint := "check the indentation, and put a text that holds a colon, # or brackets in single quotes"
	switch {
	case strings.Contains(err.Error(), "max depth"):
		hint = fmt.Sprintf("it is nested deeper than the limit of %d levels", limits.Nesting)
	case strings.Contains(text, "\n\t"):
		hint = "indent with spaces, not tabs"
	case strings.Contains(text, ":\u00a0") || strings.Contains(text, "\n\u00a0"):
		hint = "replace its no-break spaces with plain ones"
	case strings.HasPrefix(text, "```"):
		hint = "remove the ``` lines around it"
	}
	return fmt.Errorf("this is not valid YAML (%s); %s", strings.TrimPrefix(strings.Join(strings.Fields(err.Error()), " "), "yaml: "), hint)
}

// numberSign starts a comment that is far more likely the rest of a text such as "order #12 is late".
var numberSign = regexp.MustCompile(`^#[A-Z-]*\d`)

// A yamlConverter turns the library's nodes into ours, and bounds what aliases add.
type yamlConverter struct {
	budget  int // in values, or 8 bytes of text
	aliases int // how many are being expanded
}

func (c *yamlConverter) convert(y *yaml.Node, depth int) (node, error) {
	if c.aliases > 0 {
		if c.budget -= 1 + len(y.Value)/8; c.budget < 0 {
			return node{}, errorAt(y.Line, "the YAML aliases expand to far more than the file holds")
		}
	}
	n := node{line: y.Line}
	switch {
	case y.Kind == yaml.AliasNode:
		c.aliases++
		defer func() { c.aliases-- }()
		return c.convert(y.Alias, depth)
	case y.Kind == yaml.ScalarNode && y.Style == 0 && numberSign.MatchString(y.LineComment):
		return n, errorAt(y.Line, "YAML reads %s as a comment; put the text in quotes, or a space after the #", quoted(y.LineComment))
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
		item, err := c.convert(y.Content[i], depth+1)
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
	if merged == nil {
		return n, nil
	}
	own := map[string]bool{}
	for _, item := range n.items {
		own[item.key] = true
	}
	for _, item := range merged {
		if !own[item.key] {
			n.items = append(n.items, item)
		}
	}
	return n, nil
}
