package rules

import (
	"bytes"
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A pattern is a regular expression compiled for folded text.
type pattern struct {
	rule    int
	program *syntax.Prog
	// size counts the instructions, and the memory of the classes as so many more.
	size int
	// needles are strings of which every match holds one; nil if none is known.
	needles [][]byte
	// opens tells for each ASCII character whether a match can begin with it.
	opens [utf8.RuneSelf]bool
}

// These bound one compiled pattern and all of a set, and with that their memory and the time for each character.
const maxPatternSize, maxSetSize = 10_000, 500_000

// runesPerInstruction makes a class as wide as \w count as about 20 instructions.
const runesPerInstruction = 80

func compilePattern(source string) (*pattern, error) {
	// Parse as written first, so that an error quotes what the user typed.
	const flags = syntax.Perl | syntax.FoldCase
	tree, err := syntax.Parse(source, flags)
	if wide := widenClasses(norm.NFC.String(source)); err == nil && wide != source {
		tree, err = syntax.Parse(wide, flags)
	}
	if err != nil {
		return nil, fmt.Errorf("%w (the syntax is RE2, which has no look-around or back-references)", err)
	}
	tree = foldTree(tree)
	p := &pattern{needles: needles(tree)}
	if p.program, err = syntax.Compile(tree.Simplify()); err != nil {
		return nil, err
	}
	if p.size = len(p.program.Inst) + classRunes(tree)/runesPerInstruction; p.size > maxPatternSize {
		return nil, fmt.Errorf("it is larger than the limit of %d instructions; lower its repeat counts", maxPatternSize)
	}
	var m machine
	if m.run(p, nil) {
		return nil, errors.New("it matches empty text; look for a stray | or a * that should be +")
	}
	p.opens = m.openers(p.program)
	return p, nil
}

func classRunes(re *syntax.Regexp) (n int) {
	if re.Op == syntax.OpCharClass {
		return len(re.Rune)
	}
	for _, sub := range re.Sub {
		n += classRunes(sub)
	}
	return n
}

func (p *pattern) match(folded []byte, m *machine) bool {
	holds := func(needle []byte) bool { return bytes.Contains(folded, needle) }
	return (p.needles == nil || slices.ContainsFunc(p.needles, holds)) && m.run(p, folded)
}

// widenClasses rewrites \w, \d and their negations, which RE2 confines to ASCII.
func widenClasses(source string) string {
	var out strings.Builder
	classStart := -1 // where the members of the open [...] begin
	for i := 0; i < len(source); {
		rest, size := source[i:], 1
		inClass := classStart >= 0
		switch {
		case strings.HasPrefix(rest, `\Q`):
			size = lengthThrough(rest, `\E`)
		case rest[0] == '\\' && len(rest) > 1:
			size = 2
		case inClass && strings.HasPrefix(rest, "[:") && strings.Contains(rest, ":]"):
			size = lengthThrough(rest, ":]")
		case !inClass && rest[0] == '[':
			if strings.HasPrefix(rest, "[^") {
				size = 2
			}
			classStart = i + size
		case rest[0] == ']' && i > classStart:
			classStart = -1
		}
		switch members, wide := wideClasses[rest[:size]]; {
		case !wide:
			out.WriteString(rest[:size])
		case inClass:
			out.WriteString(members)
		default:
			out.WriteString("[" + members + "]")
		}
		i += size
	}
	return out.String()
}

var wideClasses = map[string]string{
	`\w`: `\pL\pN\pM\p{Pc}`,
	`\W`: `\pZ\pS\pC\p{Pd}\p{Ps}\p{Pe}\p{Pi}\p{Pf}\p{Po}`,
	`\d`: `\p{Nd}`,
	`\D`: `\P{Nd}`,
}

func lengthThrough(s, end string) int {
	if i := strings.Index(s, end); i >= 0 {
		return i + len(end)
	}
	return len(s)
}

// foldTree folds the characters of a pattern as those of the text are folded.
func foldTree(re *syntax.Regexp) *syntax.Regexp {
	switch re.Op {
	case syntax.OpLiteral:
		return foldedLiteral(re.Rune...)
	case syntax.OpCharClass:
		return foldClass(re)
	}
	for i, sub := range re.Sub {
		re.Sub[i] = foldTree(sub)
	}
	return re
}

func foldedLiteral(runes ...rune) *syntax.Regexp {
	// The parser keeps one case of each letter, and for iota that is a combining mark.
	text := strings.ReplaceAll(string(runes), "\u0345", "ι")
	return &syntax.Regexp{Op: syntax.OpLiteral, Rune: bytes.Runes(appendFolded(nil, text))}
}

// foldClass lets a class such as [ßs] match what its members fold to. Wide and
// negated classes stay as they are: [^s] holds ß, yet must not match "ss".
func foldClass(class *syntax.Regexp) *syntax.Regexp {
	var members []rune
	for span := range slices.Chunk(class.Rune, 2) {
		if len(members)+int(span[1]-span[0]) > 256 {
			return class
		}
		for r := span[0]; r <= span[1]; r++ {
			members = append(members, r)
		}
	}
	either := &syntax.Regexp{Op: syntax.OpAlternate, Sub: []*syntax.Regexp{class}}
	for _, r := range members {
		folded := foldedLiteral(r)
		if n := len(folded.Rune); n > 1 || n == 1 && !slices.Contains(members, folded.Rune[0]) {
			either.Sub = append(either.Sub, folded)
		}
	}
	return either
}

// needles returns strings of which every match of re holds one, or nil.
func needles(re *syntax.Regexp) (best [][]byte) {
	switch re.Op {
	case syntax.OpLiteral:
		return [][]byte{[]byte(string(re.Rune))}
	case syntax.OpCapture, syntax.OpPlus:
		return needles(re.Sub[0])
	case syntax.OpRepeat:
		if re.Min > 0 {
			return needles(re.Sub[0])
		}
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			if some := needles(sub); shortest(some) > shortest(best) {
				best = some
			}
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			some := needles(sub)
			if some == nil {
				return nil
			}
			best = append(best, some...)
		}
	}
	return best
}

func shortest(needles [][]byte) int {
	if needles == nil {
		return 0
	}
	return len(slices.MinFunc(needles, func(a, b []byte) int { return len(a) - len(b) }))
}

// isWordEdge is \b between two characters, either of which is -1 at an end of the text.
func isWordEdge(before, after rune) bool {
	a, b := kindOf(before), kindOf(after)
	inWord := func(r rune, k kind) bool { return k == letter || k == mark || unicode.Is(unicode.Pc, r) }
	return a == unspaced || b == unspaced || inWord(before, a) != inWord(after, b)
}
