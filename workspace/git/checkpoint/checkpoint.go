// Package checkpoint records a folder before and after each turn, so that the turn's changes
// can be shown and taken back, whichever tool made them.
//
// Each folder has a git repository of its own in Chanfleet's home, which holds the files byte
// for byte. The user's repository only says what is ignored and where HEAD is: it is never
// written, and nothing that it configures is run.
package checkpoint

import (
	"context"
	"log/slog"
	"maps"
	"path/filepath"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/workspace/git"
)

// Store holds the checkpoints of all folders. It is safe for concurrent use.
type Store struct {
	home, dir string
	log       *slog.Logger
	// ctx ends with the store. A snapshot serves all turns of its folder, so none of them can cancel it.
	ctx    context.Context
	cancel context.CancelFunc
	expiry *time.Timer

	mu      sync.Mutex
	folders map[string]*folder // by the name of their repository
}

// New returns the store of a home. The caller closes it.
func New(h home.Home, log *slog.Logger) *Store {
	s := &Store{home: h.Dir, log: log, folders: map[string]*folder{}}
	if canonical, err := filepath.EvalSymlinks(h.Dir); err == nil {
		s.home = canonical
	}
	s.dir = filepath.Join(s.home, "checkpoints")
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expiry = time.AfterFunc(firstExpiry, s.expireRegularly)
	return s
}

// Close ends what is under way, and waits for it.
func (s *Store) Close() {
	s.cancel()
	s.mu.Lock()
	s.expiry.Stop()
	folders := maps.Clone(s.folders)
	s.mu.Unlock() // Whoever holds a folder may need it.
	for _, f := range folders {
		f.mu.Lock()
		f.forgetLocked()
		f.mu.Unlock()
	}
}

// Scratch is a folder for temporary files, which expire too.
func (s *Store) Scratch() string { return filepath.Join(s.dir, "scratch") }

func (s *Store) folder(dir string) *folder { return s.named(home.WorkspaceID(dir)) }

func (s *Store) named(name string) *folder {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := s.folders[name]
	if f == nil {
		f = &folder{store: s, gitDir: filepath.Join(s.dir, name)}
		s.folders[name] = f
	}
	return f
}

// Warm takes a canonical folder's first snapshot, which is the slow one, ahead of its first turn.
func (s *Store) Warm(dir string) {
	if _, found := git.Top(dir); !found {
		return
	}
	f := s.folder(dir)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.scanner == nil {
		_, _ = f.snapshotLocked(dir, true) // It is logged, and the first turn tries again.
	}
}

// Exclusively runs change while no turn runs in the folders, or else returns git.ErrBusy.
// Turns that start meanwhile wait. Callers name an outer folder before an inner one.
func (s *Store) Exclusively(change func() error, dirs ...string) error {
	for _, dir := range dirs {
		f := s.folder(dir)
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.turns.busy() {
			return git.ErrBusy
		}
	}
	return change()
}

// Check reports why a canonical folder has no checkpoints, if it has none.
func (s *Store) Check(ctx context.Context, dir string) error {
	if _, err := git.Locate(ctx, dir); err != nil {
		return err
	}
	f := s.folder(dir)
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.failure
}
