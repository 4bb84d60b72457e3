package pluginhost

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

const (
	socketSuffix = ".sockets"
	// maxSocketRoot leaves room for our folder, go-plugin's and a socket's name
	// within the 103 bytes that macOS allows a socket's path.
	maxSocketRoot = 32
)

func socketRoot() string {
	if dir := os.TempDir(); len(dir) <= maxSocketRoot && filepath.IsAbs(dir) {
		return dir
	}
	return "/tmp"
}

// Sockets is a private folder, locked for as long as its maker lives.
type Sockets struct {
	path string
	lock *flock.Flock
}

func lockFolder(path string) *flock.Flock { return flock.New(path, flock.SetFlag(os.O_RDONLY)) }

// NewSockets makes a folder, which the caller removes.
func NewSockets() (Sockets, error) {
	fresh, err := os.MkdirTemp(socketRoot(), "chanfleet-")
	if err != nil {
		return Sockets{}, fmt.Errorf("make a folder for sockets: %w; set TMPDIR to a short, writable path", err)
	}
	// It takes the name that a sweep looks for only once it is locked.
	dir := Sockets{fresh + socketSuffix, lockFolder(fresh)}
	if err = dir.lock.Lock(); err == nil {
		err = os.Rename(fresh, dir.path)
	}
	if err != nil {
		return Sockets{}, errors.Join(err, os.Remove(fresh), dir.lock.Close())
	}
	return dir, nil
}

// Remove deletes the folder.
func (d Sockets) Remove() {
	_ = os.RemoveAll(d.path) // The next sweep tries again.
	_ = d.lock.Close()
}

// SweepSockets removes the socket folders that killed daemons left behind.
func SweepSockets() {
	root := socketRoot()
	entries, _ := os.ReadDir(root) // What cannot be listed is left alone.
	for _, entry := range entries {
		if name := entry.Name(); entry.IsDir() && strings.HasPrefix(name, "chanfleet-") && strings.HasSuffix(name, socketSuffix) {
			path := filepath.Join(root, name)
			dir := Sockets{path, lockFolder(path)}
			if free, _ := dir.lock.TryLock(); free {
				dir.Remove()
			}
		}
	}
}

// Path names a socket in the folder.
func (d Sockets) Path(name string) string { return filepath.Join(d.path, name) }
