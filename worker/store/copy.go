package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Copy writes the store in dir, as it is at one moment, to a new file. Its owner may
// go on writing meanwhile.
func Copy(dir, file string) error {
	db, err := Open(dir, ReadOnly)
	if err != nil {
		return err
	}
	if err = os.WriteFile(file, nil, 0o600); err == nil { // SQLite would let others read it.
		err = db.Read(func(tx *Tx) error { return tx.Exec("VACUUM INTO ?", file) })
	}
	return errors.Join(err, db.Close())
}

// Rehearse finds out whether this version can take over the store in dir, if there is
// one. A store of an older format is migrated in a copy.
func Rehearse(dir string) error {
	if _, err := os.Stat(filepath.Join(dir, FileName)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	db, err := Open(dir, ReadOnly)
	if err != nil {
		return err
	}
	current, err := db.Current()
	if err = errors.Join(err, db.Close()); err != nil || current {
		return err
	}
	scratch, err := os.MkdirTemp(dir, "rehearsal")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := Copy(dir, filepath.Join(scratch, FileName)); err != nil {
		return err
	}
	if db, err = Open(scratch, Owner); err != nil {
		return err
	}
	return db.Close()
}

// Current reports whether the store has this version's format.
func (db *DB) Current() (bool, error) {
	format, err := Query(db, (*Tx).format)
	return format == len(migrations()), err
}
