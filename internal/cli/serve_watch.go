package cli

import (
	"context"
	"os"
	"time"

	"github.com/turnout-router/turnout/server"
)

func reloadWhenAsked(ctx context.Context, s *server.Server, hangups <-chan os.Signal, watch *fileWatch, every time.Duration) {
	ticks := time.Tick(every) // nil, and so silent, for 0
	for {
		select {
		case <-ctx.Done():
			return
		case <-hangups:
			watch.changed() // this reload covers it
		case <-ticks:
			if !watch.changed() {
				continue
			}
		}
		_ = s.Reload(ctx) // which reports its own failure
	}
}

// A fileWatch notices when a file is replaced or rewritten. It polls, which also
// works on network mounts and through a symbolic link that is moved.
type fileWatch struct {
	path string
	seen os.FileInfo
}

// watchFile notes the file's state. Call it before the file is read, so that no change is missed.
func watchFile(path string) *fileWatch {
	w := &fileWatch{path: path}
	w.changed()
	return w
}

// changed reports whether the file differs from when it was last seen. A missing file has not changed yet.
func (w *fileWatch) changed() bool {
	now, err := os.Stat(w.path)
	if err != nil {
		return false
	}
	old := w.seen
	w.seen = now
	return old == nil || !os.SameFile(old, now) || old.Size() != now.Size() || old.Mode() != now.Mode() || !old.ModTime().Equal(now.ModTime())
}
