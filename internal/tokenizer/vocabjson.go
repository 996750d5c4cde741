package tokenizer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"
)

// cutVocabulary reads model.vocab and returns the file without it. The vocabulary
// is nearly all of the file, and encoding/json would take most of a process's start on it.
func cutVocabulary(file []byte) (vocab *vocabulary, rest []byte, err error) {
	decoder := json.NewDecoder(bytes.NewReader(file))
	for _, key := range []string{"model", "vocab"} {
		if err := seekKey(decoder, key); err != nil {
			return nil, nil, err
		}
	}
	start := int(decoder.InputOffset())
	r := vocabReader{file: file, at: start}
	if vocab = r.vocabulary(); r.failed {
		return nil, nil, fmt.Errorf("the vocabulary is damaged near byte %d", r.at)
	}
	return vocab, slices.Concat(file[:start], []byte(":null"), file[r.at:]), nil
}

// seekKey enters an object and stops after the given key.
func seekKey(decoder *json.Decoder, key string) error {
	if open, err := decoder.Token(); err != nil || open != json.Delim('{') {
		return errors.New("a JSON object was expected")
	}
	for decoder.More() {
		name, err := decoder.Token()
		if err != nil || name == key {
			return err
		}
		if err := decoder.Decode(new(json.RawMessage)); err != nil {
			return err
		}
	}
	return fmt.Errorf("%q is missing", key)
}

// A vocabReader reads {"piece": id, ...} or [["piece", score], ...].
type vocabReader struct {
	file   []byte
	at     int
	failed bool
}

func (r *vocabReader) vocabulary() *vocabulary {
	// Sizing from the commas spares the garbage of growing.
	entries := min(bytes.Count(r.file[r.at:], []byte{','})+1, maxIDs)
	v := new(vocabulary)
	r.expect(':')
	scored, closer := r.accept('['), byte(']')
	if scored {
		entries /= 2
		v.scores = make([]float64, 0, entries)
	} else {
		r.expect('{')
		v.ids, closer = make([]int32, 0, entries), '}'
	}
	v.bounds, v.text = make([]uint32, 1, entries+1), make([]byte, 0, 10*entries)
	for more := true; more && !r.failed; more = r.accept(',') {
		if scored {
			r.expect('[')
			v.text = r.appendString(v.text)
			r.expect(',')
			v.scores = append(v.scores, r.number())
			r.expect(']')
		} else {
			v.text = r.appendString(v.text)
			r.expect(':')
			id := r.number()
			r.require(0 <= id && id < maxIDs && id == math.Trunc(id))
			v.ids = append(v.ids, int32(id))
		}
		v.bounds = append(v.bounds, uint32(len(v.text)))
		r.require(v.len() < maxIDs && len(v.text) < math.MaxInt32)
	}
	r.expect(closer)
	r.require(utf8.Valid(v.text))
	return v
}

func (r *vocabReader) require(ok bool) { r.failed = r.failed || !ok }

func (r *vocabReader) expect(c byte) { r.require(r.accept(c)) }

// accept skips white space, then c if it comes next.
func (r *vocabReader) accept(c byte) bool {
	for ; r.at < len(r.file); r.at++ {
		switch r.file[r.at] {
		case c:
			r.at++
			return true
		case ' ', '\n', '\r', '\t':
		default:
			return false
		}
	}
	return false
}

func (r *vocabReader) appendString(dst []byte) []byte {
	r.expect('"')
	escaped := false
	for start, at := r.at, r.at; at < len(r.file) && !r.failed; at++ {
		switch r.file[at] {
		case '\\':
			escaped = true
			at++
		case '"':
			r.at = at + 1
			if !escaped {
				return append(dst, r.file[start:at]...)
			}
			var text string
			r.require(json.Unmarshal(r.file[start-1:r.at], &text) == nil)
			return append(dst, text...)
		}
	}
	r.failed = true
	return dst
}

// number rounds as the reference's JSON parser does: the digits to a float, then one
// scaling. That can be a bit off the nearest float, and the bit decides ties between cuts.
func (r *vocabReader) number() float64 {
	negative := r.accept('-')
	var digits uint64
	count, exponent, fraction := 0, 0, false
	for ; r.at < len(r.file); r.at++ {
		c := r.file[r.at]
		if c == '.' && !fraction {
			fraction = true
			continue
		}
		if c < '0' || c > '9' {
			break
		}
		count++
		if digits >= math.MaxUint64/10 {
			r.require(fraction)
			continue
		}
		digits = digits*10 + uint64(c-'0')
		if fraction {
			exponent--
		}
	}
	if r.accept('e') || r.accept('E') {
		rest := r.file[r.at:]
		size := len(rest) - len(bytes.TrimLeft(rest, "+-0123456789"))
		power, err := strconv.ParseInt(string(rest[:size]), 10, 8)
		r.require(err == nil)
		r.at, exponent = r.at+size, exponent+int(power)
	}
	r.require(count > 0)
	value := float64(digits)
	if exponent < 0 {
		value /= math.Pow10(-exponent)
	} else {
		value *= math.Pow10(exponent)
	}
	if negative {
		return -value
	}
	return value
}
