package supervisor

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

// socketDir is a private folder, locked for as long as its maker lives.
type socketDir struct {
	path string
	lock *flock.Flock
}

func lockFolder(path string) *flock.Flock { return flock.New(path, flock.SetFlag(os.O_RDONLY)) }

func newSocketDir() (socketDir, error) {
	fresh, err := os.MkdirTemp(socketRoot(), "chanfleet-")
	if err != nil {
		return socketDir{}, fmt.Errorf("make a folder for the worker's sockets: %w; set TMPDIR to a short, writable path", err)
	}
	// It takes the name that a sweep looks for only once it is locked.
	dir := socketDir{fresh + socketSuffix, lockFolder(fresh)}
	if err = dir.lock.Lock(); err == nil {
		err = os.Rename(fresh, dir.path)
	}
	if err != nil {
		return socketDir{}, errors.Join(err, os.Remove(fresh), dir.lock.Close())
	}
	return dir, nil
}

func (d socketDir) remove() {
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
			dir := socketDir{path, lockFolder(path)}
			if free, _ := dir.lock.TryLock(); free {
				dir.remove()
			}
		}
	}
}
