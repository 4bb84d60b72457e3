// Package mountns starts a program with a changed view of the file system. It uses
// Linux's user and mount namespaces, and needs no privilege and no other program.
//
// The program gets a user namespace of its own, so the kernel refuses it the files,
// memory and environment that /proc shows of any process outside.
package mountns

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Access is what a program may do at a path, and below it.
type Access int

// The kinds of access. Of two rules for one path, the later kind counts.
const (
	// Writable leaves a path as it is outside.
	Writable Access = iota
	ReadOnly
	// Private is an empty folder that only the program and its children see.
	Private
	// Hidden is an empty, read-only folder, or a file that cannot be opened.
	Hidden
)

// Mount is one rule of a View. Its path exists, and has no link but perhaps its last part.
type Mount struct {
	Path   string
	Access Access
}

// View is a set of rules, of which the deepest above a path counts. A path with none
// is writable. The zero View has no rule.
type View struct {
	rules  map[string]Access
	grants []resolved
}

// Restrict takes access to a path away, and to wherever its links lead. Neither those
// links nor the folders above can then be replaced. A missing path is left out.
func (v *View) Restrict(access Access, paths ...string) {
	for _, path := range paths {
		found := resolve(path)
		for _, link := range found.links {
			v.set(link, ReadOnly)
		}
		if found.path != "" {
			v.set(found.path, access)
		}
	}
}

// Grant opens a path inside a restricted one. It is left out if it is missing, or if
// it leads through a link that an earlier run of the program could have made.
func (v *View) Grant(access Access, paths ...string) {
	for _, path := range paths {
		if found := resolve(path); found.path != "" {
			found.access = access
			v.grants = append(v.grants, found)
		}
	}
}

func (v *View) set(path string, access Access) {
	if v.rules == nil {
		v.rules = map[string]Access{}
	}
	v.rules[path] = max(v.rules[path], access)
}

// above returns the access that the folders above a path give it.
func (v *View) above(path string) Access {
	for path != "/" {
		path = filepath.Dir(path)
		if access, ok := v.rules[path]; ok {
			return access
		}
	}
	return Writable
}

// Mounts returns the view as mounts, each after those above it.
func (v *View) Mounts() []Mount {
	final := v.granted()
	// A mount moves along with a folder above it that is renamed, and leaves its
	// path free. A folder that is itself a mount cannot be renamed.
	for path, access := range maps.Clone(final.rules) {
		for dir := filepath.Dir(path); access != Writable && dir != "/"; dir = filepath.Dir(dir) {
			if final.above(dir) == Writable {
				final.set(dir, Writable)
			}
		}
	}
	var mounts []Mount
	for _, path := range slices.Sorted(maps.Keys(final.rules)) {
		mounts = append(mounts, Mount{path, final.rules[path]})
	}
	return mounts
}

// granted returns the view with its safe grants as rules.
func (v *View) granted() (final View) {
	widest := View{rules: maps.Clone(v.rules)}
	for _, grant := range v.grants {
		widest.set(grant.path, grant.access)
	}
	replaceable := func(link string) bool { return widest.above(link) == Writable && v.rules[link] == Writable }
	for _, grant := range v.grants {
		if !slices.ContainsFunc(grant.links, replaceable) {
			final.set(grant.path, grant.access)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(v.rules)) {
		// Only a grant brings out what a folder above has hidden.
		if _, granted := final.rules[path]; granted || final.above(path) < Private {
			final.set(path, v.rules[path])
		}
	}
	return final
}

type resolved struct {
	// path is empty if nothing is there.
	path   string
	links  []string
	access Access
}

// resolve is filepath.EvalSymlinks, but also lists the links on the way.
func resolve(path string) (found resolved) {
	const maxLinks = 40
	if !filepath.IsAbs(path) {
		return found
	}
	at, rest := "/", strings.Split(path, "/")
	for len(rest) > 0 {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		info, err := os.Lstat(next)
		if err != nil {
			return found
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			at = next
			continue
		}
		target, err := os.Readlink(next)
		if found.links = append(found.links, next); err != nil || len(found.links) > maxLinks {
			return found
		}
		if filepath.IsAbs(target) {
			at = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	found.path = at
	return found
}
