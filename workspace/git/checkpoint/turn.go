package checkpoint

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/workspace/git"
)

// Turn is a checkpoint that has its first half. The methods of a nil Turn do nothing.
type Turn struct {
	folder *folder
	dir    string
	began  time.Time
	before *snapshot
	err    error
	// Guarded by overlap.mu.
	usedTool, left bool
	// anyGone and workersGone are the counts of ended turns as it began.
	anyGone, workersGone int
}

// Begin records a canonical folder before a turn. It returns nil outside git. While the
// folder is as it was at the last snapshot, neither it nor End starts a process.
func (s *Store) Begin(dir string) *Turn {
	if _, found := git.Top(dir); !found {
		return nil
	}
	t := &Turn{folder: s.folder(dir), dir: dir, began: fileClock()}
	t.folder.mu.Lock()
	defer t.folder.mu.Unlock()
	t.before, t.err = t.folder.snapshotLocked(dir, !t.folder.turns.busy())
	t.folder.turns.enter(t)
	return t
}

// UsedTool notes that the agent has called a tool that may change files. It does not block.
func (t *Turn) UsedTool() {
	if t != nil {
		t.folder.turns.work(t)
	}
}

// End records the folder again, and stores the checkpoint. It returns nil if the turn changed no file.
func (t *Turn) End() (*Checkpoint, error) {
	if t == nil {
		return nil, nil
	}
	f := t.folder
	if f.turns.leaveIfBystander(t) {
		return nil, nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	after, err := t.before, t.err
	if err == nil {
		after, err = f.snapshotLocked(t.dir, false)
	}
	usedTool, overlapped := f.turns.leave(t)
	switch {
	case errors.Is(err, git.ErrNoRepository), err != nil && !usedTool:
		return nil, nil
	case err != nil:
		return nil, err
	case after == t.before:
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(f.store.ctx, snapshotTimeout)
	defer cancel()
	trees := git.Trees(f.gitDir, after.prefix)
	c, err := compare(ctx, trees, t.before, after)
	if err == nil {
		err = t.spareMovedIn(ctx, trees, c)
	}
	if err != nil || len(c.Files()) == 0 {
		return nil, err
	}
	c.Overlapped = overlapped
	return c, f.save(c)
}

// spareMovedIn marks as not saved the files that are new to the folder but older than the turn,
// unless the first snapshot has their content. They were moved from an ignored path or from
// outside, where undo cannot put them back, so deleting one would delete its only copy.
func (t *Turn) spareMovedIn(ctx context.Context, trees git.Runner, c *Checkpoint) error {
	moved := map[string][]*Item{} // by blob
	for i := range c.Items {
		if item := &c.Items[i]; !item.From.Exists && item.To.isFile() && isOlder(filepath.Join(t.dir, item.Change.Path), t.began) {
			moved[item.To.Blob] = append(moved[item.To.Blob], item)
		}
	}
	if len(moved) == 0 {
		return nil
	}
	saved, err := trees.Entries(ctx, c.Before)
	for _, entry := range saved {
		delete(moved, entry.Object)
	}
	for _, items := range moved {
		for _, item := range items {
			*item = Item{Change: git.Change{Path: item.Change.Path, NotSaved: true}}
		}
	}
	return err
}

// overlap tells which of a folder's turns ran at the same time. Files cannot tell who
// changed them, so tool calls are the evidence: a worker is a turn that has made one.
type overlap struct {
	mu                   sync.Mutex
	running, workers     int
	anyGone, workersGone int
}

func (o *overlap) busy() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.running > 0
}

func (o *overlap) enter(t *Turn) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.running++
	t.anyGone, t.workersGone = o.anyGone, o.workersGone
}

func (o *overlap) work(t *Turn) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !t.usedTool && !t.left {
		t.usedTool = true
		o.workers++
	}
}

// leaveIfBystander ends a turn that only talked while another worked. The changes are that one's.
func (o *overlap) leaveIfBystander(t *Turn) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if t.usedTool || o.workers == 0 && o.workersGone == t.workersGone {
		return false
	}
	o.leaveLocked(t)
	return true
}

func (o *overlap) leave(t *Turn) (usedTool, overlapped bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.leaveLocked(t)
	if t.usedTool {
		return true, o.workers > 0 || o.workersGone > t.workersGone+1
	}
	return false, o.running > 0 || o.anyGone > t.anyGone+1
}

func (o *overlap) leaveLocked(t *Turn) {
	t.left = true
	o.running--
	o.anyGone++
	if t.usedTool {
		o.workers--
		o.workersGone++
	}
}
