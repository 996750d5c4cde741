//go:build unix

package atomicfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
)

func TestOnlyTheLitterOfKilledRunsIsRemoved(t *testing.T) {
	t.Chdir(t.TempDir())
	err := errors.Join(os.MkdirAll(".file.FOLDER23.tmp/part", 0o700), os.WriteFile(".file.KILLED23.tmp", nil, 0o600),
		os.WriteFile(".file.backup01.tmp", nil, 0o600), os.WriteFile(".other.KILLED23.tmp", nil, 0o600))
	if err != nil {
		t.Fatal(err)
	}
	// A second run starts and ends while the first is writing.
	if err := Write("file", func(w io.Writer) error { return writing("first", Write("file", writing("second", nil)))(w) }); err != nil {
		t.Fatal(err)
	}
	got, _ := os.ReadFile("file")
	if left, _ := filepath.Glob("*"); string(got) != "first" || !slices.Equal(left, []string{".file.backup01.tmp", ".other.KILLED23.tmp", "file"}) {
		t.Errorf("the file holds %q, among %v", got, left)
	}
}

func TestAReplacedFileKeepsWhatTheUmaskWouldTake(t *testing.T) {
	t.Chdir(t.TempDir())
	defer syscall.Umask(syscall.Umask(0o077))
	if err := errors.Join(os.WriteFile("file", nil, 0o600), os.Chmod("file", 0o664), Write("file", writing("new", nil))); err != nil {
		t.Fatal(err)
	}
	if info, _ := os.Stat("file"); info.Mode().Perm() != 0o664 {
		t.Errorf("the mode is %v", info.Mode())
	}
}
