// Package store is a workspace's SQLite file: group commit, explicit syncs,
// migrations and expiry. Each table belongs to the one package that queries it.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	sqlite3 "modernc.org/sqlite/lib"
)

// FileName is the store's name in a workspace's state folder.
const FileName = "store.db"

// ErrDamaged marks a store that cannot be read. It is never replaced unasked.
var ErrDamaged = errors.New("the store is damaged")

// In WAL mode, NORMAL commits without a sync; DB.Sync does that when it matters.
const settings = `
	PRAGMA busy_timeout = 5000;
	PRAGMA synchronous = NORMAL;
	PRAGMA cache_size = -512;
	PRAGMA wal_autocheckpoint = 2000;
	PRAGMA journal_size_limit = 16777216;`

// The kinds of access.
const (
	// Owner creates and migrates the store. It is for whoever runs the channels.
	Owner Access = iota
	// Guest writes beside an owner, which may be of an older version and would not
	// survive a migration. So it takes the store in the format that it has.
	Guest
	// ReadOnly changes nothing.
	ReadOnly
)

// Open opens the store in dir. Other processes may have it open too. A missing one
// is created, whatever the access.
func Open(dir string, access Access) (*DB, error) {
	db := &DB{
		path: filepath.Join(dir, FileName), access: access,
		jobs: make(chan *job), closing: make(chan struct{}), closed: make(chan struct{}),
	}
	if err := db.connect(); err != nil {
		return nil, err
	}
	go db.serve()
	return db, nil
}

func (db *DB) connect() error {
	dir := filepath.Dir(db.path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("open the store: %w", err)
	}
	// Two processes that set up one file at once get "locked" despite the timeout.
	lock := flock.New(filepath.Join(dir, "store.lock"))
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("lock the store: %w", err)
	}
	defer lock.Close()
	err := ensure(db.path)
	if err == nil {
		db.conn, err = connect(db.path, db.access)
	}
	if err == nil {
		if err = db.prepare(); err != nil {
			err, db.conn = errors.Join(err, db.conn.close()), nil
		}
	}
	if err != nil {
		return explain(db.path, err)
	}
	return nil
}

func (db *DB) prepare() error {
	if err := db.conn.script(settings); err != nil {
		return err
	}
	format, err := db.conn.format()
	if err != nil {
		return err
	}
	if format == 0 {
		return fmt.Errorf("%w: it is empty, or not Chanfleet's", ErrDamaged)
	}
	steps := migrations()
	if db.access != Owner {
		steps = steps[:min(format, len(steps))]
	}
	if err := db.conn.migrate(format, steps); err != nil || db.access == ReadOnly {
		return err
	}
	// A restored backup may be in another mode.
	if err := db.conn.script("PRAGMA journal_mode = WAL"); err != nil {
		return err
	}
	var last int64
	err = db.conn.Row(`SELECT max(
		(SELECT coalesce(max(id), 0) FROM inbox),
		(SELECT coalesce(max(id), 0) FROM outbox),
		(SELECT coalesce(max(id), 0) FROM commands))`).Scan(&last)
	if err != nil {
		return err
	}
	db.lastID.Store(max(last, db.lastID.Load()))
	// A killed predecessor may have committed without a sync.
	db.commits.Add(1)
	return db.trackFiles()
}

// ensure builds a new store under another name, so that a file with the real
// name is either complete or damaged.
func ensure(path string) error {
	info, err := os.Stat(path)
	if err == nil && info.Size() == 0 {
		// SQLite would take this for a new database, and discard the log.
		return fmt.Errorf("%w: it is empty", ErrDamaged)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if _, err := os.Stat(path + "-wal"); err == nil {
		return fmt.Errorf("%w: only its log is there", ErrDamaged)
	}
	draft := path + ".new"
	if err := os.WriteFile(draft, nil, 0o600); err != nil {
		return err
	}
	conn, err := connect(draft, Owner)
	if err != nil {
		return err
	}
	err = errors.Join(
		conn.script("PRAGMA page_size = 2048; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF"),
		conn.migrate(0, migrations()),
		conn.script("PRAGMA journal_mode = WAL"),
		conn.close(),
		syncPath(draft),
	)
	if err != nil {
		return err
	}
	return os.Rename(draft, path)
}

func connect(path string, access Access) (*Tx, error) {
	address := url.URL{Scheme: "file", Path: path}
	if access == ReadOnly {
		address.RawQuery = "mode=ro"
	}
	pool, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	conn, err := pool.Conn(context.Background())
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return &Tx{pool: pool, conn: conn, statements: map[string]*sql.Stmt{}}, nil
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// explain adds the file and the remedy to SQLite's own failures.
func explain(path string, err error) error {
	switch code(err) {
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		err = fmt.Errorf("%w: %w", ErrDamaged, err)
	case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR:
		return fmt.Errorf("%s: %w; check the disk's free space", path, err)
	}
	if errors.Is(err, ErrDamaged) {
		return fmt.Errorf("%s: %w; restore it from a backup, or move %s* away to start with an empty one", path, err, FileName)
	}
	return fmt.Errorf("%s: %w", path, err)
}

// Check reads the whole file, and reports any damage.
func (db *DB) Check() error {
	var verdict string
	if err := db.Read(func(tx *Tx) error { return tx.Row("PRAGMA integrity_check(1)").Scan(&verdict) }); err != nil {
		return err
	}
	if verdict != "ok" {
		return explain(db.path, fmt.Errorf("%w: %s", ErrDamaged, verdict))
	}
	return nil
}

// Access is what a process may do to a store.
type Access int
