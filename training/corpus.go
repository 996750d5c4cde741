package training

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/internal/limits"
	"github.com/turnout-router/turnout/internal/ngrams"
	"github.com/turnout-router/turnout/router/model"
)

// A corpus is the rows that heads are fitted to: the examples, then hints made
// from each intent's name and description. Hints are never held out or scored.
type corpus struct {
	examples   []datasets.Example
	names      []string
	texts      []string
	labels     [][]int
	multiLabel bool
	// groups numbers the near-duplicates among the examples.
	groups []int
	// validated marks the intents that keep an example when one group is held out.
	validated []bool
	// standsIn marks the intents whose hints stand in for a held-out example, where no intent has two.
	standsIn []bool
}

// CheckData reports, without any work, data that Train would refuse for its size.
func CheckData(examples []datasets.Example, intents []datasets.Intent) error {
	return gather(examples, respelled(intents, datasets.IntentNames(examples))).checkSize()
}

// gather joins the examples of the data and of the intents.
func gather(examples []datasets.Example, intents []datasets.Intent) *corpus {
	c := &corpus{examples: slices.Clone(examples)}
	for _, intent := range intents {
		for _, text := range intent.Examples {
			c.examples = append(c.examples, datasets.Example{Text: text, Intents: labelsOf(intent)})
		}
	}
	c.names = datasets.IntentNames(c.examples)
	for _, intent := range intents {
		// An intent that has only rules is known by its name and description.
		if at, known := slices.BinarySearch(c.names, intent.Name); !known && labelsOf(intent) != nil {
			c.names = slices.Insert(c.names, at, intent.Name)
		}
	}
	return c
}

func newCorpus(examples []datasets.Example, intents []datasets.Intent) (*corpus, error) {
	c := gather(examples, intents)
	if err := c.checkSize(); err != nil {
		return nil, err
	}
	for i, e := range c.examples {
		text := model.Clean(e.Text)
		if text == "" || len(text) > limits.TextBytes {
			return nil, fmt.Errorf("%s:%d: the text is blank or longer than %d bytes", e.File, e.Line, limits.TextBytes)
		}
		c.examples[i].Text = text
		c.add(text, e.Intents...)
	}
	c.groups = datasets.NearDuplicates(c.texts)
	c.markValidated()
	for _, name := range c.names {
		if words := spoken(name); words != "" {
			c.add(words, name)
		}
	}
	for _, intent := range intents {
		if description := model.Clean(intent.Description); description != "" && labelsOf(intent) != nil {
			c.add(description, intent.Name)
		}
	}
	c.markStandIns()
	return c, nil
}

func labelsOf(intent datasets.Intent) []string {
	if intent.Name == datasets.OutOfScope {
		return nil
	}
	return []string{intent.Name}
}

func (c *corpus) checkSize() error {
	switch {
	case len(c.names) < 2 || len(datasets.IntentNames(c.examples)) == 0:
		return fmt.Errorf("training needs examples of at least two intents besides %s, and the data has %d %q: add rows, or check the label column", datasets.OutOfScope, len(c.names), c.names)
	case len(c.names) > limits.Intents:
		return fmt.Errorf("the data has %d intents and the limit is %d: check the label column", len(c.names), limits.Intents)
	case len(c.examples) > limits.Rows:
		return fmt.Errorf("the data has %d rows and the limit is %d: train on a sample", len(c.examples), limits.Rows)
	}
	return nil
}

func (c *corpus) add(text string, intents ...string) {
	labels := make([]int, len(intents))
	for i, name := range intents {
		labels[i] = c.number(name)
	}
	slices.Sort(labels)
	labels = slices.Compact(labels)
	c.texts, c.labels = append(c.texts, text), append(c.labels, labels)
	c.multiLabel = c.multiLabel || len(labels) > 1
}

func (c *corpus) number(intent string) int {
	at, _ := slices.BinarySearch(c.names, intent)
	return at
}

func (c *corpus) markValidated() {
	c.validated = make([]bool, len(c.names))
	firstGroup := map[int]int{}
	for row, group := range c.groups {
		for _, intent := range c.labels[row] {
			if first, seen := firstGroup[intent]; !seen {
				firstGroup[intent] = group
			} else if first != group {
				c.validated[intent] = true
			}
		}
	}
}

// oneShot reports that no intent has two distinct examples.
func (c *corpus) oneShot() bool { return !slices.Contains(c.validated, true) }

// markStandIns gives calibration some rows to go by, without which the router would answer nothing.
func (c *corpus) markStandIns() {
	c.standsIn = make([]bool, len(c.names))
	if c.oneShot() {
		for _, labels := range c.labels[len(c.examples):] {
			c.standsIn[labels[0]] = true
		}
	}
}

// scorable reports whether the row is an example that can be held out without losing its intent.
func (c *corpus) scorable(row int) bool {
	return row < len(c.examples) && !slices.ContainsFunc(c.labels[row], func(intent int) bool { return !c.validated[intent] && !c.standsIn[intent] })
}

// spoken turns a name such as "cardArrival" or "CARD_ARRIVAL" into words. A name with no letter gives "".
func spoken(name string) string {
	if !strings.ContainsFunc(name, unicode.IsLetter) {
		return ""
	}
	var words strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			words.WriteByte(' ')
		}
		words.WriteRune(ngrams.Fold(r))
		previous = r
	}
	return model.Clean(strings.Join(strings.Fields(words.String()), " "))
}

// describe fills in what the model records of its data.
func (c *corpus) describe(m *model.Model, intents []datasets.Intent) {
	m.Intents = make([]model.Intent, len(c.names))
	for i, name := range c.names {
		m.Intents[i].Name = name
	}
	for _, intent := range intents {
		if labelsOf(intent) != nil {
			m.Intents[c.number(intent.Name)].Description = intent.Description
		}
	}
	digest := sha256.New()
	var inScope []string
	m.Fingerprints = make([]uint32, len(c.examples))
	for row, e := range c.examples {
		fmt.Fprintf(digest, "%q %q\n", e.Text, e.Intents)
		m.Fingerprints[row] = model.Fingerprint(e.Text)
		for _, intent := range c.labels[row] {
			m.Intents[intent].Rows++
		}
		if len(e.Intents) > 0 {
			inScope = append(inScope, e.Text)
		}
		if name := filepath.Base(e.File); e.File != "" && !slices.Contains(m.Origin.Files, name) {
			m.Origin.Files = append(m.Origin.Files, name)
		}
	}
	slices.Sort(m.Fingerprints)
	m.Scripts = model.ScriptsIn(inScope)
	m.Origin.Rows, m.Origin.Digest = len(c.examples), hex.EncodeToString(digest.Sum(nil))
}
