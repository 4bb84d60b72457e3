package child

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// Ledger records groups in a folder, so that what survives a killed parent can be
// ended at the next start. Several parents may share one. The zero value records nothing.
type Ledger struct{ Dir string }

// entry tells a group from a later one with the same number.
type entry struct {
	Boot          string
	Started       string
	Session       int
	Parent        int
	ParentStarted string
}

// status is what the system says of a process.
type status struct {
	group   int
	started string
	zombie  bool
}

func (l Ledger) path(group int) string { return filepath.Join(l.Dir, strconv.Itoa(group)) }

// record is a second line of defence, so a full disk does not stop a start.
func (l Ledger) record(group int) {
	if l.Dir == "" {
		return
	}
	leader, ok := inspect(group)
	parent, _ := inspect(os.Getpid())
	session, _ := unix.Getsid(0)
	data, err := json.Marshal(entry{bootID(), leader.started, session, os.Getpid(), parent.started})
	if ok && err == nil && os.MkdirAll(l.Dir, 0o700) == nil {
		_ = os.WriteFile(l.path(group), data, 0o600)
	}
}

func (l Ledger) erase(group int) {
	if l.Dir != "" {
		_ = os.Remove(l.path(group)) // Sweep removes what is left.
	}
}

// Sweep ends the recorded groups whose parent is gone, and returns once they are.
// A number that now belongs to another process is never signalled.
func (l Ledger) Sweep() error {
	files, err := os.ReadDir(l.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, file := range files {
		if group, notOurs := strconv.Atoi(file.Name()); notOurs == nil && group > 1 {
			err = errors.Join(err, l.sweep(group))
		}
	}
	return err
}

func (l Ledger) sweep(group int) error {
	var e entry
	data, err := os.ReadFile(l.path(group))
	if err == nil && json.Unmarshal(data, &e) == nil && e.Boot == bootID() {
		if parent, ok := inspect(e.Parent); ok && !parent.zombie && parent.started == e.ParentStarted {
			return nil
		}
		if alive := func() bool { return e.survives(group) }; alive() {
			endGroup(group, stragglerGrace, alive)
			if !ceases(alive, defaultConfirm) {
				return fmt.Errorf("group %d of an earlier run: %w", group, ErrUnconfirmed)
			}
		}
	}
	l.erase(group)
	return nil
}

// survives reports whether the recorded group has a living member. The system
// does not reuse a group's number while it has members, even without its leader.
func (e entry) survives(group int) bool {
	if leader, ok := inspect(group); ok && leader.started != e.Started || unix.Kill(-group, 0) != nil {
		return false
	}
	return slices.ContainsFunc(allPIDs(), func(pid int) bool {
		member, ok := inspect(pid)
		if !ok || member.group != group || member.zombie {
			return false
		}
		session, err := unix.Getsid(pid)
		return err == nil && session == e.Session
	})
}
