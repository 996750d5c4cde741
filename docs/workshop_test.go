//go:build unix

package docs_test

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"io/fs"
	"maps"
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
	"github.com/turnout-router/turnout/internal/testenv"
)

var (
	// The prelude puts a server in the background itself, once it is ready.
	backgroundServer = regexp.MustCompile(`(?m)((?:turnout serve |python tool_server)[^&#\n]*)& *(#.*)?$`)
	namesService     = regexp.MustCompile(`ollama|openai:|examples/teams`)
	publicFile       = regexp.MustCompile(`\$D/(\S+\.csv)`)
)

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

// setUps run before a script that holds their key. The prelude has the functions.
var setUps = map[string]string{
	"examples/teams":  `shrink_teams`,
	"scripts/release": `make_checkout`,
	"SHA256SUMS":      `make_checkout; VERSION=v0.1.0 DIST=. scripts/release linux/amd64`,
}

func newWorkshop(t *testing.T) workshop {
	w := workshop{t.TempDir(), t.TempDir(), t.TempDir()}
	self, err := os.Executable()
	check(t, err)
	check(t, os.Symlink(self, filepath.Join(w.bin, "turnout")))
	train, test := datasets.Split(sample.Examples(), 0.2, 1)
	for name, rows := range map[string][]datasets.Example{"train.csv": train, "test.csv": test} {
		var table bytes.Buffer
		check(t, datasets.Write(&table, rows))
		check(t, os.WriteFile(filepath.Join(w.inputs, name), table.Bytes(), 0o600))
	}
	copyFewRows(t, filepath.Join(w.inputs, "train.csv"), filepath.Join(w.inputs, "few.csv"))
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
	dir, ollama := filepath.Join(t.TempDir(), "checkout"), ""
	check(t, os.Mkdir(dir, 0o700))
	for key, setUp := range setUps {
		if strings.Contains(script, key) {
			script = setUp + "\n" + script
		}
	}
	if namesService.MatchString(script) {
		ollama = testenv.Ollama(t, "all-minilm", "smollm2:135m")
	}
	requireTools(t, script)
	for _, file := range publicFile.FindAllStringSubmatch(script, -1) {
		copyFewRows(t, testenv.Shared(t, "data/"+file[1]), filepath.Join(dir, "../shared/data", file[1]))
	}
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

// requireTools ends the test if the machine lacks something that the script uses.
func requireTools(t *testing.T, script string) {
	for use, program := range map[string]string{
		"curl ": "curl", "jq ": "jq", "node ": "node", "openssl ": "openssl", "sha256sum ": "sha256sum",
		"make_checkout": "git", "git tag": "zip", "shrink_teams": "ollama", "tool_server": "curl",
	} {
		if strings.Contains(script, use) {
			testenv.Program(t, program)
		}
	}
	if strings.Contains(script, "examples/langgraph") {
		testenv.Python(t, "httpx", "langgraph", "mcp")
	} else if strings.Contains(script, "python") || strings.Contains(script, "pip ") {
		testenv.Python(t, "onnxruntime", "regex", "tokenizers")
	}
	if _, err := os.Stat("../examples/node/node_modules"); err != nil && strings.Contains(script, "examples/node") {
		testenv.Missing(t, "run npm install in examples/node")
	}
	testenv.Model(t, "sentence-transformers/all-MiniLM-L6-v2")
	if strings.Contains(script, "all-mpnet-base-v2") {
		testenv.Model(t, "sentence-transformers/all-mpnet-base-v2")
	}
}

// copyFewRows copies eight rows of each of the first three labels of a text,label CSV.
func copyFewRows(t *testing.T, from, to string) {
	content, err := os.ReadFile(from)
	check(t, err)
	rows, err := csv.NewReader(bytes.NewReader(content)).ReadAll()
	check(t, err)
	byLabel := map[string][][]string{}
	for _, row := range rows[1:] {
		byLabel[row[1]] = append(byLabel[row[1]], row)
	}
	kept := [][]string{rows[0]}
	for _, label := range slices.Sorted(maps.Keys(byLabel))[:3] {
		kept = append(kept, byLabel[label][:min(len(byLabel[label]), 8)]...)
	}
	var table bytes.Buffer
	check(t, csv.NewWriter(&table).WriteAll(kept))
	check(t, os.MkdirAll(filepath.Dir(to), 0o700))
	check(t, os.WriteFile(to, table.Bytes(), 0o600))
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
		"DOCS_BIN="+w.bin, "DOCS_INPUTS="+w.inputs, "DOCS_ROOT="+testenv.Root(), "DOCS_OLLAMA="+ollama,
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
