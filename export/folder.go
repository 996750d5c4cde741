package export

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/turnout-router/turnout/internal/atomicfile"
)

var ownFiles = []string{manifestFile, graphFile, tokenizerFile, rulesFile, vectorsFile, cardFile}

// checkFolder refuses a folder that holds anything but an export, and returns its real path.
func checkFolder(dir string) (string, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return filepath.Abs(dir)
	} else if err != nil {
		return "", fmt.Errorf("cannot export to %s: %w", dir, errors.Unwrap(err))
	}
	var old struct{ Format string }
	file, err := os.ReadFile(filepath.Join(dir, manifestFile))
	isExport := err == nil && json.Unmarshal(file, &old) == nil && old.Format == format
	for _, entry := range entries {
		if !isExport || !entry.Type().IsRegular() || !slices.Contains(ownFiles, entry.Name()) {
			return "", fmt.Errorf("%s holds %s, which is not part of an export: move it, or name a new folder", dir, entry.Name())
		}
	}
	here, err1 := os.Stat(".")
	there, err2 := os.Stat(dir)
	if err1 == nil && err2 == nil && os.SameFile(here, there) {
		return "", errors.New("an export replaces its folder whole, so that cannot be the current one: name a new folder")
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return "", err
	}
	return filepath.Abs(dir)
}

// writeFolder fills a folder beside dir, and then puts it in dir's place.
func writeFolder(ctx context.Context, dir string, files contents) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o777); err != nil {
		return errors.Unwrap(err)
	}
	// By the end this path holds nothing, an unfinished export or the old one.
	fresh, release := atomicfile.Temp(dir)
	defer release()
	if err := os.Mkdir(fresh, 0o777); err != nil {
		return errors.Unwrap(err)
	}
	if old, err := os.Stat(dir); err == nil {
		if err := os.Chmod(fresh, old.Mode()); err != nil {
			return err
		}
	}
	for name, pieces := range files {
		err := atomicfile.Write(filepath.Join(fresh, name), func(w io.Writer) error {
			for _, piece := range pieces {
				if _, err := w.Write(piece); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
		if err != nil {
			return errors.Unwrap(err)
		}
	}
	// This fails if the folder exists, even if another run has only just made it.
	if os.Rename(fresh, dir) == nil {
		return nil
	}
	if _, err := checkFolder(dir); err != nil || exchange(fresh, dir) == nil {
		return err
	}
	return exchangeInSteps(fresh, dir)
}

// exchangeInSteps is for systems that cannot exchange two folders at once. A
// kill between the steps leaves the old export whole, under another name.
func exchangeInSteps(fresh, dir string) error {
	aside := fresh + ".old"
	if err := os.Rename(dir, aside); err != nil {
		return fmt.Errorf("%w; if it is in use or a mount point, name a new folder", errors.Unwrap(err))
	}
	if err := os.Rename(fresh, dir); err != nil {
		return errors.Join(err, os.Rename(aside, dir))
	}
	_ = os.RemoveAll(aside)
	return nil
}
