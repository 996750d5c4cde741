package cli

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/datasets/sample"
)

// TestMain puts the program on PATH, for tests that need a process of its own.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"turnout": func() { os.Exit(Main(os.Args[1:])) }})
}

func writeSample(dir string) error {
	var file bytes.Buffer
	if err := datasets.Write(&file, sample.Examples()); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "sample.csv"), file.Bytes(), 0o600)
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("TURNOUT_CACHE", filepath.Join(env.WorkDir, "cache"))
			return writeSample(env.WorkDir)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"fails": failsInOneLine},
	})
}

// failsInOneLine is `fails CODE PATTERN ARGS...`: turnout exits with the code, and its last line matches.
func failsInOneLine(ts *testscript.TestScript, _ bool, args []string) {
	exit, ok := errors.AsType[*exec.ExitError](ts.Exec("turnout", args[2:]...))
	if !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("want exit code %s, got %v", args[0], exit)
	}
	if !regexp.MustCompile(`(^|\n)turnout: .*` + args[1] + `.*\n$`).MatchString(ts.ReadFile("stderr")) {
		ts.Fatalf("the last line lacks %q", args[1])
	}
}
