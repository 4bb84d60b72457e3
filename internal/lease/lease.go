// Package lease lets one process at a time run a home's channels, and lets local
// commands find a daemon. Kernel locks are the proof in both cases: they end with
// their process, whereas a PID in a file may by now be anyone's.
package lease

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/chanfleet/chanfleet/internal/home"
)

// Owner is the kind of process that holds the lease.
type Owner string

// The owners.
const (
	Serve   Owner = "serve"
	Channel Owner = "channel" // the standalone `channel start`
)

// Record is the content of service.pid.
type Record struct {
	Owner Owner `json:"owner"`
	// PID and StartedAt are filled in by Acquire.
	PID       int       `json:"pid"`
	StartedAt time.Time `json:"startedAt"`
	// URL is where a daemon listens.
	URL string `json:"url,omitempty"`
	// Socket is where `channel start` serves its Admin service.
	Socket   string   `json:"socket,omitempty"`
	Channels []string `json:"channels"`
	Workers  []Worker `json:"workers,omitempty"`
}

// Worker is one of a daemon's workers.
type Worker struct {
	WorkspaceID  string   `json:"workspaceId"`
	WorkspaceCwd string   `json:"workspaceCwd"`
	Channels     []string `json:"channels"`
	PID          int      `json:"workerPid,omitempty"`
}

// ConflictError says that another process holds the lease.
type ConflictError struct{ Holder Record }

func (e *ConflictError) Error() string {
	who, remedy := "another process", "end it"
	switch e.Holder.Owner {
	case Serve:
		who, remedy = fmt.Sprintf("serve (pid %d)", e.Holder.PID), "stop them with `channel stop`"
	case Channel:
		who = fmt.Sprintf("`channel start` (pid %d)", e.Holder.PID)
	}
	return fmt.Sprintf("%s already runs this home's channels: %s, or set %s to another folder", who, remedy, home.Env)
}

// Lease is the right to run channels. It is not safe for concurrent use.
type Lease struct {
	home   home.Home
	lock   *flock.Flock
	record Record
}

func pidFile(h home.Home) string { return filepath.Join(h.Channels(), "service.pid") }

// The lock files are never removed: two processes could then lock different ones.
func serviceLock(h home.Home) *flock.Flock {
	return flock.New(filepath.Join(h.Channels(), "service.lock"))
}

// Acquire takes the lease, or returns a *ConflictError.
func Acquire(h home.Home, record Record) (*Lease, error) {
	if err := os.MkdirAll(h.Channels(), 0o700); err != nil {
		return nil, fmt.Errorf("take the lease: %w", err)
	}
	record.PID, record.StartedAt = os.Getpid(), time.Now().UTC()
	l := &Lease{home: h, lock: serviceLock(h), record: record}
	holder, held, err := probe(h, l.lock, l.write)
	switch {
	case err != nil:
		return nil, errors.Join(fmt.Errorf("take the lease: %w", err), l.lock.Close())
	case held:
		return nil, &ConflictError{holder}
	}
	return l, nil
}

// Inspect returns the lease's holder, if it has one. It never makes an Acquire fail.
func Inspect(h home.Home) (holder Record, held bool, err error) {
	lock := serviceLock(h)
	holder, held, err = probe(h, lock, lock.Close)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return holder, held, err
}

// probe tries lock, and calls won if it was free. Probes take turns, so none
// mistakes another for the holder or reads the record of the holder before.
func probe(h home.Home, lock *flock.Flock, won func() error) (holder Record, held bool, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	turn := flock.New(filepath.Join(h.Channels(), "probe.lock"))
	defer turn.Close()
	if _, err := turn.TryLockContext(ctx, time.Millisecond); err != nil {
		return Record{}, false, fmt.Errorf("lock %s: %w", turn.Path(), err)
	}
	switch free, err := lock.TryLock(); {
	case err != nil:
		return Record{}, false, err
	case free:
		return Record{}, false, won()
	}
	// The lease is held whether or not its holder can be named.
	if data, err := os.ReadFile(pidFile(h)); err == nil {
		_ = json.Unmarshal(data, &holder)
	}
	return holder, true, nil
}

// Update records what the holder runs.
func (l *Lease) Update(channels []string, workers []Worker) error {
	l.record.Channels, l.record.Workers = channels, workers
	return l.write()
}

// write does not sync, since the record means nothing after a power cut.
func (l *Lease) write() error {
	if l.record.Channels == nil {
		l.record.Channels = []string{}
	}
	data, err := json.Marshal(l.record)
	if err != nil {
		return err
	}
	file := pidFile(l.home)
	if err := os.WriteFile(file+".new", append(data, '\n'), 0o600); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}

// Release gives the lease up.
func (l *Lease) Release() {
	_ = os.Remove(pidFile(l.home)) // Without the lock, a leftover is ignored.
	_ = l.lock.Close()
}
