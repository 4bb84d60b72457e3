package local

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/worker/store"
)

// States lists the state folder of each workspace that has run in this home.
func States(h home.Home) ([]string, error) {
	entries, err := os.ReadDir(h.Channels())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var dirs []string
	for _, entry := range entries {
		dir := filepath.Join(h.Channels(), entry.Name())
		if _, err := os.Stat(filepath.Join(dir, store.FileName)); err == nil {
			dirs = append(dirs, dir)
		}
	}
	return dirs, err
}

// Read runs a query on the store in a state folder, beside any running service.
func Read(dir string, query func(*store.Tx) error) error {
	return WithStore(dir, store.ReadOnly, func(db *store.DB) error { return db.Read(query) })
}

// Write changes the store in a state folder, and returns once that is on disk.
func Write(dir string, apply func(*store.Tx) error) error {
	return WithStore(dir, store.Guest, func(db *store.DB) error { return db.Write(apply) })
}

// WithStore opens the store in a state folder for as long as use runs.
func WithStore(dir string, access store.Access, use func(*store.DB) error) error {
	db, err := store.Open(dir, access)
	if err != nil {
		return err
	}
	return errors.Join(use(db), db.Close())
}

// ReadAll runs a query on each store in the home, with the store's state folder.
func ReadAll(h home.Home, query func(dir string, tx *store.Tx) error) error {
	dirs, err := States(h)
	for _, dir := range dirs {
		err = errors.Join(err, Read(dir, func(tx *store.Tx) error { return query(dir, tx) }))
	}
	return err
}
