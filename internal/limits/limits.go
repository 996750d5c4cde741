// Package limits holds the sizes past which input is refused.
// docs/limits.md states them for users.
package limits

const (
	// TextBytes is the longest request.
	TextBytes = 64 << 10
	// Rows is the most labelled or traffic rows that are held in memory.
	Rows = 1_000_000
	// Intents is the most intents in one model.
	Intents = 5_000
	// FileBytes is the largest data file that is read whole, and the most that an archive may unpack to.
	FileBytes = 1 << 30
	// ModelBytes is the largest model file.
	ModelBytes = 2<<30 - 1
	// Nesting is the deepest JSON or YAML.
	Nesting = 64
	// Rules is the most keywords and regular expressions in one model.
	Rules = 50_000
	// Patterns is the most regular expressions among them.
	Patterns = 2_000
	// ReplyBytes is the longest reply read from a service.
	ReplyBytes = 64 << 20
)
