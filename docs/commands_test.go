//go:build unix

// Package docs_test runs the commands that the manual shows. development.md
// describes the conventions.
package docs_test

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/datasets/sample"
	"github.com/turnout-router/turnout/internal/cli"
	"github.com/turnout-router/turnout/internal/testenv"
)

// The test binary is also the `turnout` of the pages, which saves linking one.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "turnout" {
		os.Exit(cli.Main(os.Args[1:]))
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
	// The prelude puts a server in the background itself, once it is ready.
	backgroundServer = regexp.MustCompile(`(?m)(turnout serve [^&#\n]*)& *(#.*)?$`)
	namesService     = regexp.MustCompile(`ollama|openai:`)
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

// A workshop holds what the pages share: the binary, the embedding cache and the input files.
type workshop struct{ bin, cache, inputs string }

// recipes make the files that pages use without making them, from train.csv and test.csv.
var recipes = map[string]string{
	"requests.csv":    `cp train.csv requests.csv`,
	"data.csv":        `cp train.csv data.csv`,
	"traffic.csv":     `cp test.csv traffic.csv`,
	"requests.log":    `cp lines.txt requests.log`,
	"requests.txt":    `cp lines.txt requests.txt`,
	"traffic.jsonl":   logRecipe,
	"intents.yaml":    `cp "$DOCS_ROOT/datasets/sample/intents.yaml" .`,
	"model.turnout":   modelRecipe,
	"support.turnout": modelRecipe + `; cp model.turnout support.turnout`,
	"report.json":     reportRecipe,
	"accepted.json":   reportRecipe + `; cp report.json accepted.json`,
	"train.csv":       ``,
	"test.csv":        ``,
}

const (
	modelRecipe = `[ -e model.turnout ] || turnout train train.csv -o model.turnout`
	logRecipe   = modelRecipe + `
		[ -e traffic.jsonl ] || {
			turnout serve model.turnout --log-requests traffic.jsonl
			while read -r text; do curl localhost:8080/v1/route --json "{\"text\": \"${text//\"/}\"}"; done < lines.txt
			stop_server
		}`
	reportRecipe = `[ -e report.json ] || turnout bench train.csv --test test.csv --report report.json`
)

func newWorkshop(t *testing.T) workshop {
	w := workshop{t.TempDir(), t.TempDir(), t.TempDir()}
	self, err := os.Executable()
	check(t, err)
	check(t, os.Symlink(self, filepath.Join(w.bin, "turnout")))
	train, test := datasets.Split(sample.Examples(), 0.2, 1)
	for name, rows := range map[string][]datasets.Example{"train.csv": train, "test.csv": test} {
		var csv bytes.Buffer
		check(t, datasets.Write(&csv, rows))
		check(t, os.WriteFile(filepath.Join(w.inputs, name), csv.Bytes(), 0o600))
	}
	var lines bytes.Buffer
	for _, row := range test {
		fmt.Fprintln(&lines, row.Text)
	}
	check(t, os.WriteFile(filepath.Join(w.inputs, "lines.txt"), lines.Bytes(), 0o600))
	return w
}

// parse has turnout read a call's command and flags, and stop there.
func (w workshop) parse(t *testing.T, args []string) ([]byte, error) {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	return exec.CommandContext(t.Context(), filepath.Join(w.bin, "turnout"), slices.Concat(args, []string{"--help"})...).CombinedOutput()
}

// run runs a script in a new folder that holds the files which it names.
func (w workshop) run(t *testing.T, script string) ([]byte, error) {
	dir, ollama := t.TempDir(), ""
	if namesService.MatchString(script) {
		ollama = testenv.Ollama(t, "all-minilm", "smollm2:135m")
	}
	for _, program := range []string{"curl", "jq", "node", "openssl"} {
		if strings.Contains(script, program+" ") {
			testenv.Program(t, program)
		}
	}
	if strings.Contains(script, "python") || strings.Contains(script, "pip ") {
		testenv.Python(t, "onnxruntime", "regex", "tokenizers")
	}
	if _, err := os.Stat("../examples/node/node_modules"); err != nil && strings.Contains(script, "examples/node") {
		testenv.Missing(t, "run npm install in examples/node")
	}
	testenv.Model(t, "sentence-transformers/all-MiniLM-L6-v2")
	for name, recipe := range recipes {
		if !strings.Contains(script, name) {
			continue
		}
		if recipe == logRecipe {
			testenv.Program(t, "curl")
		}
		if out, err := w.bash(t, w.inputs, "", fmt.Sprintf("%s\ncp %s '%s'", recipe, name, dir)); err != nil {
			t.Fatalf("making %s: %v\n%s", name, err, out)
		}
	}
	for _, folder := range []string{"examples", "datasets/sample"} {
		if strings.Contains(script, folder) {
			copyFromCheckout(t, folder, dir)
		}
	}
	return w.bash(t, dir, ollama, backgroundServer.ReplaceAllString(script, "$1"))
}

// copyFromCheckout copies a folder, so that no page writes into the checkout.
func copyFromCheckout(t *testing.T, folder, dir string) {
	check(t, fs.WalkDir(os.DirFS(testenv.Root()), folder, func(path string, entry fs.DirEntry, err error) error {
		from, to := filepath.Join(testenv.Root(), path), filepath.Join(dir, path)
		switch {
		case err != nil:
			return err
		case entry.Name() == "node_modules":
			check(t, os.Symlink(from, to))
			return fs.SkipDir
		case entry.IsDir():
			return os.MkdirAll(to, 0o700)
		}
		content, err := os.ReadFile(from)
		check(t, err)
		return os.WriteFile(to, content, 0o700)
	}))
}

func (w workshop) bash(t *testing.T, dir, ollama, script string) ([]byte, error) {
	prelude, err := os.ReadFile("testdata/prelude.bash")
	check(t, err)
	// This proxy forwards nothing. Only loopback and the model hub are let past it.
	proxy := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		t.Errorf("a command tried to reach %s", r.Host)
		reply.WriteHeader(http.StatusForbidden)
	}))
	defer proxy.Close()
	const direct = "localhost,127.0.0.1,::1,huggingface.co,hf.co"

	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	bash := exec.CommandContext(ctx, testenv.Program(t, "bash"), "-c", string(prelude)+script)
	bash.Dir = dir
	bash.Env = append(bash.Environ(),
		"PATH="+w.bin+":"+os.Getenv("PATH"), "TURNOUT_CACHE="+w.cache, "OLLAMA_HOST="+ollama,
		"DOCS_BIN="+w.bin, "DOCS_ROOT="+testenv.Root(), "DOCS_OLLAMA="+ollama,
		"OPENAI_API_KEY=", "OPENAI_BASE_URL=", "TURNOUT_API_KEY=", "TURNOUT_TOKEN=",
		"HTTP_PROXY="+proxy.URL, "HTTPS_PROXY="+proxy.URL, "NO_PROXY="+direct,
		"http_proxy="+proxy.URL, "https_proxy="+proxy.URL, "no_proxy="+direct,
	)
	// In a process group of its own, all that the script starts can be ended with it.
	bash.SysProcAttr, bash.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, 5*time.Second
	out, err := bash.CombinedOutput()
	if bash.Process != nil {
		_ = syscall.Kill(-bash.Process.Pid, syscall.SIGKILL) // as a rule, nothing is left
	}
	return out, err
}
