package checkpoint

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/chanfleet/chanfleet/workspace/git"
)

const (
	// Keep is how long a checkpoint lasts.
	Keep = 7 * 24 * time.Hour
	// maxIdle is how long an unused folder keeps its watches and its memory.
	maxIdle                  = 2 * time.Hour
	firstExpiry, expireEvery = 5 * time.Minute, 6 * time.Hour
)

func (s *Store) expireRegularly() {
	if err := s.expire(time.Now()); err != nil && s.ctx.Err() == nil {
		s.log.Warn("old checkpoints were not deleted", "error", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() == nil {
		s.expiry.Reset(expireEvery)
	}
}

func (s *Store) expire(now time.Time) error {
	err := removeOlder(s.Scratch(), now.Add(-time.Hour))
	entries, _ := os.ReadDir(s.dir) // It is missing until the first snapshot.
	for _, entry := range entries {
		if entry.Name() != filepath.Base(s.Scratch()) {
			err = errors.Join(err, s.named(entry.Name()).expire(now))
		}
	}
	return err
}

func (f *folder) expire(now time.Time) error {
	collect, err := f.expireRecords(now)
	if collect {
		// Turns need not wait for this, since it spares what they add meanwhile.
		_, gcErr := git.Trees(f.gitDir, "").Run(f.store.ctx, "gc", "--quiet", "--prune=1.day.ago")
		err = errors.Join(err, gcErr)
	}
	return err
}

// expireRecords reports whether objects may have become garbage.
func (f *folder) expireRecords(now time.Time) (collect bool, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	busy := f.turns.busy()
	if !busy && now.Sub(f.used) > maxIdle {
		f.forgetLocked()
	}
	recordsErr := removeOlder(filepath.Join(f.gitDir, recordsDir), now.Add(-Keep))
	refsErr := removeOlder(filepath.Join(f.gitDir, refsDir), now.Add(-Keep))
	info, err := os.Stat(f.gitDir) // Each change of the index touches it.
	if err := errors.Join(recordsErr, refsErr, err); err != nil || busy {
		return false, err
	}
	if f.scanner == nil && now.Sub(info.ModTime()) > Keep {
		return false, os.RemoveAll(f.gitDir)
	}
	// Collecting touches the folder too, which must not keep it from expiring.
	index, err := os.Stat(filepath.Join(f.gitDir, "index"))
	return err == nil && now.Sub(index.ModTime()) < expireEvery, nil
}

func removeOlder(dir string, limit time.Time) (err error) {
	entries, _ := os.ReadDir(dir) // What cannot be listed has nothing to remove.
	for _, entry := range entries {
		if info, statErr := entry.Info(); statErr == nil && info.ModTime().Before(limit) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}
