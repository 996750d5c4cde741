package datasets

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// IntentNames returns the intents of the examples, sorted.
func IntentNames(examples []Example) []string {
	return slices.Sorted(maps.Keys(countIntents(examples)))
}

// Texts returns the text of each example.
func Texts(examples []Example) []string {
	texts := make([]string, len(examples))
	for i, example := range examples {
		texts[i] = example.Text
	}
	return texts
}

// Label writes a set of intents as a data file does: "a", "a|b" or "oos".
func Label(intents []string) string {
	if len(intents) == 0 {
		return OutOfScope
	}
	return strings.Join(intents, "|")
}

// Respeller returns a function that rewrites intents in the spelling of names
// where they differ only by letter case, padding or Unicode form. It brings the
// labels of a test file, of traffic or of intents.yaml in line with a model's.
func Respeller(names []string) func(intents []string) []string {
	spellings := make(map[string]string, len(names))
	for _, name := range names {
		spellings[name] = name
		spellings[intentKey(name)] = name
	}
	spell := func(intent string) string {
		if name, known := spellings[intent]; known {
			return name
		}
		return cmp.Or(spellings[intentKey(intent)], intent)
	}
	return func(intents []string) []string { return respell(intents, spell) }
}

func respell(intents []string, spell func(string) string) (respelt []string) {
	for _, intent := range intents {
		respelt = append(respelt, spell(intent))
	}
	slices.Sort(respelt)
	return slices.Compact(respelt)
}

func countIntents(examples []Example) map[string]int {
	counts := map[string]int{}
	for _, example := range examples {
		for _, intent := range example.Intents {
			counts[intent]++
		}
	}
	return counts
}

// rarerSpellings maps each spelling of an intent but the commonest to that one.
func rarerSpellings(counts map[string]int) (replaced map[string]string) {
	names := slices.Sorted(maps.Keys(counts))
	// The last spelling wins; of equally common ones, that is the lower-case one.
	slices.SortStableFunc(names, func(a, b string) int { return counts[a] - counts[b] })
	best := map[string]string{}
	for _, name := range names {
		best[intentKey(name)] = name
	}
	replaced = map[string]string{}
	for _, name := range names {
		if winner := best[intentKey(name)]; winner != name {
			replaced[name] = winner
		}
	}
	return replaced
}

// intentKey is equal for two spellings of one intent.
func intentKey(name string) string {
	if name = tidyName(name); isNumber(name) {
		return strings.TrimSuffix(name, ".0") // pandas writes 7 as 7.0 in a column with a gap
	}
	return cases.Fold().String(norm.NFKC.String(name))
}

func tidyName(name string) string {
	return norm.NFC.String(strings.Join(strings.Fields(trim(name)), " "))
}

// trim removes white space and the invisible characters that come with pasted text.
func trim(s string) string {
	return strings.TrimFunc(s, func(r rune) bool {
		return unicode.IsSpace(r) || r == 0 || r == '\ufeff' || r == '\u200b' || r == '\u200e' || r == '\u200f'
	})
}

var (
	numberList = regexp.MustCompile(`^\[[\d. ,]*\d[\d. ,]*\]$`)
	// Three or more of 0 and 1 cannot be different names, so they mark places.
	bitList = regexp.MustCompile(`^[01](\.0?)?(\|[01](\.0?)?){2,}$`)
)

// labelParts cuts "a|b", or a list as Python writes one. The marks [0, 1, 0, 1] give the names 1 and 3.
func labelParts(label string) (names []string) {
	if n := len(label); n > 4 && label[0] == '[' && label[n-1] == ']' && strings.ContainsRune(`'"`, rune(label[1])) {
		quote := label[1:2]
		label = strings.NewReplacer(quote+", "+quote, "|", quote+","+quote, "|", quote+" "+quote, "|").Replace(label[2 : n-2])
	} else if numberList.MatchString(label) {
		label = strings.Join(strings.Fields(strings.ReplaceAll(label[1:n-1], ",", " ")), "|")
	}
	parts := strings.Split(label, "|")
	if !bitList.MatchString(label) {
		return parts
	}
	for i, part := range parts {
		if part[0] == '1' {
			names = append(names, strconv.Itoa(i))
		}
	}
	return append(names, OutOfScope) // which counts only if it is alone
}

// parseLabel reads a label cell: one or more names, or a word for out of scope.
func parseLabel(label string) (intents []string, labelled bool) {
	if label = trim(label); label == "[]" {
		return nil, true
	}
	for _, name := range labelParts(label) {
		name = tidyName(name)
		switch strings.Trim(strings.ToLower(name), "-–—?:") {
		case "", "nan", "null", "n/a", "<na>", `\n`, "#n/a", "#ref!", "#name", "#value!", "#div/0!": // how tools write a missing value
			continue
		case OutOfScope, "none", "out_of_scope", "out-of-scope", "out of scope", "no_match", "no-match", "no match":
		default:
			intents = append(intents, name)
		}
		labelled = true
	}
	slices.Sort(intents)
	return slices.Compact(intents), labelled
}

// A labelCache parses each distinct label once.
type labelCache map[string]parsedLabel

type parsedLabel struct {
	intents  []string
	labelled bool
}

func (c labelCache) parse(label string) (intents []string, labelled bool) {
	parsed, known := c[label]
	if !known {
		label = strings.Clone(label)
		parsed.intents, parsed.labelled = parseLabel(label)
		if len(c) < 1<<14 && len(label) < 1<<8 { // a stream must stay in constant memory
			c[label] = parsed
		}
	}
	return slices.Clone(parsed.intents), parsed.labelled
}
