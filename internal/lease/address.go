package lease

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/chanfleet/chanfleet/internal/home"
)

const addressSuffix = ".url"

func addressDir(h home.Home) string { return filepath.Join(h.Dir, "daemons") }

// Announce makes url known to FindDaemon, until withdraw is called or the process ends.
func Announce(h home.Home, url string) (withdraw func(), err error) {
	if err := os.MkdirAll(addressDir(h), 0o700); err != nil {
		return nil, fmt.Errorf("record the daemon's address: %w", err)
	}
	addresses(h) // Removes those of killed daemons.
	// The names sort by age. The file gets its suffix once it is whole and locked.
	fresh := filepath.Join(addressDir(h), fmt.Sprintf("%d-%d", time.Now().UnixNano(), os.Getpid()))
	lock := flock.New(fresh)
	if err = errors.Join(os.WriteFile(fresh, []byte(url), 0o600), lock.Lock()); err == nil {
		err = os.Rename(fresh, fresh+addressSuffix)
	}
	withdraw = func() {
		_ = os.Remove(fresh + addressSuffix) // Without the lock, a leftover is ignored.
		_ = lock.Close()
	}
	if err != nil {
		_ = os.Remove(fresh)
		withdraw()
		return nil, fmt.Errorf("record the daemon's address: %w", err)
	}
	return withdraw, nil
}

// FindDaemon returns the URL of a daemon that is running on this home: the one
// that holds the lease, or else the newest.
func FindDaemon(h home.Home) (url string, found bool) {
	if holder, held, _ := Inspect(h); held && holder.URL != "" {
		return holder.URL, true
	}
	if urls := addresses(h); len(urls) > 0 {
		return urls[len(urls)-1], true
	}
	return "", false
}

// addresses lists the living daemons' URLs, oldest first, and removes the others.
func addresses(h home.Home) (urls []string) {
	entries, _ := os.ReadDir(addressDir(h)) // No folder, no daemon.
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), addressSuffix) {
			continue
		}
		file := filepath.Join(addressDir(h), entry.Name())
		lock := flock.New(file, flock.SetFlag(os.O_RDONLY))
		if dead, _ := lock.TryRLock(); dead {
			_ = os.Remove(file)
			_ = lock.Close()
		} else if url, err := os.ReadFile(file); err == nil {
			urls = append(urls, string(url))
		}
	}
	return urls
}
