// Package testenv finds what real-world tests need: public data, pretrained
// models, Ollama and other programs. A test that lacks one is skipped with the
// reason, or fails when TURNOUT_TEST_ALL is set, as it is in CI.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Missing ends a test that lacks something it needs.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("TURNOUT_TEST_ALL") != "" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// packageFolder is where `go test` started the test, which may move.
var packageFolder, _ = os.Getwd()

// Root returns the top folder of the checkout.
func Root() string {
	for dir := packageFolder; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil || dir == filepath.Dir(dir) {
			return dir
		}
	}
}

// Shared returns a path in the folder of public test data beside the checkout,
// such as "data/banking77/test.csv".
func Shared(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Root(), "..", "shared", filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil {
		Missing(t, "public test data is absent: ../shared/%s", name)
	}
	return path
}

// Program returns the path of a program on PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "%s is not on PATH", name)
	}
	return path
}

// Python returns an interpreter that can import the given modules.
func Python(t testing.TB, modules ...string) string {
	t.Helper()
	python := Program(t, "python3")
	const probe = "import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, sys.argv[1:])))"
	if exec.CommandContext(t.Context(), python, append([]string{"-c", probe}, modules...)...).Run() != nil {
		Missing(t, "python3 lacks one of %v: see .ci/requirements.txt", modules)
	}
	return python
}
