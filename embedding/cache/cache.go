// Package cache keeps embeddings on disk, so that training and benchmarking embed a
// text once. It stores hashes and vectors but no text, and its faults never fail a run.
package cache

import (
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/turnout-router/turnout/embedding"
)

// fileName carries the format version, so that another format lives beside this one.
const fileName = "embeddings-v1.db"

// A Cache is safe for concurrent use, and several processes can share its folder.
type Cache struct {
	// Warn, if set before the first use, is told of the first fault.
	Warn func(error)

	mu       sync.Mutex
	store    store
	keepFile bool // a damaged file is replaced only once, and never by a mere reader
	noReads  bool
	noWrites bool
	warned   bool
}

// Open returns the cache in the folder dir. Nothing is read or created before the
// first use, so a folder that cannot be used is a warning then, not an error now.
func Open(dir string) (*Cache, error) {
	if dir == "" {
		return nil, errors.New("the embedding cache has no folder: set TURNOUT_CACHE")
	}
	path, err := filepath.Abs(filepath.Join(dir, fileName))
	if err != nil {
		return nil, fmt.Errorf("cannot find the embedding cache: %w", err)
	}
	return &Cache{store: store{path: path}}, nil
}

// Wrap returns an embedder that gives e's vectors and asks e only for those not yet stored.
func (c *Cache) Wrap(e embedding.Embedder) embedding.Embedder {
	return &cached{Embedder: e, cache: c}
}

// Close releases the file. Wrapped embedders carry on uncached. A fault goes to Warn
// like any other, so the error is always nil.
func (c *Cache) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.noReads, c.noWrites = true, true
	if err := c.store.close(); err != nil {
		c.warnUnusable(err)
	}
	return nil
}

// load returns the stored vector for each key; one that is absent has nil Values.
func (c *Cache) load(keys []key, dim int) []embedding.Vector {
	vectors := make([]embedding.Vector, len(keys))
	c.mu.Lock()
	defer c.mu.Unlock()
	read := func() error { return c.store.load(keys, dim, vectors) }
	if !c.noReads && !c.try(read) {
		c.noWrites, c.keepFile = true, true
		c.noReads = c.store.openToRead() != nil || read() != nil
	}
	return vectors
}

// save stores vectors. A cache that is full goes on serving what it has.
func (c *Cache) save(keys []key, vectors []embedding.Vector) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.noWrites = c.noWrites || !c.try(func() error { return c.store.save(keys, vectors) })
}

// try reports whether use succeeded, if need be on a new file in place of a damaged one.
func (c *Cache) try(use func() error) bool {
	err := use()
	if isDamage(err) && !c.keepFile {
		c.keepFile = true
		if err = c.store.remove(); err == nil {
			err = use()
		}
		if err == nil {
			c.warn(fmt.Errorf("the embedding cache %s was damaged and has been replaced", c.store.path))
		}
	}
	if err != nil {
		c.warnUnusable(err)
	}
	return err == nil
}

func (c *Cache) warnUnusable(err error) {
	c.warn(fmt.Errorf("embeddings are not being saved in %s (%w): set TURNOUT_CACHE to a writable folder with free space", c.store.path, err))
}

func (c *Cache) warn(err error) {
	if c.Warn != nil && !c.warned {
		c.warned = true
		c.Warn(err)
	}
}
