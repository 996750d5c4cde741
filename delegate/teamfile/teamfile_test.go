package teamfile

import (
	"fmt"
	"strings"
	"testing"
)

const small = `manager:
workers:
  coder:
    description: Codes.
    instructions: Code.
`

var faults = map[string]string{
	"":                                            "t.yaml:1: a team needs",
	small + "    reviwer: qa":                     `t.yaml:6: coder has the unknown key "reviwer"`,
	small + "    reviewer: qa":                    `t.yaml:6: there is no reviewer "qa"`,
	small + "    reviewer:":                       "t.yaml:6: reviewer must be a text",
	small + "    Description: x":                  `t.yaml:6: "description" is already on line 4`,
	small + "  Coder:":                            `t.yaml:6: "Coder" is already on line 3`,
	small + "  answer:":                           `t.yaml:6: the name "answer" is reserved`,
	small + "    price: [0,15, 0,60]":             "t.yaml:6: a price is",
	small + "    examples: [a, b, a]":             `t.yaml:6: "a" is already`,
	small + "    examples:\n    - a: b":           "t.yaml:7: each of the examples must be a text",
	small + "---\nmanager:":                       "t.yaml:6: a second document",
	small + "reviewers:\n  qa: {instructions: x}": "t.yaml:7: qa reviews nobody",
}

func TestFaultsNameTheLine(t *testing.T) {
	for text, want := range faults {
		if _, err := parse("t.yaml", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestLimits(t *testing.T) {
	workers := func(n int) string {
		text := small
		for i := 1; i < n; i++ {
			text += fmt.Sprintf("  w%d: {description: d, instructions: i}\n", i)
		}
		return text
	}
	bytes := func(n int) string { return small + strings.Repeat("#", n-len(small)) }
	example := func(n int) string { return small + "    examples: [" + strings.Repeat("a", n) + "]" }
	for want, c := range map[string][2]string{
		"100 workers": {workers(100), workers(101)},
		"1 MiB":       {bytes(1 << 20), bytes(1<<20 + 1)},
		"64 KiB":      {example(64 << 10), example(64<<10 + 1)},
	} {
		if _, err := parse("t.yaml", []byte(c[0])); err != nil {
			t.Errorf("at the limit of %s: %v", want, err)
		}
		if _, err := parse("t.yaml", []byte(c[1])); err == nil || !strings.Contains(err.Error(), "limit of "+want) {
			t.Errorf("past the limit of %s: %v", want, err)
		}
	}
}

func TestExampleTeams(t *testing.T) {
	for name, reviewer := range map[string]string{"coder": "qa", "writer": "editor"} {
		f, err := Read("../../examples/teams/" + name + ".yaml")
		if err != nil {
			t.Fatal(err)
		}
		if w := f.Workers[0]; w.Name != name || w.Reviewer != reviewer || !w.Final || len(w.Examples) != 8 || w.Model != "ollama:smollm2-tools" {
			t.Errorf("got %+v", w)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(small)
	f.Add("manager: &a {examples: *a}\nworkers: *a")
	for text := range faults {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		team, err := parse("t.yaml", []byte(text))
		if err == nil && len(team.Workers) == 0 || err != nil && !strings.HasPrefix(err.Error(), "t.yaml") {
			t.Fatal(team, err)
		}
	})
}
