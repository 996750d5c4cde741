package datasets

import (
	"fmt"
	"strings"

	"github.com/turnout-router/turnout/internal/display"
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

// maxNodes bounds the memory of a document.
const maxNodes = 20 * limits.Rows

var errTooManyValues = fmt.Errorf("there are more values than the limit of %s; use CSV or JSON Lines", display.Number(maxNodes))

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
	return n.find(func(k string) bool { return isKey(k, key) })
}

func isKey(typed, key string) bool { return strings.EqualFold(trim(typed), key) }

func errTooDeep(line int) error {
	return errorAt(line, "the data is nested deeper than the limit of %d levels", limits.Nesting)
}
