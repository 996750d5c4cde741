package atomicfile

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// tempSuffix matches what Temp puts after a name.
var tempSuffix = regexp.MustCompile(`^[A-Z2-7]{8}\.tmp$`)

// Temp names a file or folder beside path, in which to prepare its replacement,
// and removes those that killed runs left there. release removes this one.
//
// Each run holds a shared lock on the parent folder until release, so a run that
// can take that lock alone knows that all it finds is litter.
func Temp(path string) (temp string, release func()) {
	dir, prefix := filepath.Dir(path), "."+filepath.Base(path)+"."
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	alone, _ := lock.TryLock() // Windows cannot lock a folder
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if rest, ok := strings.CutPrefix(entry.Name(), prefix); !ok || !tempSuffix.MatchString(rest) {
			continue
		}
		// No live run leaves one untouched for an hour.
		if info, err := entry.Info(); err == nil && (alone || time.Since(info.ModTime()) > time.Hour) {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
	_ = lock.Unlock()

	// The wait is bounded because flock(1) may hold the folder for the whole run.
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_, _ = lock.TryRLockContext(ctx, 5*time.Millisecond)
	temp = filepath.Join(dir, prefix+rand.Text()[:8]+".tmp")
	return temp, func() {
		_ = os.RemoveAll(temp)
		_ = lock.Unlock()
	}
}
