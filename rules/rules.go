// Package rules matches requests against keywords and regular expressions, and
// derives keywords from labelled examples.
package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/turnout-router/turnout/internal/limits"
)

// A Rule points to an intent when its keyword or its pattern is in a request.
// It has exactly one of the two.
type Rule struct {
	Intent string `json:"intent"`
	// Keyword is a word or a phrase, matched whole and in any letter case.
	Keyword string `json:"keyword,omitempty"`
	// Pattern is a regular expression in RE2 syntax, matched in any letter case.
	Pattern string `json:"pattern,omitempty"`
	// Derived marks a rule that Derive found.
	Derived bool `json:"derived,omitempty"`
}

// String names the rule without its intent, as in `keyword "refund"`.
func (r Rule) String() string {
	switch {
	case r.Pattern != "":
		return "pattern /" + strings.ReplaceAll(r.Pattern, "\n", `\n`) + "/"
	case r.Derived:
		return fmt.Sprintf("derived keyword %q", r.Keyword)
	}
	return fmt.Sprintf("keyword %q", r.Keyword)
}

// abridged keeps a long rule from hiding what a message says about it.
func (r Rule) abridged() Rule {
	for _, text := range []*string{&r.Keyword, &r.Pattern} {
		if start := fmt.Sprintf("%.80s", *text); start != *text {
			*text = start + "…"
		}
	}
	return r
}

// A Set is a list of rules ready for matching. It is safe for concurrent use.
type Set struct {
	// phrases holds each keyword, and with no rules each of its leading parts,
	// so that a search stops at the first word that no keyword continues with.
	phrases  map[string][]int
	patterns []*pattern
	// size is that of all the patterns.
	size int
}

// Compile checks the rules and prepares them.
func Compile(rules []Rule) (*Set, error) {
	if len(rules) > limits.Rules {
		return nil, fmt.Errorf("%d rules are more than the limit of %d", len(rules), limits.Rules)
	}
	s := &Set{phrases: make(map[string][]int, 2*len(rules))}
	for i, rule := range rules {
		if err := s.add(i, rule); err != nil {
			return nil, fmt.Errorf("%v of intent %q: %w", rule.abridged(), rule.Intent, err)
		}
	}
	return s, nil
}

// maxRuleBytes bounds the work that one rule adds to a match.
const maxRuleBytes = 4 << 10

func (s *Set) add(index int, rule Rule) error {
	switch {
	case (rule.Keyword == "") == (rule.Pattern == ""):
		return errors.New("a rule needs either a keyword or a pattern")
	case len(rule.Keyword)+len(rule.Pattern) > maxRuleBytes:
		return fmt.Errorf("it is longer than the limit of %d bytes", maxRuleBytes)
	case rule.Keyword != "":
		return s.addKeyword(index, rule.Keyword)
	case len(s.patterns) == limits.Patterns:
		return fmt.Errorf("there are more patterns than the limit of %d; use keywords where they do", limits.Patterns)
	}
	p, err := compilePattern(rule.Pattern)
	if err != nil {
		return err
	}
	if s.size += p.size; s.size > maxSetSize {
		return fmt.Errorf("with it the patterns together pass the limit of %d instructions; lower their repeat counts, or use keywords", maxSetSize)
	}
	p.rule = index
	s.patterns = append(s.patterns, p)
	return nil
}

func (s *Set) addKeyword(index int, keyword string) error {
	words := Words(keyword)
	if words == "" {
		return errors.New("it holds no word; use a pattern to match punctuation")
	}
	for i := range len(words) {
		if words[i] == ' ' && s.phrases[words[:i]] == nil {
			s.phrases[words[:i]] = nil
		}
	}
	s.phrases[words] = append(s.phrases[words], index)
	return nil
}

// scratch is the memory of one match.
type scratch struct {
	folded, words []byte
	machine       machine
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// Match returns the indices of all rules that match the text, in ascending
// order, or nil. A nil Set matches nothing.
func (s *Set) Match(text string) []int {
	if s == nil {
		return nil
	}
	work := scratches.Get().(*scratch)
	defer scratches.Put(work)
	work.folded = appendFolded(work.folded[:0], text)
	work.words = appendWords(work.words[:0], work.folded)

	found := s.matchKeywords(work.words)
	for _, p := range s.patterns {
		if p.match(work.folded, &work.machine) {
			found = append(found, p.rule)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func (s *Set) matchKeywords(words []byte) (found []int) {
	for start := 0; start < len(words); {
		first := wordEnd(words, start)
		for end := first; ; end = wordEnd(words, end+1) {
			rules, known := s.phrases[string(words[start:end])]
			if len(rules) > 0 && !slices.Contains(found, rules[0]) {
				found = append(found, rules...)
			}
			if !known || end == len(words) {
				break
			}
		}
		start = first + 1
	}
	return found
}

func wordEnd(words []byte, i int) int {
	for i < len(words) && words[i] != ' ' {
		i++
	}
	return i
}
