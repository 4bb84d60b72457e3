package checkpoint

import (
	"os"
	"path"
	"path/filepath"
	"slices"
)

// Two touched paths stand for no file. Git has none with such a name.
const (
	// headTouched means that the user's HEAD may have moved.
	headTouched = ".git"
	// unwatched means that any file may have changed before its folder was watched.
	unwatched = ".git/.git"
)

// maxScope is where matching each file against each path gets slower than looking at them all.
const maxScope = 32

// scope is the part of a folder that a scan looks at: these paths, and all below them.
type scope []string

var wholeFolder = scope{"."}

// scope covers the touched paths, so that a scan's cost follows the change and not the folder.
func (s *scanner) scope() scope {
	if len(s.touched) > maxScope || s.touched["."] || s.touched[unwatched] {
		return wholeFolder
	}
	var paths scope
	for name := range s.touched {
		if base := path.Base(name); name == headTouched {
			continue
		} else if base == ".gitignore" || base == ".git" {
			name = path.Dir(name)
		}
		// Git reports an ignored folder, or a repository that is new to it, only as a whole.
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if _, err := os.Lstat(filepath.Join(s.user.Dir, dir, ".git")); err == nil || s.last.ignored[dir] {
				name = dir
			}
		}
		if name == "." {
			return wholeFolder
		}
		paths = append(paths, name)
	}
	return paths
}

func (s scope) covers(name string) bool {
	for ; !slices.Contains(s, name); name = path.Dir(name) {
		if name == "." {
			return false
		}
	}
	return true
}

// pathspecs has none for the whole folder.
func (s scope) pathspecs() (specs []string) {
	for _, name := range s {
		if name != "." {
			specs = append(specs, ":(literal)"+name)
		}
	}
	return specs
}

// outside returns the entries that a scan of the scope leaves as they are.
func outside[V any](s scope, entries map[string]V) map[string]V {
	kept := map[string]V{}
	for name, value := range entries {
		if !s.covers(name) {
			kept[name] = value
		}
	}
	return kept
}
