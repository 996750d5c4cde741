//go:build unix

package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/turnout-router/turnout/internal/testenv"
	"github.com/turnout-router/turnout/router"
)

const (
	quickTraining = "sample.csv --embedder ngram --head kernel"
	fourRows      = "text,label\nwhere is my parcel,track\nhas my order shipped,track\nI want my money back,refund\nrefund me please,refund\n"
)

func faultCheck(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func process(t *testing.T, arguments string) *exec.Cmd {
	t.Helper()
	return exec.CommandContext(t.Context(), "turnout", strings.Fields(arguments)...)
}

func succeeds(t *testing.T, arguments string) string {
	t.Helper()
	out, err := process(t, arguments).CombinedOutput()
	if err != nil {
		t.Fatalf("turnout %s: %v\n%s", arguments, err, out)
	}
	return string(out)
}

// faultFolder moves to a folder with the sample and its model.
func faultFolder(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	t.Setenv("TURNOUT_CACHE", "cache")
	faultCheck(t, writeSample("."))
	succeeds(t, "train "+quickTraining)
}

// contents returns a file, or the files of a folder one after another.
func contents(t *testing.T, path string) []byte {
	t.Helper()
	var all []byte
	faultCheck(t, filepath.WalkDir(path, func(name string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := os.ReadFile(name)
		all = append(all, file...)
		return err
	}))
	return all
}

// writers are the commands that replace something, each with a test of whether that is whole.
var writers = []struct {
	arguments, output string
	whole             func(old, now []byte) bool
}{
	{"train " + quickTraining, "model.turnout", bytes.Equal},
	{"export model.turnout --onnx onnx", "onnx", bytes.Equal},
	{"bench --model model.turnout --test sample.csv --report report.json", "report.json", func(_, now []byte) bool { return json.Valid(now) }},
}

func TestAKillAtAnyPointLeavesWholeFiles(t *testing.T) {
	faultFolder(t)
	for _, w := range writers {
		start := time.Now()
		succeeds(t, w.arguments)
		took, old := time.Since(start), contents(t, w.output)
		for _, percent := range []time.Duration{30, 80, 95} {
			cmd := process(t, w.arguments)
			faultCheck(t, cmd.Start())
			time.Sleep(took * percent / 100)
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
			if !w.whole(old, contents(t, w.output)) {
				t.Errorf("%s is damaged by a kill at %d%%", w.output, percent)
			}
		}
		if succeeds(t, w.arguments); litter() != nil {
			t.Errorf("left behind: %v", litter())
		}
	}
}

func litter() []string {
	names, _ := filepath.Glob(".?*")
	return names
}

func TestRunsAtOnceAllSucceed(t *testing.T) {
	faultFolder(t)
	for _, w := range writers {
		succeeds(t, w.arguments)
		old := contents(t, w.output)
		faultCheck(t, os.RemoveAll(w.output))
		together(t, w.arguments)
		if !w.whole(old, contents(t, w.output)) || litter() != nil {
			t.Errorf("%s is damaged, or lies beside %v", w.output, litter())
		}
	}
}

// together runs a command three times at once.
func together(t *testing.T, arguments string) {
	t.Helper()
	var runs sync.WaitGroup
	for range 3 {
		runs.Go(func() {
			if out, err := process(t, arguments).CombinedOutput(); err != nil {
				t.Errorf("turnout %s: %v\n%s", arguments, err, out)
			}
		})
	}
	runs.Wait()
}

func TestFilesAreWrittenBeforeAClosedPipeEndsTheRun(t *testing.T) {
	reader, unread, err := os.Pipe()
	faultCheck(t, errors.Join(err, reader.Close()))
	defer unread.Close()
	faultFolder(t)
	for _, w := range writers {
		succeeds(t, w.arguments)
		old, cmd := contents(t, w.output), process(t, w.arguments)
		faultCheck(t, os.RemoveAll(w.output))
		cmd.Stdout = unread
		if _ = cmd.Run(); signalOf(cmd) != syscall.SIGPIPE || !w.whole(old, contents(t, w.output)) {
			t.Errorf("%s: %v", w.arguments, cmd.ProcessState)
		}
	}
}

func signalOf(cmd *exec.Cmd) syscall.Signal {
	return cmd.ProcessState.Sys().(syscall.WaitStatus).Signal()
}

func TestCacheFaultsAndASecondRunChangeNothing(t *testing.T) {
	const arguments = "train sample.csv --head centroid --rungs embedding"
	testenv.Model(t, englishEncoder)
	faultFolder(t)
	first := process(t, arguments)
	faultCheck(t, first.Start())
	succeeds(t, arguments)
	faultCheck(t, first.Wait())
	want := contents(t, "model.turnout")
	if _, err := router.LoadBytes(want); err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob("cache/*")
	for _, file := range files {
		faultCheck(t, os.WriteFile(file, bytes.Repeat([]byte("damage"), 1000), 0o600))
	}
	// Nothing can be made beneath a file, whoever runs the test.
	for _, cache := range []string{"cache", "sample.csv/cache"} {
		t.Setenv("TURNOUT_CACHE", cache)
		if out := succeeds(t, arguments); !strings.Contains(out, "Warning") || !bytes.Equal(want, contents(t, "model.turnout")) {
			t.Errorf("with the cache in %s:\n%s", cache, out)
		}
	}
}

func TestInterruptStopsTrainingAndKeepsTheModel(t *testing.T) {
	testenv.Model(t, englishEncoder)
	faultFolder(t)
	old, cmd := contents(t, "model.turnout"), process(t, "train sample.csv --tune")
	stderr, err := cmd.StderrPipe()
	faultCheck(t, errors.Join(err, cmd.Start()))
	lines := bufio.NewScanner(stderr)
	lines.Scan()
	faultCheck(t, cmd.Process.Signal(os.Interrupt))
	lines.Scan()
	if _ = cmd.Wait(); lines.Text() != "turnout: interrupted" || cmd.ProcessState.ExitCode() != exitInterrupted || !bytes.Equal(old, contents(t, "model.turnout")) {
		t.Errorf("%q, %v", lines.Text(), cmd.ProcessState)
	}
}

func TestRouteAnswersEachLineAsItArrivesAndEndsWithItsPipe(t *testing.T) {
	faultFolder(t)
	var stderr bytes.Buffer
	cmd := process(t, "route model.turnout")
	cmd.Stderr = &stderr
	stdin, err1 := cmd.StdinPipe()
	stdout, err2 := cmd.StdoutPipe()
	faultCheck(t, errors.Join(err1, err2, cmd.Start()))
	answers := bufio.NewScanner(stdout)
	for _, c := range [][2]string{{"I forgot my password", "routed\taccount_access"}, {strings.Repeat("x", 50<<20), "invalid"}, {"\x1b[2Jopening hours", "routed\tstore_hours"}} {
		_, err := io.WriteString(stdin, c[0]+"\n")
		if answers.Scan(); err != nil || !strings.HasPrefix(answers.Text(), c[1]) || strings.Contains(answers.Text(), "\x1b") {
			t.Errorf("got %q, %v", answers.Text(), err)
		}
	}
	faultCheck(t, stdout.Close())
	_, _ = io.WriteString(stdin, "nobody is listening\n")
	if _ = cmd.Wait(); signalOf(cmd) != syscall.SIGPIPE || stderr.Len() > 0 {
		t.Errorf("%v: %s", cmd.ProcessState, &stderr)
	}
}

func TestServicesThatAreDownNameTheWayOut(t *testing.T) {
	faultFolder(t)
	closed := httptest.NewServer(nil)
	closed.Close()
	t.Setenv("OLLAMA_HOST", closed.URL)
	t.Setenv("HF_ENDPOINT", closed.URL)
	t.Setenv("HF_HUB_CACHE", "empty")
	for arguments, want := range map[string]string{
		"train sample.csv --embedder ollama:all-minilm": "ollama serve",
		"route model.turnout hello --llm ollama:llama":  "ollama serve",
		"train sample.csv": "--embedder",
	} {
		cmd := process(t, arguments)
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != exitFailure || !strings.Contains(string(out), want) {
			t.Errorf("%s: %s", arguments, out)
		}
	}
}

func TestTrainAndRouteOnOllama(t *testing.T) {
	testenv.Ollama(t, "all-minilm", "smollm2:135m")
	t.Chdir(t.TempDir())
	t.Setenv("TURNOUT_CACHE", "cache")
	faultCheck(t, os.WriteFile("rows.csv", []byte(fourRows), 0o600))
	succeeds(t, "train rows.csv --embedder ollama:all-minilm")
	if out := succeeds(t, "route model.turnout reimbursement ?! --json --llm ollama:smollm2:135m"); !strings.Contains(out, `"guess":"refund"`) || !strings.Contains(out, `"usage":{"calls":1`) {
		t.Errorf("got %s", out)
	}
	if out, _ := process(t, "route model.turnout hello --llm ollama:absent").CombinedOutput(); !strings.Contains(string(out), "ollama pull absent") {
		t.Errorf("got %s", out)
	}
}
