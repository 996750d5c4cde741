package export

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/turnout-router/turnout/router/model"
	"github.com/turnout-router/turnout/rules"
)

// The regular expressions of an export read alike in JavaScript, with the flag u,
// and in Python's regex package. They restate docs/rules.md for those engines.
const (
	unspacedBlocks = `[\u0E00-\u109F\u1780-\u17FF\u3000-\u9FFF\uAC00-\uD7AF\uF900-\uFAFF` + "\U00020000-\U0003FFFF]"
	unspaced       = `(?=` + unspacedBlocks + `)[\p{L}\p{N}]`
	wordRegex      = unspaced + `\p{M}*|(?:(?!` + unspacedBlocks + `)[\p{L}\p{N}]\p{M}*)+|[\p{Sm}\p{Sc}\p{So}#%&@]`
	wordMembers    = `\p{L}\p{N}\p{M}\p{Pc}`
	inWord         = `[` + wordMembers + `]`
	wordEdge       = `(?<=` + inWord + `)(?!` + inWord + `)|(?<!` + inWord + `)(?=` + inWord + `)|` + unspaced + `|(?<=` + unspaced + `)`
	dropped        = `\p{Cf}|(?<=i[\p{Cf}\u0307]*)\u0307`
)

var replacements = map[string]string{
	"ß": "ss", "ı": "i", "ς": "σ", "ά": "α", "έ": "ε", "ή": "η", "ί": "ι", "ό": "ο", "ύ": "υ", "ώ": "ω", "ΐ": "ϊ", "ΰ": "ϋ",
	"‘": "'", "’": "'", "ʼ": "'",
}

// ruleBook is rules.json.
type ruleBook struct {
	// A text is put in NFKC and lower case, loses what Drop matches, has Replace applied, and is split by Word.
	Drop    string            `json:"drop"`
	Replace map[string]string `json:"replace"`
	Word    string            `json:"word"`
	// MaxWords is the length of the longest keyword.
	MaxWords int            `json:"max_words"`
	Rules    []portableRule `json:"rules"`
}

// A portableRule has one of Words, WordsSHA256 and Regex.
type portableRule struct {
	Intent     string  `json:"intent"`
	Confidence float64 `json:"confidence"`
	Words      string  `json:"words,omitempty"`
	// WordsSHA256 stands for a keyword that is a whole training row.
	WordsSHA256 string `json:"words_sha256,omitempty"`
	Regex       string `json:"regex,omitempty"`
}

func exportRules(m *model.Model) (ruleBook, error) {
	book := ruleBook{Drop: dropped, Replace: replacements, Word: wordRegex, Rules: []portableRule{}}
	for _, r := range m.Rules {
		rule, words := portableRule{Intent: r.Intent, Confidence: r.Confidence}, rules.Words(r.Keyword)
		book.MaxWords = max(book.MaxWords, len(strings.Fields(words)))
		switch {
		case r.Pattern != "":
			tree, err := syntax.Parse(widen(norm.NFC.String(r.Pattern)), syntax.Perl|syntax.FoldCase)
			if err != nil {
				return book, err
			}
			rule.Regex = portable(tree)
		case m.TrainedOn(r.Keyword):
			rule.WordsSHA256 = fmt.Sprintf("%x", sha256.Sum256([]byte(words)))
		default:
			rule.Words = words
		}
		book.Rules = append(book.Rules, rule)
	}
	return book, nil
}

var (
	patternPart = regexp.MustCompile(`(?s)\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:.*?:\]|\\.|[^\]])*\]`)
	escape      = regexp.MustCompile(`(?s)\\.`)
	anyScript   = map[string]string{
		`\w`: wordMembers, `\d`: `\p{Nd}`, `\D`: `\P{Nd}`, `\W`: `\pZ\pS\pC\p{Pd}\p{Ps}\p{Pe}\p{Pi}\p{Pf}\p{Po}`,
	}
)

// widen gives \w, \d and their negations the meaning that they have in a rule.
func widen(pattern string) string {
	return patternPart.ReplaceAllStringFunc(pattern, func(part string) string {
		if members, ok := anyScript[part]; ok {
			return "[" + members + "]"
		} else if part[0] != '[' {
			return part
		}
		return escape.ReplaceAllStringFunc(part, func(member string) string {
			if members, ok := anyScript[member]; ok {
				return members
			}
			return member
		})
	})
}

var fixedRegexes = map[syntax.Op]string{
	syntax.OpNoMatch: `(?!)`, syntax.OpAnyChar: `[\s\S]`, syntax.OpAnyCharNotNL: `[^\n]`,
	syntax.OpBeginLine: `(?<![^\n])`, syntax.OpEndLine: `(?![^\n])`, syntax.OpBeginText: `^`, syntax.OpEndText: `(?![\s\S])`,
	syntax.OpWordBoundary: `(?=` + wordEdge + `)`, syntax.OpNoWordBoundary: `(?!` + wordEdge + `)`,
}

// portable writes a pattern so that it needs no flag and matches folded text.
func portable(re *syntax.Regexp) string {
	parts := make([]string, len(re.Sub))
	for i, sub := range re.Sub {
		parts[i] = portable(sub)
	}
	switch re.Op {
	case syntax.OpLiteral:
		return quote(foldRunes(re.Rune...))
	case syntax.OpCharClass:
		return portableClass(re.Rune)
	case syntax.OpConcat, syntax.OpCapture:
		return strings.Join(parts, "")
	case syntax.OpAlternate:
		return group(parts...)
	case syntax.OpStar:
		return group(parts...) + "*"
	case syntax.OpPlus:
		return group(parts...) + "+"
	case syntax.OpQuest:
		return group(parts...) + "?"
	case syntax.OpRepeat:
		return group(parts...) + strings.Replace(fmt.Sprintf("{%d,%d}", re.Min, re.Max), "-1", "", 1)
	}
	return fixedRegexes[re.Op]
}

func group(alternatives ...string) string { return "(?:" + strings.Join(alternatives, "|") + ")" }

// portableClass also lets a small class, such as [ßs], match what its members fold to.
func portableClass(spans []rune) string {
	const small = 256
	if len(spans) == 0 {
		return fixedRegexes[syntax.OpNoMatch]
	}
	var class strings.Builder
	var members []rune
	for span := range slices.Chunk(spans, 2) {
		class.WriteString(quote(span[:1]) + "-" + quote(span[1:]))
		for r := span[0]; r <= span[1] && len(members) <= small+1; r++ {
			members = append(members, r)
		}
	}
	alternatives := []string{"[" + class.String() + "]"}
	if len(members) > small+1 {
		return alternatives[0]
	}
	for _, r := range members {
		if folded := foldRunes(r); len(folded) > 1 || len(folded) == 1 && !slices.Contains(members, folded[0]) {
			alternatives = append(alternatives, quote(folded))
		}
	}
	return group(alternatives...)
}

func foldRunes(runes ...rune) (folded []rune) {
	// The parser keeps one case of each letter, and for iota that is a combining mark.
	for _, r := range strings.ToLower(norm.NFKC.String(strings.ReplaceAll(string(runes), "\u0345", "ι"))) {
		if plain, ok := replacements[string(r)]; ok {
			folded = append(folded, []rune(plain)...)
		} else if dotOnI := r == '\u0307' && len(folded) > 0 && folded[len(folded)-1] == 'i'; !dotOnI && !unicode.Is(unicode.Cf, r) {
			folded = append(folded, r)
		}
	}
	return folded
}

func quote(runes []rune) string {
	var quoted strings.Builder
	for _, r := range runes {
		// The two engines share no escape for a code point past U+FFFF.
		if r > 0xFFFF || r == ' ' || unicode.IsLetter(r) || unicode.IsDigit(r) {
			quoted.WriteRune(r)
		} else {
			fmt.Fprintf(&quoted, `\u%04X`, r)
		}
	}
	return quoted.String()
}
