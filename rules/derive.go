package rules

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/turnout-router/turnout/internal/limits"
)

// These were chosen by cross-validation on the training rows of public data sets.
const (
	// minRows is the fewest distinct rows that a keyword must be in.
	minRows = 3
	// minNewRows is the fewest rows that it must add to those of better keywords.
	minNewRows = 2
	// doubt is how many rows' worth of weight the prior has in a keyword's score.
	doubt = 1.0
	// minScore is the lowest estimated precision that is kept.
	minScore = 0.92
	// minFocus is how much the most telling word of a phrase must favour the intent.
	minFocus = 0.2
)

const (
	// maxWidth is the longest phrase: three words, or six letters of an unspaced script.
	maxWidth  = 6
	wordWidth = 2
	// maxDerived leaves room for the user's own rules.
	maxDerived = limits.Rules / 2
)

// A phrase is a run of words with the rows that hold it.
type phrase struct {
	words  []int32
	width  int
	rows   []int32
	intent int32
	score  float64
}

// A corpus is the distinct training rows, with words and intents numbered.
type corpus struct {
	rows, labels   [][]int32
	words, intents numbering
}

type numbering struct {
	names []string
	ids   map[string]int32
}

func (n *numbering) number(names []string) []int32 {
	if n.ids == nil {
		n.ids = map[string]int32{}
	}
	ids := make([]int32, len(names))
	for i, name := range names {
		id, known := n.ids[name]
		if !known {
			id = int32(len(n.names))
			n.ids[name] = id
			n.names = append(n.names, name)
		}
		ids[i] = id
	}
	return ids
}

// Derive finds keywords that point to one intent with high precision. The
// intents of texts[i] are intents[i], which is empty for an out-of-scope row.
// The best rule comes first.
func Derive(texts []string, intents [][]string) []Rule {
	c := newCorpus(texts, intents)
	phrases := c.frequentPhrases()
	candidates := c.precise(phrases)
	slices.SortStableFunc(candidates, func(a, b *phrase) int {
		return cmp.Or(len(b.rows)-len(a.rows), a.width-b.width, cmp.Compare(b.score, a.score))
	})

	var rules []Rule
	covered := map[[2]int32]bool{} // by row and intent
	for _, p := range candidates {
		added := 0
		for _, row := range p.rows {
			if slices.Contains(c.labels[row], p.intent) && !covered[[2]int32{row, p.intent}] {
				added++
			}
		}
		if added < minNewRows || len(rules) == maxDerived {
			continue
		}
		for _, row := range p.rows {
			covered[[2]int32{row, p.intent}] = true
		}
		rules = append(rules, Rule{Intent: c.intents.names[p.intent], Keyword: c.spell(p), Derived: true})
	}
	return rules
}

// newCorpus counts a repeated row once: copies are no evidence for a keyword.
func newCorpus(texts []string, intents [][]string) *corpus {
	c := new(corpus)
	seen := make(map[[2]string]bool, len(texts))
	for i, text := range texts {
		key := [2]string{Words(text), strings.Join(intents[i], "|")}
		if key[0] != "" && !seen[key] {
			seen[key] = true
			c.rows = append(c.rows, c.words.number(strings.Split(key[0], " ")))
			c.labels = append(c.labels, c.intents.number(intents[i]))
		}
	}
	return c
}

// frequentPhrases returns every word, in the order of their numbers, and then
// the phrases that are in enough rows. Only a frequent phrase is extended.
func (c *corpus) frequentPhrases() []*phrase {
	type place struct{ row, end int32 }
	phrases := make([]*phrase, len(c.words.names))
	followers := make([][]place, len(phrases)) // by next word, for the phrase being extended

	var extend func(p *phrase, places []place)
	extend = func(p *phrase, places []place) {
		var next []int32
		for _, at := range places {
			if len(p.rows) == 0 || p.rows[len(p.rows)-1] != at.row {
				p.rows = append(p.rows, at.row)
			}
		}
		if len(p.rows) < minRows || p.width >= maxWidth {
			return
		}
		for _, at := range places {
			if row := c.rows[at.row]; int(at.end) < len(row) {
				word := row[at.end]
				if followers[word] == nil {
					next = append(next, word)
				}
				followers[word] = append(followers[word], place{at.row, at.end + 1})
			}
		}
		nextPlaces := make([][]place, len(next))
		for i, word := range next {
			nextPlaces[i], followers[word] = followers[word], nil
		}
		for i, word := range next {
			if len(nextPlaces[i]) >= minRows {
				longer := &phrase{words: append(slices.Clip(p.words), word), width: p.width + c.width(word)}
				phrases = append(phrases, longer)
				extend(longer, nextPlaces[i])
			}
		}
	}

	places := make([][]place, len(phrases))
	for row, words := range c.rows {
		for i, word := range words {
			places[word] = append(places[word], place{int32(row), int32(i + 1)})
		}
	}
	for word := range int32(len(places)) {
		phrases[word] = &phrase{words: []int32{word}, width: c.width(word)}
		extend(phrases[word], places[word])
	}
	return phrases
}

func (c *corpus) width(word int32) int {
	if r, _ := utf8.DecodeRuneInString(c.words.names[word]); kindOf(r) == unspaced {
		return 1
	}
	return wordWidth
}

// precise gives each phrase its commonest intent and keeps those that predict it well.
//
// A phrase's precision is smoothed towards its focus: the largest share that
// the intent has among the rows of any one of its words. Stop words are spread
// over all intents, so a phrase made of them has little focus in any language.
func (c *corpus) precise(phrases []*phrase) (kept []*phrase) {
	together := map[[2]int32]int{} // rows by word and intent
	counts := make([]int, len(c.intents.names))
	for _, p := range phrases {
		if len(p.rows) < minRows {
			continue
		}
		hits := 0
		for _, row := range p.rows {
			for _, intent := range c.labels[row] {
				if counts[intent]++; counts[intent] > hits {
					p.intent, hits = intent, counts[intent]
				}
			}
		}
		for _, row := range p.rows {
			for _, intent := range c.labels[row] {
				if len(p.words) == 1 && counts[intent] > 0 {
					together[[2]int32{p.words[0], intent}] = counts[intent]
				}
				counts[intent] = 0
			}
		}
		focus := 0.0
		for _, word := range p.words {
			focus = max(focus, float64(together[[2]int32{word, p.intent}])/float64(len(phrases[word].rows)+1))
		}
		p.score = (float64(hits) + float64(doubt*focus)) / (float64(len(p.rows)) + doubt)
		if hits >= minRows && p.width >= wordWidth && focus >= minFocus && p.score >= minScore && len(c.spell(p)) <= maxRuleBytes {
			kept = append(kept, p)
		}
	}
	return kept
}

// spell writes a phrase as a person would, with no spaces inside an unspaced script.
func (c *corpus) spell(p *phrase) string {
	var text strings.Builder
	for i, word := range p.words {
		if i > 0 && (c.width(word) == wordWidth || c.width(p.words[i-1]) == wordWidth) {
			text.WriteByte(' ')
		}
		text.WriteString(c.words.names[word])
	}
	return text.String()
}
