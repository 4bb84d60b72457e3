package auth

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// maxTickets bounds login codes, and sessions too. The oldest gives way.
const maxTickets = 64

// tickets holds random secrets that expire. It keeps only their digests, so the
// time that a search takes says nothing about a secret.
type tickets struct {
	lifetime time.Duration
	// key goes into each digest, so that no ticket outlives a change of it.
	key Token
	// dir, if set, has an empty file for each ticket, named by its digest and as old as it.
	dir string

	mu   sync.Mutex
	live []ticket
}

type ticket struct {
	digest string
	// valid ends when the ticket expires or is taken.
	valid context.Context
	end   context.CancelFunc
}

// restore takes over the tickets of an earlier run. One that cannot be read only costs a new login.
func (t *tickets) restore() {
	entries, _ := os.ReadDir(t.dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if file, err := entry.Info(); err == nil {
			files = append(files, file)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, file := range files {
		t.add(file.Name(), file.ModTime())
	}
}

func (t *tickets) issue() string {
	secret := rand.Text()
	digest := t.digest(secret)
	t.add(digest, time.Now())
	// A full disk must not lock its owner out; the ticket then lasts until a restart.
	if t.dir != "" && os.MkdirAll(t.dir, 0o700) == nil {
		_ = os.WriteFile(filepath.Join(t.dir, digest), nil, 0o600)
	}
	return secret
}

func (t *tickets) add(digest string, issued time.Time) {
	valid, end := context.WithDeadline(context.Background(), issued.Add(t.lifetime))
	t.mu.Lock()
	defer t.mu.Unlock()
	t.live = append(t.live, ticket{digest: digest, valid: valid, end: end})
	for len(t.live) > maxTickets || len(t.live) > 0 && t.live[0].valid.Err() != nil {
		_ = t.endLocked(0) // The next start tries again.
	}
}

func (t *tickets) find(secret string) (ticket, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if i := t.indexLocked(secret); i >= 0 {
		return t.live[i], true
	}
	return ticket{}, false
}

// take ends a ticket. Of several callers, one is told true. An error means that a
// restart would bring the ticket back.
func (t *tickets) take(secret string) (bool, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := t.indexLocked(secret)
	if i < 0 {
		return false, nil
	}
	return true, t.endLocked(i)
}

func (t *tickets) endLocked(i int) error {
	ended := t.live[i]
	ended.end()
	t.live = slices.Delete(t.live, i, i+1)
	if t.dir == "" {
		return nil
	}
	if err := os.Remove(filepath.Join(t.dir, ended.digest)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (t *tickets) indexLocked(secret string) int {
	digest := t.digest(secret)
	return slices.IndexFunc(t.live, func(candidate ticket) bool { return candidate.digest == digest && candidate.valid.Err() == nil })
}

func (t *tickets) digest(secret string) string {
	mac := hmac.New(sha256.New, []byte(t.key))
	mac.Write([]byte(secret))
	return hex.EncodeToString(mac.Sum(nil))
}
