package replay

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// reserve takes room on the disk past the end of the file, and leaves its size as it is.
// Its only error is a lack of room, since not every file system can do this.
func reserve(file *os.File, bytes int64) error {
	info, err := file.Stat()
	if err == nil {
		err = unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, info.Size(), bytes)
	}
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
		return err
	}
	return nil
}
