package pluginhost

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

const (
	socketSuffix = ".sockets"
	// maxSocketRoot leaves room for our folder, go-plugin's and a socket's name
	// within the 103 bytes that macOS allows a socket's path.
	maxSocketRoot = 36
)

// SocketRoot makes the one folder that holds all of this user's sockets, so that a
// sandbox can hide those of later workers too.
func SocketRoot() (string, error) {
	name := "chanfleet." + strconv.Itoa(os.Geteuid())
	root := filepath.Join(os.TempDir(), name)
	if len(root) > maxSocketRoot || !filepath.IsAbs(root) {
		root = filepath.Join("/tmp", name)
	}
	if err := os.Mkdir(root, 0o700); err != nil && !errors.Is(err, os.ErrExist) {
		return "", err
	}
	var stat unix.Stat_t
	if err := unix.Lstat(root, &stat); err != nil || int(stat.Uid) != os.Geteuid() || stat.Mode&unix.S_IFMT != unix.S_IFDIR || stat.Mode&0o077 != 0 {
		return "", fmt.Errorf("%s is not a private folder of this user", root)
	}
	return root, nil
}

// Sockets is a private folder, locked for as long as its maker lives.
type Sockets struct {
	path string
	lock *flock.Flock
}

func lockFolder(path string) *flock.Flock { return flock.New(path, flock.SetFlag(os.O_RDONLY)) }

// NewSockets makes a folder, which the caller removes.
func NewSockets() (Sockets, error) {
	var fresh string
	root, err := SocketRoot()
	if err == nil {
		fresh, err = os.MkdirTemp(root, "chanfleet-")
	}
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
	root, err := SocketRoot()
	if err != nil {
		return
	}
	entries, _ := os.ReadDir(root) // What cannot be listed is left alone.
	for _, entry := range entries {
		if name := entry.Name(); entry.IsDir() && strings.HasSuffix(name, socketSuffix) {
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
