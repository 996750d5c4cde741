// Package tokenizer turns text into the token ids that Hugging Face tokenizers
// gives, for the WordPiece and Unigram models of a tokenizer.json.
//
// A text passes four stages, a stretch at a time so that work stops at the token
// limit: added tokens are cut out, the rest is normalised, split into words, and
// each word is cut into pieces of the vocabulary.
package tokenizer

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// A Tokenizer is immutable and safe for concurrent use.
type Tokenizer struct {
	rawTokens        addedTokens // matched in the text as given
	normalizedTokens addedTokens // matched after normalisation
	normalizer       normalizer
	// isolatePunctuation makes each punctuation mark a word of its own.
	isolatePunctuation bool
	// wordMark is put before every word and starts a new one; it may be empty.
	wordMark      []byte
	model         model
	unknown       int32
	before, after []int32
	size          int
}

// stretchBytes is about how much text is normalised before the limit is checked.
const stretchBytes = 256

type normalizer interface {
	// normalize appends the normal form of a leading part of text to dst. It stops
	// at the end of text or, once dst holds stretchBytes, after writing a space.
	normalize(dst []byte, text string) (out []byte, rest string)
}

func stretchEnds(dst []byte) bool { return len(dst) >= stretchBytes && dst[len(dst)-1] == ' ' }

type model interface {
	// cut appends the pieces of one word to s.ids.
	cut(s *scratch, word []byte)
}

// scratch is the state of one call, pooled so that only the result is allocated.
type scratch struct {
	ids   []int32
	limit int
	fit   *fit // nil unless words are being counted

	normalized, marked, key []byte
	lattice                 []latticeNode
}

type fit struct{ pieces, words, unknown int }

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func (s *scratch) overLimit() bool { return len(s.ids) > s.limit }

// Size returns a number that every id is below.
func (t *Tokenizer) Size() int { return t.size }

// Encode returns the ids of text between the model's special tokens, and whether
// the tail was dropped to fit maxTokens. The special tokens count towards
// maxTokens and are never dropped. Invalid UTF-8 is read as U+FFFD.
func (t *Tokenizer) Encode(text string, maxTokens int) (ids []int32, truncated bool) {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	special := len(t.before) + len(t.after)
	s.limit, s.fit = max(maxTokens, special)-special, nil
	t.scan(s, text)
	body := s.ids[:min(len(s.ids), s.limit)]
	ids = make([]int32, 0, special+len(body))
	return append(append(append(ids, t.before...), body...), t.after...), s.overLimit()
}

// PiecesPerWord tells how well the vocabulary fits text: how many words it has,
// how many pieces they are cut into, and how many of them hold the unknown token.
// Numbers, punctuation and emoji say nothing of a language and are not counted.
func (t *Tokenizer) PiecesPerWord(text string) (pieces, words, unknown int) {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	s.limit, s.fit = math.MaxInt, new(fit)
	t.scan(s, text)
	return s.fit.pieces, s.fit.words, s.fit.unknown
}

// scan fills s.ids until the text ends or the limit is passed.
func (t *Tokenizer) scan(s *scratch, text string) {
	s.ids = s.ids[:0]
	if !utf8.ValidString(text) {
		text = strings.ToValidUTF8(text, "\uFFFD")
	}
	if !t.rawTokens.mayOccurIn(text) {
		t.scanPlain(s, text)
		return
	}
	for text != "" && !s.overLimit() {
		at, token := findAdded(&t.rawTokens, text)
		if token == nil {
			t.scanPlain(s, text)
			return
		}
		plain := text[:at]
		text = text[at+len(token.Content):]
		if token.LStrip {
			plain = strings.TrimRightFunc(plain, unicode.IsSpace)
		}
		if token.RStrip {
			text = strings.TrimLeftFunc(text, unicode.IsSpace)
		}
		t.scanPlain(s, plain)
		s.ids = append(s.ids, token.ID)
	}
}

// scanPlain handles text that holds no raw added token.
func (t *Tokenizer) scanPlain(s *scratch, text string) {
	for text != "" && !s.overLimit() {
		s.normalized, text = t.normalizer.normalize(s.normalized[:0], text)
		for rest := s.normalized; !s.overLimit(); {
			at, token := findAdded(&t.normalizedTokens, rest)
			t.scanWords(s, rest[:at])
			if token == nil {
				break
			}
			s.ids = append(s.ids, token.ID)
			rest = rest[at+len(token.Content):]
		}
	}
}

// scanWords splits normalised text at white space and, for BERT, at punctuation.
func (t *Tokenizer) scanWords(s *scratch, text []byte) {
	start := 0
	for at := 0; at < len(text); {
		r, size, class := rune(text[at]), 1, charClass(0)
		if r < utf8.RuneSelf {
			class = asciiClasses[r]
		} else {
			r, size = utf8.DecodeRune(text[at:])
			class = classOf(r)
		}
		if class&isSpace != 0 || class&isPunctuation != 0 && t.isolatePunctuation {
			t.scanWord(s, text[start:at])
			if class&isSpace == 0 {
				t.scanWord(s, text[at:at+size])
			}
			if s.overLimit() {
				return
			}
			start = at + size
		}
		at += size
	}
	t.scanWord(s, text[start:])
}

func (t *Tokenizer) scanWord(s *scratch, word []byte) {
	if len(word) == 0 {
		return
	}
	first := len(s.ids)
	if len(t.wordMark) == 0 {
		t.model.cut(s, word)
	} else {
		for rest, more := bytes.TrimPrefix(word, t.wordMark), true; more; {
			var part []byte
			part, rest, more = bytes.Cut(rest, t.wordMark)
			s.marked = append(append(s.marked[:0], t.wordMark...), part...)
			t.model.cut(s, s.marked)
		}
	}
	if s.fit != nil && bytes.ContainsFunc(word, unicode.IsLetter) {
		s.fit.words++
		s.fit.pieces += len(s.ids) - first
		if slices.Contains(s.ids[first:], t.unknown) {
			s.fit.unknown++
		}
	}
}
