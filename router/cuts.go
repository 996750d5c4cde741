package router

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/turnout-router/turnout/router/model"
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
	for at := 0; at < len(text) && len(cuts) < model.MaxCuts; {
		start, next := field(text, at)
		word := strings.TrimRight(text[start:next], model.Stops+model.WideStops)
		if word == "" || len(word) <= model.MaxConjunction && r.joiners[strings.ToLower(word)] {
			joined = true
		} else {
			if joined && end >= model.MinSide && len(text)-start >= model.MinSide {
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
		case (c == '\n' || c >= utf8.RuneSelf) && strings.ContainsRune(model.WideStops, c):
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
