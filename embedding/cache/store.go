package cache

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/turnout-router/turnout/embedding"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// Nothing is synced: a killed process loses no commit, and whatever a power cut
// damages is caught by SQLite or the checksums and embedded again.
const schema = `
PRAGMA busy_timeout = 10000;
PRAGMA synchronous = OFF;
PRAGMA page_size = 8192; -- five 384-value records with little to spare
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, record BLOB);`

const lockTimeout = 15 * time.Second

// A store is the SQLite file, opened on first use. It is not safe for concurrent use.
type store struct {
	path   string
	db     *sql.DB
	opened fs.FileInfo // tells the file from a replacement by another process
}

// locked runs change while no other process creates or removes the file, which
// SQLite's own locks do not cover.
func (s *store) locked(change func() error) error {
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	lock := flock.New(s.path + ".lock")
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return err
	}
	return cmp.Or(change(), lock.Unlock())
}

func (s *store) open() (err error) {
	// SQLite would create a file that others can read; its side files copy this mode.
	// O_EXCL matters: closing a file that is open elsewhere in the process drops its locks.
	if file, err := os.OpenFile(s.path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		file.Close()
	} else if !errors.Is(err, fs.ErrExist) {
		return err
	}
	if s.opened, err = os.Stat(s.path); err != nil {
		return err
	}
	if err := s.connect("_txlock=immediate"); err != nil {
		return err
	}
	_, err = s.db.Exec(schema)
	return err
}

// openToRead needs no side files, which a full or read-only disk cannot hold.
// It takes no locks either: the checksums catch what a writer changes meanwhile.
func (s *store) openToRead() error {
	_ = s.close()
	return s.connect("mode=ro&immutable=1")
}

func (s *store) connect(options string) (err error) {
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(s.path), "/"), RawQuery: options}
	if s.db, err = sql.Open("sqlite", address.String()); err == nil {
		s.db.SetMaxOpenConns(1)
	}
	return err
}

func (s *store) close() error {
	if s.db == nil {
		return nil
	}
	db := s.db
	s.db = nil
	return db.Close()
}

// remove deletes a damaged file, unless another process has already replaced it.
func (s *store) remove() error {
	return s.locked(func() error {
		now, err := os.Stat(s.path)
		same := err == nil && os.SameFile(now, s.opened)
		if _ = s.close(); !same {
			return nil
		}
		return cmp.Or(os.RemoveAll(s.path+"-wal"), os.RemoveAll(s.path+"-shm"), os.Remove(s.path))
	})
}

// isDamage reports a fault of the file's content. Our statements are fixed, so a
// plain error or a broken constraint means that the schema has changed.
func isDamage(err error) bool {
	e, ok := errors.AsType[*sqlite.Error](err)
	return ok && slices.Contains([]int{sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT}, e.Code()&0xff)
}

// each runs one statement count times in a transaction.
func (s *store) each(query string, readOnly bool, count int, run func(statement *sql.Stmt, i int) error) error {
	if s.db == nil {
		if err := s.locked(s.open); err != nil {
			return err
		}
	}
	tx, err := s.db.BeginTx(context.Background(), &sql.TxOptions{ReadOnly: readOnly})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	statement, err := tx.Prepare(query)
	for i := 0; i < count && err == nil; i++ {
		err = run(statement, i)
	}
	if err != nil {
		return err
	}
	return tx.Commit()
}

func (s *store) load(keys []key, dim int, vectors []embedding.Vector) error {
	return s.each("SELECT record FROM vectors WHERE key = ?", true, len(keys), func(statement *sql.Stmt, i int) error {
		var value any
		err := statement.QueryRow(keys[i][:]).Scan(&value)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		record, _ := value.([]byte)
		vectors[i] = parseRecord(record, keys[i], dim)
		return err
	})
}

func (s *store) save(keys []key, vectors []embedding.Vector) error {
	var record []byte
	return s.each("INSERT OR REPLACE INTO vectors (key, record) VALUES (?, ?)", false, len(keys), func(statement *sql.Stmt, i int) error {
		record = appendRecord(record[:0], keys[i], vectors[i])
		_, err := statement.Exec(keys[i][:], record)
		return err
	})
}
