package tokenizer

import (
	"sync"
	"unicode"
	"unicode/utf8"
)

// A charClass is a set of properties of a code point. They come from tables.go and
// not from package unicode, because the reference mixes several Unicode versions.
type charClass uint8

const (
	isSpace charClass = 1 << iota
	isPunctuation
	isControl
	isIdeograph
	isAccent
	isComposite
	isCombiner
	isExtender
)

// spans are sorted, inclusive ranges of code points.
type spans [][2]rune

// classesBelow returns the class of each code point under end.
func classesBelow(end rune) []charClass {
	classes := make([]charClass, end)
	for class, table := range map[charClass]spans{
		isPunctuation: punctuation, isControl: controls, isIdeograph: ideographs,
		isAccent: accents, isComposite: composites, isCombiner: combiners, isExtender: extenders,
	} {
		for _, span := range table {
			for r := span[0]; r <= span[1] && r < end; r++ {
				classes[r] |= class
			}
		}
	}
	for _, span := range unicode.White_Space.R16 {
		for r := rune(span.Lo); r <= rune(span.Hi) && r < end; r += rune(span.Stride) {
			classes[r] |= isSpace
		}
	}
	return classes
}

var (
	asciiClasses = [utf8.RuneSelf]charClass(classesBelow(utf8.RuneSelf))
	// Each table waits for the first text that needs it: allClasses takes a megabyte.
	commonClasses = sync.OnceValue(func() []charClass { return classesBelow(rarePlanes) })
	allClasses    = sync.OnceValue(func() []charClass { return classesBelow(unicode.MaxRune + 1) })
)

// rarePlanes start after the emoji.
const rarePlanes = 0x20000

func classOf(r rune) charClass {
	if r < rarePlanes {
		return commonClasses()[r]
	}
	return allClasses()[r]
}
