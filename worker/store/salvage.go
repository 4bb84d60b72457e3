package store

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// openFiles are the files that the connection has open. SQLite goes on writing to
// them after they are deleted, and those writes would end with the process.
type openFiles struct {
	db, log os.FileInfo
	// logged is set once the log has been seen with content.
	logged atomic.Bool
}

// errUnavailable marks a store whose files could not be put back yet.
var errUnavailable = errors.New("the store's files are gone, and cannot be written again yet")

func (db *DB) trackFiles() error {
	// SQLite holds no lock on the log, so a second descriptor for it is harmless.
	log, err := os.OpenFile(db.path+"-wal", os.O_RDWR, 0)
	if err != nil {
		return err
	}
	files := &openFiles{}
	if files.db, err = os.Stat(db.path); err == nil {
		files.log, err = log.Stat()
	}
	if err != nil {
		return errors.Join(err, log.Close())
	}
	db.syncMu.Lock()
	defer db.syncMu.Unlock()
	if db.log != nil {
		_ = db.log.Close() // What it held has been copied, or was lost already.
	}
	db.log, db.syncs = log, 0
	db.files.Store(files)
	return nil
}

// inPlace reports whether the database and its log are still what their names lead to.
func (db *DB) inPlace() (file, log bool) {
	files := db.files.Load()
	if files == nil {
		return true, true // It is read-only.
	}
	info, err := os.Stat(db.path)
	file = err == nil && os.SameFile(info, files.db)
	if info, err = os.Stat(db.path + "-wal"); err != nil || !os.SameFile(info, files.log) {
		return file, false
	}
	if info.Size() > 0 {
		files.logged.Store(true)
	}
	return file, info.Size() > 0 || !files.logged.Load()
}

// verify puts the store back on disk if its files were deleted, replaced or emptied.
// It belongs to the goroutine that owns the connection.
func (db *DB) verify() error {
	file, log := db.inPlace()
	if db.conn != nil && file && log {
		return nil
	}
	var err error
	if db.conn != nil {
		err = db.salvage(file)
	}
	if err == nil && db.conn == nil {
		err = db.connect()
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errUnavailable, err)
	}
	return nil
}

// salvage copies what the connection can still read to the store's place, and closes it.
func (db *DB) salvage(fileInPlace bool) error {
	if log, err := os.Stat(db.path + "-wal"); fileInPlace && err == nil && os.SameFile(log, db.files.Load().log) {
		// A backup tool may have emptied the log in the proper way, which leaves nothing to move.
		if db.conn.script("PRAGMA wal_checkpoint(PASSIVE)") == nil {
			db.files.Load().logged.Store(false)
			return nil
		}
	}
	draft := db.path + ".new"
	copyErr := errors.Join(os.MkdirAll(filepath.Dir(draft), 0o700), os.WriteFile(draft, nil, 0o600))
	if copyErr == nil {
		copyErr = errors.Join(db.conn.Exec("VACUUM INTO ?", draft), syncPath(draft))
	}
	if copyErr != nil && (!fileInPlace || code(copyErr) == sqlite3.SQLITE_FULL) {
		return copyErr
	}
	_ = db.conn.close() // Its checkpoint fails on an emptied log.
	db.conn = nil
	if copyErr != nil {
		db.report(fmt.Sprintf("the log of %s was emptied or deleted; what was stored since its last checkpoint is lost, so check the pairings", db.path))
		return errors.Join(os.RemoveAll(draft), os.RemoveAll(db.path+"-wal"), os.RemoveAll(db.path+"-shm"))
	}
	incident := fmt.Sprintf("%s was deleted or overwritten while in use, and has been written again with all that it held", db.path)
	// A file that has taken the store's place may be someone's backup.
	aside := fmt.Sprintf("%s.replaced-%d", db.path, time.Now().UnixMilli())
	if !fileInPlace && os.Rename(db.path, aside) == nil {
		_ = os.Rename(db.path+"-wal", aside+"-wal") // It need not have one.
		incident += "; the file in its place is now " + aside
	}
	db.report(incident)
	return errors.Join(os.RemoveAll(db.path+"-wal"), os.RemoveAll(db.path+"-shm"), os.Rename(draft, db.path), syncPath(filepath.Dir(db.path)))
}

func (db *DB) report(incident string) {
	db.incident.Store(&incident)
	if notify := db.notify.Load(); notify != nil {
		(*notify)(incident)
	}
}

// OnIncident has notify called whenever the store's files were taken away. It must
// not use the store.
func (db *DB) OnIncident(notify func(incident string)) { db.notify.Store(&notify) }

// Incident describes the latest such event, or is empty.
func (db *DB) Incident() string { return *cmp.Or(db.incident.Load(), new("")) }

// code is SQLite's primary code for a failure, or 0.
func code(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code() & 0xff
	}
	return 0
}
