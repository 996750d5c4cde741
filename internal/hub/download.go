package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// fetch puts one file into its snapshot, under the lock that Python takes too.
func (j *job) fetch(ctx context.Context, hub *remote, file remoteFile) error {
	blob := j.store.blob(file.tag)
	if err := cmp.Or(makeParent(blob), makeParent(j.store.lock(file.tag))); err != nil {
		return err
	}
	lock := flock.New(j.store.lock(file.tag), flock.SetPermissions(0o664))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	if j.store.state(file.commit, file.name) == intact { // another process got there first
		return nil
	}
	if !matchesTag(blob, file.tag) {
		d := &download{hub: hub, file: file, progress: j.progress}
		if err := d.saveAs(ctx, blob); err != nil {
			return err
		}
	}
	return j.store.link(file)
}

// A download fills a blob's .incomplete file, which outlives any failure but a wrong hash.
type download struct {
	hub      *remote
	file     remoteFile
	progress Progress
	partial  *os.File
	done     int64
}

func (d *download) saveAs(ctx context.Context, blob string) (err error) {
	path := blob + ".incomplete"
	// The second round is for a bad start that an earlier run left, or bytes changed on the way.
	for range 2 {
		if d.partial, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666); err != nil {
			return err
		}
		if err := cmp.Or(d.fill(ctx), d.partial.Sync(), d.partial.Close()); err != nil {
			return err
		}
		if matchesTag(path, d.file.tag) {
			return os.Rename(path, blob)
		}
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return fmt.Errorf("%s arrived twice with the wrong hash: check HF_ENDPOINT and any proxy", d.file.name)
}

func (d *download) fill(ctx context.Context) (err error) {
	if d.done, err = d.partial.Seek(0, io.SeekEnd); err != nil {
		return err
	}
	d.progress(d.file.name, min(d.done, d.file.size), d.file.size)
	for err == nil && d.done < d.file.size {
		furthest := d.done
		err = d.hub.retry(ctx, maxTries, func() error {
			err := d.receive(ctx)
			// A connection that gets further than any before it earns a new set of tries.
			if _, cut := errors.AsType[transferError](err); cut && d.done > furthest {
				return nil
			}
			return err
		})
	}
	return err
}

// receive makes one request for the rest of the file.
func (d *download) receive(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(d.hub.stallTimeout, func() { cancel(fmt.Errorf("no data for %v", d.hub.stallTimeout)) })
	defer stall.Stop()
	response, err := d.hub.send(ctx, http.MethodGet, d.file.commit, d.file.name, d.done)
	if isMissing(err) { // the hub has just vouched for the file, so its storage is blocked or failing
		return transferError{err}
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusPartialContent { // the server starts from the beginning
		if err := d.partial.Truncate(0); err != nil {
			return err
		}
		d.done = 0
	}
	buffer := make([]byte, 256<<10)
	for d.done < d.file.size {
		stall.Reset(d.hub.stallTimeout)
		n, readErr := response.Body.Read(buffer[:min(int64(len(buffer)), d.file.size-d.done)])
		if _, err := d.partial.WriteAt(buffer[:n], d.done); err != nil {
			return err
		}
		d.done += int64(n)
		d.progress(d.file.name, d.done, d.file.size)
		if readErr != nil && d.done < d.file.size {
			return transferError{fmt.Errorf("%s broke off: %w", d.file.name, cmp.Or(context.Cause(ctx), readErr))}
		}
	}
	return nil
}
