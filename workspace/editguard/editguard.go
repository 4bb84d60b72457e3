// Package editguard keeps an agent from changing its own settings. A file that
// changed while a turn ran in its workspace may be the agent's work, so its last
// accepted content stays in force until a person accepts the new.
//
// Before a turn starts, the accepted content is saved as a record. The record
// outlives a crash, and is removed only when the files are seen to match it while
// no process runs turns there.
package editguard

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"github.com/chanfleet/chanfleet/workspace/settings"
)

const (
	// glance is how long after a turn the files are first compared, so that a
	// person's later edit cannot carry the agent's in with it.
	glance = 500 * time.Millisecond
	// quiet is how long the record outlasts that. Turns closer together than this
	// cost no file I/O.
	quiet = time.Minute
)

// Config describes one workspace's files.
type Config struct {
	// State is the folder for the record.
	State string
	Paths []string
	// Harmless returns accepted[i] with the part of an edit that may apply unasked.
	Harmless func(accepted []settings.Source, i int, edited settings.Source) settings.Source
	Log      *slog.Logger
}

// Guard vets the files of one workspace. It is safe for concurrent use.
type Guard struct {
	config Config
	// turns is held, shared, by each process that has lately run a turn here.
	turns *flock.Flock

	mu        sync.Mutex
	accepted  []settings.Source // nil while there is no record
	unsaved   bool              // accepted is newer than the record
	armed     bool              // this process has lately run a turn here
	busy      bool
	idleSince time.Time
	waiting   []string
	timer     *time.Timer
}

// New returns a Guard. It reads nothing yet.
func New(config Config) *Guard {
	return &Guard{config: config, turns: flock.New(filepath.Join(config.State, "turns.lock"))}
}

// Read returns the content in force for each path, and the paths whose newer
// content waits.
func (g *Guard) Read() (sources []settings.Source, waiting []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	sources = g.reviewLocked()
	return sources, slices.Clone(g.waiting)
}

// Accept lets in whatever the files hold now.
func (g *Guard) Accept() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.restoreLocked(); g.accepted == nil {
		return nil
	}
	g.waiting = nil
	return g.saveLocked(g.disk())
}

// Amend makes an edit that counts as accepted. Write gets the content in force
// for Paths[i], changes the file, and returns that content with the same edit made.
func (g *Guard) Amend(i int, write func(inForce settings.Source) (settings.Source, error)) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	sources := g.reviewLocked()
	edited, err := write(sources[i])
	if err != nil || g.accepted == nil {
		return err
	}
	sources[i] = edited
	return g.saveLocked(sources)
}

// Busy says whether any turn runs. Call it before the first one's prompt is sent.
func (g *Guard) Busy(busy bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if busy && (!g.armed || g.unsaved) {
		g.report(g.armLocked())
	}
	g.busy = busy
	g.stopTimerLocked()
	if !busy && g.armed {
		g.idleSince = time.Now()
		g.timer = time.AfterFunc(glance, g.rest)
	}
}

// Close ends the quiet spell early, so that edits made while the daemon is stopped
// do not wait. If a turn still runs, the record stays.
func (g *Guard) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.stopTimerLocked()
	if g.armed && !g.busy {
		g.disarmLocked()
	}
}

func (g *Guard) armLocked() error {
	sources := g.reviewLocked()
	g.armed = true
	err := os.MkdirAll(g.config.State, 0o700)
	if err == nil {
		err = g.turns.RLock()
	}
	return errors.Join(err, g.saveLocked(sources))
}

func (g *Guard) rest() {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.busy || !g.armed:
	case time.Since(g.idleSince) >= quiet:
		g.disarmLocked()
	default:
		g.reviewLocked()
		g.stopTimerLocked()
		g.timer = time.AfterFunc(quiet, g.rest)
	}
}

func (g *Guard) disarmLocked() {
	g.reviewLocked()
	g.armed = false
	g.report(g.turns.Unlock())
	g.retireLocked()
}

func (g *Guard) stopTimerLocked() {
	if g.timer != nil {
		g.timer.Stop()
	}
}

// reviewLocked compares the files with what was accepted, and returns what is in force.
func (g *Guard) reviewLocked() []settings.Source {
	disk := g.disk()
	if g.restoreLocked(); g.accepted == nil {
		g.waiting = nil
		return disk
	}
	sources, changed := slices.Clone(g.accepted), false
	var waiting []string
	for i, edited := range disk {
		inForce := edited
		if !edited.Same(sources[i]) && !g.afterTurnsLocked(edited.Path) {
			inForce = g.config.Harmless(sources, i, edited)
		}
		if !inForce.Same(sources[i]) {
			sources[i], changed = inForce, true
		}
		if !inForce.Same(edited) {
			waiting = append(waiting, edited.Path)
		}
	}
	if g.waiting = waiting; changed {
		g.report(g.saveLocked(slices.Clone(sources)))
	}
	g.retireLocked()
	return sources
}

// afterTurnsLocked reports whether a file that was in order has been changed since
// the last turn ended. Unlike the modification time, the change time cannot be set.
func (g *Guard) afterTurnsLocked(path string) bool {
	var stat unix.Stat_t
	return g.armed && !g.busy && !slices.Contains(g.waiting, path) &&
		unix.Stat(path, &stat) == nil && time.Unix(stat.Ctim.Unix()).After(g.idleSince)
}

func (g *Guard) disk() []settings.Source {
	sources := make([]settings.Source, len(g.config.Paths))
	for i, path := range g.config.Paths {
		sources[i] = settings.Read(path)
	}
	return sources
}

func (g *Guard) report(err error) {
	if err != nil {
		g.config.Log.Error("cannot keep the record of accepted settings", "error", err)
	}
}

func (g *Guard) record() string { return filepath.Join(g.config.State, "accepted.json") }

// restoreLocked reads the record, which the command line may have amended.
func (g *Guard) restoreLocked() {
	if g.unsaved {
		return
	}
	data, err := os.ReadFile(g.record())
	if errors.Is(err, fs.ErrNotExist) {
		if g.unsaved = g.armed; !g.armed {
			g.accepted = nil
		}
		return
	}
	var sources []settings.Source
	if err != nil || json.Unmarshal(data, &sources) != nil || len(sources) != len(g.config.Paths) {
		if g.accepted != nil {
			return
		}
		// With the accepted content lost, everything waits.
		sources = make([]settings.Source, len(g.config.Paths))
	}
	for i := range sources {
		sources[i].Path = g.config.Paths[i]
	}
	g.accepted = sources
}

func (g *Guard) saveLocked(sources []settings.Source) error {
	g.accepted = sources
	data, err := json.Marshal(sources)
	if err == nil {
		err = settings.Source{Path: g.record(), Data: data}.Write()
	}
	if g.unsaved = err != nil; g.unsaved {
		return fmt.Errorf("save the accepted settings: %w", err)
	}
	return nil
}

// retireLocked removes the record if nothing waits and no process runs turns here.
func (g *Guard) retireLocked() {
	if g.armed || len(g.waiting) > 0 {
		return
	}
	if alone, _ := g.turns.TryLock(); !alone {
		return
	}
	if err := os.Remove(g.record()); err == nil || errors.Is(err, fs.ErrNotExist) {
		g.accepted, g.unsaved = nil, false
	}
	g.report(g.turns.Unlock())
}
