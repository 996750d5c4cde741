//go:build unix

// Package docs_test runs the commands that the manual shows. development.md
// describes the conventions.
package docs_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/turnout-router/turnout/internal/cli"
)

// The test binary is also the `turnout` of the pages, which saves linking one.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "turnout" {
		args := os.Args[1:]
		// This is not in the prelude, since examples/teams/savings calls turnout from Go.
		if len(args) > 0 && args[0] == "delegate" {
			args = slices.Insert(args, 1, "--max-steps=1")
		}
		os.Exit(cli.Main(args))
	}
	m.Run()
}

func TestCommands(t *testing.T) {
	w := newWorkshop(t)
	pages, err := filepath.Glob("*.md")
	check(t, err)
	for _, page := range append(pages, "../README.md") {
		t.Run(filepath.Base(page), func(t *testing.T) {
			text, err := os.ReadFile(page)
			check(t, err)
			blocks, err := shellBlocks(string(text))
			check(t, err)
			var script strings.Builder
			for _, b := range blocks {
				if !b.notRun {
					fmt.Fprintf(&script, "echo '--- the block at line %d'\n%s", b.line, b.code)
					continue
				}
				for _, args := range turnoutCalls(b.code) {
					if out, err := w.parse(t, args); err != nil {
						t.Errorf("the block at line %d: turnout %s: %s", b.line, strings.Join(args, " "), out)
					}
				}
			}
			if script.Len() == 0 {
				return
			}
			if out, err := w.run(t, script.String()); err != nil {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}

func TestWrongCommandsAreCaught(t *testing.T) {
	w := newWorkshop(t)
	for _, script := range []string{
		"turnout convert absent.csv | cat\ntrue",
		"turnout serve absent.turnout &\ntrue",
		"go test ./...",
		"turnout delegate absent.yaml hello",
	} {
		if out, err := w.run(t, script); err == nil {
			t.Errorf("%q passed:\n%s", script, out)
		}
	}
	for code, valid := range map[string]bool{
		"A=1 ./turnout route m 'a --b | c' \\\n  --json | jq --raw-output . # --no": true,
		"turnout route m \\\n  --no-such-flag":                                      false,
		"cat x | turnout rout m":                                                    false,
		"go run ./cmd/bench --onnx out":                                             false,
	} {
		calls := turnoutCalls(code)
		if len(calls) != 1 {
			t.Fatalf("%q has the calls %q", code, calls)
		}
		if out, err := w.parse(t, calls[0]); (err == nil) != valid {
			t.Errorf("%q: %v\n%s", code, err, out)
		}
	}
	for _, page := range []string{"<!-- not run: -->\n```sh\nls\n```\n", "```console\n$ ls\n```\n"} {
		if _, err := shellBlocks(page); err == nil {
			t.Errorf("%q was accepted", page)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type block struct {
	line   int
	code   string
	notRun bool
}

var (
	fenced = regexp.MustCompile("(?m)^(?: *<!-- not run(.*)-->\n+)? *```(\\w*).*\n((?s:.*?))^ *```$")
	// A shell token is a comment, an operator, or a word with its quoted parts.
	shellToken = regexp.MustCompile(`#.*|[\n|&;()<>]|(?:"(?:[^"\\]|\\.)*"|'[^']*'|[^\s|&;()<>])+`)
	assignment = regexp.MustCompile(`^\w+=`)
)

func shellBlocks(page string) ([]block, error) {
	var blocks []block
	for _, at := range fenced.FindAllStringSubmatchIndex(page, -1) {
		b := block{line: 1 + strings.Count(page[:at[4]], "\n"), code: page[at[6]:at[7]], notRun: at[2] >= 0}
		switch language := page[at[4]:at[5]]; {
		case slices.Contains([]string{"bash", "shell", "console", "zsh"}, language):
			return nil, fmt.Errorf("line %d: commands go in an sh block, and their output in a text block", b.line)
		case b.notRun && strings.Trim(page[at[2]:at[3]], ": ") == "":
			return nil, fmt.Errorf("line %d: the marker needs a reason", b.line)
		case language == "sh":
			blocks = append(blocks, b)
		}
	}
	return blocks, nil
}

// turnoutCalls returns the arguments of each call of turnout in shell code, without running it.
func turnoutCalls(code string) (calls [][]string) {
	var words []string
	for _, token := range shellToken.FindAllString(strings.ReplaceAll(code, "\\\n", " ")+"\n", -1) {
		switch {
		case token[0] == '#', len(words) == 0 && assignment.MatchString(token):
		case !strings.ContainsAny(token[:1], "\n|&;()<>"):
			words = append(words, strings.Trim(token, `"'`))
		default:
			if len(words) > 2 && words[0] == "go" && words[1] == "run" && strings.HasPrefix(words[2], "./cmd/") {
				if words = words[2:]; words[0] != "./cmd/turnout" {
					words = append([]string{"turnout", filepath.Base(words[0])}, words[1:]...)
				}
			}
			if len(words) > 0 && filepath.Base(words[0]) == "turnout" {
				calls = append(calls, words[1:])
			}
			words = nil
		}
	}
	return calls
}
