package datasets

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/turnout-router/turnout/internal/limits"
	"github.com/turnout-router/turnout/rules"
)

// ReadIntents reads an intents.yaml file, keeping its order. docs/rules.md describes it.
func ReadIntents(path string) ([]Intent, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, inFile(path, withoutPath(err))
	}
	defer file.Close()
	return ParseIntents(path, file)
}

// ParseIntents is ReadIntents for a reader, which errors call by the given name.
func ParseIntents(name string, r io.Reader) ([]Intent, error) {
	intents, err := parseIntents(r)
	if err != nil {
		return nil, inFile(name, err)
	}
	return intents, nil
}

// Rules returns the keywords and patterns of the intents as rules.
func Rules(intents []Intent) (all []rules.Rule) {
	for _, intent := range intents {
		for _, keyword := range intent.Keywords {
			all = append(all, rules.Rule{Intent: intent.Name, Keyword: keyword})
		}
		for _, pattern := range intent.Patterns {
			all = append(all, rules.Rule{Intent: intent.Name, Pattern: pattern})
		}
	}
	return all
}

func parseIntents(r io.Reader) (intents []Intent, err error) {
	decoded, _ := decode(r, "")
	text, err := readWhole(decoded, yamlSize)
	if at, ok := errors.AsType[*lineError](err); ok {
		return nil, errorAt(at.line, "this is not UTF-8; save the file as UTF-8")
	} else if err != nil {
		return nil, err
	}
	root, err := parseYAML(text)
	if err != nil {
		return nil, err
	}
	if inner := root.get("intents"); inner.key != "" {
		for _, other := range root.items {
			if other.line != inner.line && !isKey(other.key, "version") {
				return nil, errorAt(other.line, "%q stands beside \"intents\"; indent it to make it an intent, or remove it", other.key)
			}
		}
		root = inner
	}
	if len(root.items) == 0 {
		return nil, errors.New("there are no intents; write each as a name with description, keywords, patterns or examples beneath it")
	}
	if len(root.items) > limits.Intents {
		return nil, fmt.Errorf("%d intents are more than the limit of %d", len(root.items), limits.Intents)
	}
	p := intentParser{lines: map[string]int{}, owners: map[rules.Rule]string{}}
	for _, entry := range root.items {
		intent, err := p.parse(entry)
		if err != nil {
			return nil, err
		}
		intents = append(intents, intent)
	}
	return intents, nil
}

// An intentParser remembers what it has seen, to refuse repeats and count rules.
type intentParser struct {
	lines           map[string]int        // by intent key
	owners          map[rules.Rule]string // the intent of each keyword and pattern
	count, patterns int
}

func (p *intentParser) parse(entry node) (intent Intent, err error) {
	names, labelled := parseLabel(cmp.Or(entry.key, entry.get("name").text, entry.get("intent").text))
	switch {
	case !labelled || len(names) > 1:
		return intent, errorAt(entry.line, "an intent needs a name, with no | in it, followed by a colon")
	case entry.kind != mapping && entry.kind != null:
		return intent, errorAt(entry.line, "intent %q needs description, keywords, patterns or examples beneath it", Label(names))
	}
	intent.Name = Label(names)
	if first, seen := p.lines[intentKey(intent.Name)]; seen {
		return intent, errorAt(entry.line, "intent %q is already on line %d; merge the two", intent.Name, first)
	}
	p.lines[intentKey(intent.Name)] = entry.line

	var keys []string
	for _, field := range entry.items {
		key := strings.ToLower(trim(field.key))
		if slices.Contains(keys, key) {
			return intent, errorAt(field.line, "intent %q has %q twice; merge the two", intent.Name, key)
		}
		keys = append(keys, key)
		switch {
		case key == "description" && field.kind <= literal:
			intent.Description = trim(field.text)
		case key == "description":
			err = errorAt(field.line, "the description of %q must be one text; put it in quotes", intent.Name)
		case key == "keywords" || key == "patterns":
			err = p.addRules(&intent, key, field)
		case key == "examples":
			var values []node
			values, err = textsOf(key, field)
			for _, value := range values {
				intent.Examples = append(intent.Examples, value.text)
			}
		case entry.key != "" || key != "name" && key != "intent":
			err = errorAt(field.line, "intent %q has the unknown key %q; the keys are description, keywords, patterns and examples", intent.Name, field.key)
		}
		if err != nil {
			return intent, err
		}
	}
	return intent, nil
}

func (p *intentParser) addRules(intent *Intent, key string, field node) error {
	values, err := textsOf(key, field)
	if err != nil {
		return err
	}
	for _, value := range values {
		rule, same := rules.Rule{Intent: intent.Name}, rules.Rule{}
		if p.count++; key == "keywords" {
			rule.Keyword, same.Keyword = value.text, rules.Words(value.text)
			intent.Keywords = append(intent.Keywords, value.text)
		} else {
			rule.Pattern, same.Pattern = value.text, value.text
			intent.Patterns = append(intent.Patterns, value.text)
			p.patterns++
		}
		switch owner, taken := p.owners[same]; {
		case p.count > limits.Rules || p.patterns > limits.Patterns:
			return errorAt(value.line, "there are more than the limit of %d rules, %d of them patterns", limits.Rules, limits.Patterns)
		case intent.Name == OutOfScope:
			return errorAt(value.line, "a rule cannot point to %q; give it examples only", OutOfScope)
		case taken && owner != intent.Name:
			return errorAt(value.line, "%v of intent %q already belongs to %q; keep one", rule, intent.Name, owner)
		case key == "keywords" && field.kind != list && strings.Contains(value.text, ","):
			return errorAt(value.line, "write several keywords as a list, as in keywords: [%s]", value.text)
		case strings.Contains(rule.Pattern, "\b"):
			return errorAt(value.line, `in double quotes YAML reads \b as a backspace; put the pattern in single quotes`)
		}
		p.owners[same] = intent.Name
		if _, err := rules.Compile([]rules.Rule{rule}); err != nil {
			return errorAt(value.line, "%v", err)
		}
	}
	return nil
}

// textsOf reads a list of texts, or a block with one on each line.
func textsOf(key string, field node) (values []node, err error) {
	if field.kind == mapping {
		return nil, errorAt(field.line, "%s must be a list", key)
	}
	values = slices.Clone(field.items)
	for i, text := range strings.Split(field.text, "\n") {
		if text = trim(text); text != "" {
			values = append(values, node{kind: str, text: strings.TrimPrefix(text, "- "), line: field.line + i})
		}
	}
	for i, value := range values {
		switch {
		case !value.scalar() || trim(value.text) == "":
			return nil, errorAt(value.line, "each of the %s must be a text; put it in single quotes if it holds a colon, # or brackets", key)
		case len(value.text) > limits.TextBytes:
			return nil, errorAt(value.line, "this text is longer than the limit of %d KiB", limits.TextBytes>>10)
		case key != "patterns":
			values[i].text = trim(value.text)
		}
	}
	return values, nil
}
