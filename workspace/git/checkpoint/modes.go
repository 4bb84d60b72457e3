package checkpoint

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// keptBits are the parts of a mode that a checkpoint restores.
const keptBits = fs.ModeType | fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

// modes has what a git tree lacks: every folder, and each file whose mode is not 0644 or 0755.
// Without it, a private file would come back readable by all.
type modes map[string]fs.FileMode

// updated returns the modes after a new look at these sorted paths of the folder root, and at
// all below them. It calls enter before it reads a folder.
func (m modes) updated(root string, paths []string, ignored map[string]bool, enter func(dir string)) modes {
	s := survey{modes: maps.Clone(m), root: root, ignored: ignored, enter: enter}
	for _, name := range paths {
		if s.modes[name].IsDir() {
			maps.DeleteFunc(s.modes, func(inner string, _ fs.FileMode) bool { return name == "." || strings.HasPrefix(inner, name+"/") })
		}
		delete(s.modes, name)
		if name == "." || s.modes[path.Dir(name)].IsDir() {
			s.visit(name)
		}
	}
	return s.modes
}

type survey struct {
	modes   modes
	root    string
	ignored map[string]bool
	enter   func(dir string)
}

func (s survey) visit(name string) {
	if s.ignored[name] || path.Base(name) == ".git" {
		return
	}
	full := filepath.Join(s.root, name)
	info, err := os.Lstat(full)
	if err != nil {
		return
	}
	switch mode := info.Mode() & keptBits; {
	case mode.IsRegular() && mode != 0o644 && mode != 0o755:
		s.modes[name] = mode
	case mode.IsDir():
		s.modes[name] = mode
		s.enter(name)
		for _, inner := range unusualEntries(full) {
			s.visit(path.Join(name, inner))
		}
	}
}

// unusualEntries names what a folder has besides files with the usual modes. Those are
// nearly all, so they get the cheapest look there is.
func unusualEntries(full string) []string {
	dir, err := os.OpenFile(full, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil // Git passes over an unreadable folder too.
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	fd := int(dir.Fd())
	return slices.DeleteFunc(names, func(name string) bool {
		var info unix.Stat_t
		err := unix.Fstatat(fd, name, &info, unix.AT_SYMLINK_NOFOLLOW)
		return err != nil || info.Mode == unix.S_IFREG|0o644 || info.Mode == unix.S_IFREG|0o755
	})
}
