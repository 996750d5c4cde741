// Package display formats numbers and users' text for a terminal.
package display

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Columns is the width that output fits.
const Columns = 100

// Line makes text safe to print on one line: no character of it can move the cursor or restyle the terminal.
func Line(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.In(r, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			return ' '
		}
		return r
	}, text)
}

// Wrap breaks text at spaces into lines of at most width columns. A longer word stays whole.
func Wrap(text string, width int) []string {
	var lines []string
	for word := range strings.FieldsSeq(Line(text)) {
		if last := len(lines) - 1; last >= 0 && uniseg.StringWidth(lines[last])+1+uniseg.StringWidth(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

// Percent formats a share with one decimal, as in "93.5%".
func Percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

// Number formats n as in "10,003".
func Number(n int) string { return message.NewPrinter(language.English).Sprint(n) }

// Count formats n with a noun whose plural ends in s, as in "1 row" and "10,003 rows".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// List joins the first few items, and says how many more there are.
func List(items []string, most int) string {
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %s more", strings.Join(items[:most], ", "), Number(len(items)-most))
}
