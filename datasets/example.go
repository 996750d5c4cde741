// Package datasets reads, writes and splits labelled requests.
package datasets

// OutOfScope is the label of a request that belongs to no intent.
const OutOfScope = "oos"

// An Example is one labelled request.
type Example struct {
	Text string
	// Intents is sorted, and empty for an out-of-scope request.
	Intents []string
	// File and Line say where the example was read. Line counts from 1.
	File string
	Line int
}

// An Intent is what intents.yaml says about one intent.
type Intent struct {
	Name        string
	Description string
	Keywords    []string
	// Patterns are regular expressions in RE2 syntax.
	Patterns []string
	Examples []string
}
