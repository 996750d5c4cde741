package datasets

import (
	"reflect"
	"strings"
	"testing"
)

func TestReadIntents(t *testing.T) {
	want := []Intent{{Name: "no", Description: "Says no", Keywords: []string{"no", "007"}, Patterns: []string{`\bnope+\b`}, Examples: []string{"no way"}}, {Name: "b"}}
	for _, content := range []string{
		"intents:\n  no:\n    description: Says no\n    keywords: [no, 007]\n    patterns: '\\bnope+\\b'\n    examples: |\n      - no way\n  b:\n",
		"- name: no\n  Description: Says no\n  keywords: [no, 007]\n  patterns: [\\bnope+\\b]\n  examples: [no way]\n- name: b\n",
	} {
		if got, err := ReadIntents(writeFile(t, "intents.yaml", content)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

func TestReadIntentsRefuses(t *testing.T) {
	for content, says := range map[string]string{
		"a:\n  keyword: [x]\n":                           `:2: intent "a" has the unknown key "keyword"`,
		"a:\n  description: x\nA:\n  description: y\n":   `:3: intent "A" is already on line 1`,
		"a:\n  keywords: [x]\n  keywords: [y]\n":         `:3: intent "a" has "keywords" twice`,
		"a:\n  keywords: [x]\nb:\n  keywords: [X]\n":     `:4: keyword "X" of intent "b" already belongs to "a"`,
		"a:\n  patterns:\n    - ok\n    - '(?<=a)b'\n":   ":4: pattern /(?<=a)b/",
		"a:\n  patterns: ['x|']\n":                       "matches empty text",
		"a:\n  patterns: [\"\\bx\"]\n":                   "single quotes",
		"a:\n  keywords: x, y\n":                         "as a list",
		"a:\n  examples:\n    - look: here\n":            ":3: each of the examples must be a text",
		"intents:\n  a:\nb:\n  keywords: [x]\n":          `:3: "b" stands beside`,
		"none:\n  keywords: [x]\n":                       "cannot point to",
		"a:\n\tkeywords: [x]\n":                          "not tabs",
		"a: [x, y]\n":                                    "needs description, keywords",
		"intent:\n  a:\n    description: a typo above\n": "unknown key",
	} {
		if _, err := ReadIntents(writeFile(t, "intents.yaml", content)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q: got %v, want %q", content, err, says)
		}
	}
}
