package atomicfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func writing(text string, failure error) func(io.Writer) error {
	return func(w io.Writer) error { _, err := io.WriteString(w, text); return errors.Join(err, failure) }
}

func TestAFailedWriteLeavesOnlyTheOldFile(t *testing.T) {
	dir := t.TempDir()
	path, link, litter := filepath.Join(dir, "file"), filepath.Join(dir, "link"), filepath.Join(dir, ".file.ABCDEFGH.tmp")
	yesterday := time.Now().Add(-24 * time.Hour)
	if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Symlink(path, link), os.WriteFile(litter, nil, 0o600), os.Chtimes(litter, yesterday, yesterday)); err != nil {
		t.Fatal(err)
	}
	if err := Write(link, writing("old", nil)); err != nil {
		t.Fatal(err)
	}
	if err := Write(path, writing("new", io.ErrShortWrite)); !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("got %v", err)
	}
	got, _ := os.ReadFile(path)
	info, _ := os.Stat(path)
	if entries, _ := os.ReadDir(dir); string(got) != "old" || len(entries) != 2 || info.Mode().Perm() != 0o600 {
		t.Errorf("the file holds %q with mode %v, beside %v", got, info.Mode(), entries)
	}
}
