package testenv

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

const diskBytes = 16 << 20

// A Disk is a small file system of a test's own, which stops root as it stops anyone.
type Disk struct {
	Dir string
	t   testing.TB
}

// NewDisk mounts a tmpfs. A test that may not mount is skipped, even in CI, where no install can change that.
func NewDisk(t testing.TB) Disk {
	t.Helper()
	dir := t.TempDir()
	if err := unix.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprint("size=", diskBytes)); err != nil {
		t.Skipf("this user cannot mount a tmpfs: %v", err)
	}
	t.Cleanup(func() { _ = unix.Unmount(dir, unix.MNT_DETACH) })
	return Disk{dir, t}
}

// Leave fills the disk but for so many bytes. It may be called from any goroutine.
func (d Disk) Leave(bytes int) {
	if err := os.WriteFile(d.filler(), make([]byte, diskBytes+1), 0o600); !errors.Is(err, unix.ENOSPC) {
		d.t.Errorf("the disk did not fill: %v", err)
	}
	info, err := os.Stat(d.filler())
	if err == nil {
		err = os.Truncate(d.filler(), info.Size()-int64(bytes))
	}
	if err != nil {
		d.t.Error(err)
	}
}

// Clear gives back the room that Leave took.
func (d Disk) Clear() { _ = os.Remove(d.filler()) }

func (d Disk) filler() string { return filepath.Join(d.Dir, "filler") }

// Freeze makes the disk read-only.
func (d Disk) Freeze() {
	d.t.Helper()
	if err := unix.Mount("", d.Dir, "", unix.MS_REMOUNT|unix.MS_RDONLY, ""); err != nil {
		d.t.Fatal(err)
	}
}
