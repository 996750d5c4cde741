package router

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// maxCuts bounds the work on a long text.
	maxCuts = 6
	// minSide bytes keep a bare "hi," or "thanks" from counting as a request.
	minSide = 8

	stops = ",;.?!"
	// wideStops need no space after them.
	wideStops = "，；。？！、،؛؟।\n"
)

// A cut ends the left side at one byte and starts the right side at another.
type cut struct{ end, start int }

// cuts returns the places between two words where a stop or a conjunction stands.
func (r *Router) cuts(text string) []cut {
	if r.model.Static == nil {
		return nil
	}
	var cuts []cut
	end, joined := 0, false
	for at := 0; at < len(text) && len(cuts) < maxCuts; {
		start, next := field(text, at)
		word := strings.TrimRight(text[start:next], stops+wideStops)
		if word == "" || len(word) <= 16 && r.joiners[strings.ToLower(word)] {
			joined = true
		} else {
			if joined && end >= minSide && len(text)-start >= minSide {
				cuts = append(cuts, cut{end, start})
			}
			end, joined = next, len(word) < next-start
		}
		at = next
	}
	return cuts
}

// field finds the next run of text that ends at a space or after a wide stop.
func field(text string, at int) (start, end int) {
	start = at
	for i, c := range text[at:] {
		size := utf8.RuneLen(c)
		switch {
		case (c == '\n' || c >= utf8.RuneSelf) && strings.ContainsRune(wideStops, c):
			return start, at + i + size
		case !unicode.IsSpace(c):
		case at+i > start:
			return start, at + i
		default:
			start += size
		}
	}
	return start, len(text)
}
