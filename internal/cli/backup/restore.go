package backup

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/chanfleet/chanfleet/internal/cli/relocate"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/workspace/settings"
)

// Restored is what a restore did.
type Restored struct {
	// Aside is the folder with all that was replaced; empty if nothing was.
	Aside string
	// Gone are the workspaces with records whose folders this machine lacks.
	Gone []string
}

// Restore puts the archive's files in place, all of them or none. What they replace is
// set aside, and the rest of the home stays. The caller holds the lease.
//
// A daemon that is running keeps its token and its checkpoints, which it holds in memory too.
func (s *Staged) Restore(daemonRuns bool) (Restored, error) {
	t := &transaction{aside: filepath.Join(s.into.Dir, "replaced", "restore-"+time.Now().Format("20060102-150405.000"))}
	var result Restored
	var err error
	for _, root := range s.Workspaces {
		files := filepath.Join(s.dir, workspacesDir, home.WorkspaceID(root))
		switch state := s.Home().State(root); {
		case exists(root):
			err = errors.Join(err, t.copyInto(root, files))
		case exists(files):
			result.Gone = append(result.Gone, root)
			homeless := filepath.Join(state, relocate.Homeless)
			err = errors.Join(err, s.Home().NoteRoot(root), os.RemoveAll(homeless), os.Rename(files, homeless))
		case exists(state):
			result.Gone = append(result.Gone, root)
		}
	}
	unix.Sync() // What was unpacked is on the disk before it replaces anything.
	for _, name := range s.parts() {
		target := filepath.Join(s.into.Dir, name)
		inUse := daemonRuns && (name == "token" || name == "checkpoints" && exists(target))
		if err == nil && !inUse && !transient(name) {
			err = t.replace(target, filepath.Join(s.Home().Dir, name), name)
		}
	}
	if err != nil {
		if failure := t.undo(); failure != nil {
			return Restored{}, fmt.Errorf("%w\nThe earlier files are in %s, and not all could be put back: %w", err, t.aside, failure)
		}
		return Restored{}, fmt.Errorf("nothing was changed: %w", err)
	}
	if exists(t.aside) {
		result.Aside = t.aside
	}
	return result, nil
}

// parts lists what is replaced as a whole. The folder of the channels is not, since it
// holds the lease, and stores that the archive may not know.
func (s *Staged) parts() (names []string) {
	for _, dir := range []string{"channels", ""} {
		entries, _ := os.ReadDir(filepath.Join(s.Home().Dir, dir)) // An archive may have neither.
		for _, entry := range entries {
			if name := path.Join(dir, entry.Name()); name != "channels" {
				names = append(names, name)
			}
		}
	}
	return names
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// transaction is changes to files that can be taken back.
type transaction struct {
	aside string
	undos []func() error
}

func (t *transaction) undo() (err error) {
	for _, undo := range slices.Backward(t.undos) {
		err = errors.Join(err, undo())
	}
	return err
}

func (t *transaction) rename(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	if err := os.Rename(from, to); err != nil {
		return err
	}
	t.undos = append(t.undos, func() error { return os.Rename(to, from) })
	return nil
}

func (t *transaction) replace(target, staged, name string) error {
	if info, err := os.Stat(target); err == nil && info.Mode().IsRegular() && info.Size() <= settings.MaxSize {
		return t.overwrite(target, staged, name) // A link stays, and no watcher sees the file missing.
	}
	if exists(target) {
		if err := t.rename(target, filepath.Join(t.aside, name)); err != nil {
			return err
		}
	}
	return t.rename(staged, target)
}

// copyInto restores a workspace's files, which may be on another file system.
func (t *transaction) copyInto(root, staged string) (err error) {
	for _, name := range workspaceFiles() {
		if source := filepath.Join(staged, name); exists(source) && err == nil {
			err = t.overwrite(filepath.Join(root, name), source, filepath.Join(workspacesDir, home.WorkspaceID(root), name))
		}
	}
	return err
}

func (t *transaction) overwrite(target, staged, name string) error {
	data, err := os.ReadFile(staged)
	if err != nil {
		return err
	}
	undo := func() error { return os.Remove(target) }
	if exists(target) {
		before, err := os.ReadFile(target)
		if err != nil || slices.Equal(before, data) {
			return err
		}
		if err := (settings.Source{Path: filepath.Join(t.aside, name), Data: before}).Write(); err != nil {
			return err
		}
		undo = settings.Source{Path: target, Data: before}.Write
	}
	if err := (settings.Source{Path: target, Data: data}).Write(); err != nil {
		return err
	}
	t.undos = append(t.undos, undo)
	return nil
}
