package checkpoint

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/git"
)

const (
	snapshotTimeout = 2 * time.Minute
	// failurePause keeps a folder whose snapshots fail from slowing every turn. It is a
	// multiple of the time that the failure took.
	failurePause = 20
)

// folder is one that turns work in, with its private repository.
type folder struct {
	store  *Store
	gitDir string
	turns  overlap

	// mu is held while the files are read or changed.
	mu      sync.Mutex
	scanner *scanner // nil until the first snapshot, and after a time without any
	used    time.Time
	failure error
	retryAt time.Time
}

// snapshotLocked returns the present state. Only if no turn is running may it drop the files
// that have come to be ignored, which would look like deletions to that turn.
func (f *folder) snapshotLocked(dir string, betweenTurns bool) (*snapshot, error) {
	f.used = time.Now()
	if f.used.Before(f.retryAt) {
		return nil, f.failure
	}
	if f.scanner != nil && f.scanner.isCurrent(betweenTurns) {
		return f.scanner.last, nil
	}
	ctx, cancel := context.WithTimeout(f.store.ctx, snapshotTimeout)
	defer cancel()
	taken, err := f.scanLocked(ctx, dir, betweenTurns)
	mayPass := func() bool { return git.ProblemOf(err) == agentpb.GitProblem_GIT_PROBLEM_FAILED && ctx.Err() == nil }
	if mayPass() {
		taken, err = f.scanLocked(ctx, dir, betweenTurns) // A file may have changed while git read it.
	}
	if mayPass() && betweenTurns {
		f.resetLocked()
		taken, err = f.scanLocked(ctx, dir, betweenTurns)
	}
	if err == nil {
		f.failure = nil
		return taken, nil
	}
	f.forgetLocked()
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.Join(git.ErrTooLarge, err)
	}
	if f.store.ctx.Err() != nil {
		return nil, err
	}
	if f.failure == nil && !errors.Is(err, git.ErrNoRepository) {
		f.store.log.Warn("no checkpoint could be taken, so changes cannot be undone", "folder", dir, "error", err)
	}

	f.failure, f.retryAt = err, time.Now().Add(failurePause*time.Since(f.used))
	return nil, err
}

func (f *folder) scanLocked(ctx context.Context, dir string, betweenTurns bool) (_ *snapshot, err error) {
	if f.scanner == nil {
		if f.scanner, err = newScanner(ctx, dir, f.gitDir, f.store.home); err != nil {
			return nil, err
		}
	}
	return f.scanner.take(ctx, betweenTurns)
}

// forgetLocked frees the memory and the watches.
func (f *folder) forgetLocked() {
	if f.scanner != nil {
		f.scanner.watcher.close()
		f.scanner = nil
	}
}

// resetLocked makes the next snapshot start from nothing, since a power cut may have damaged what it builds on.
func (f *folder) resetLocked() {
	f.forgetLocked()
	_ = errors.Join(os.Remove(filepath.Join(f.gitDir, "index")), os.Remove(filepath.Join(f.gitDir, baselineRef))) // They may be missing.
}
