package git

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

// submodules lists those of the view's folder that are not empty.
func (v *view) submodules(ctx context.Context) (paths []string, err error) {
	entries, err := v.Run(ctx, "ls-files", "-z", "--stage")
	for _, entry := range Records(entries) {
		if _, path, _ := strings.Cut(entry, "\t"); strings.HasPrefix(entry, "160000") {
			if inside, _ := os.ReadDir(filepath.Join(v.Dir, path)); len(inside) > 0 {
				paths = append(paths, path)
			}
		}
	}
	return paths, err
}

// innerWork lists, each with a final slash, the repositories inside whose files no commit of this
// one would hold: those that it does not know, and submodules with work that is not committed.
func (v *view) innerWork(ctx context.Context, status Status) (paths []string, err error) {
	for _, path := range status.Nested {
		paths = append(paths, path+"/")
	}
	submodules, err := v.submodules(ctx)
	for _, path := range submodules {
		if !isCommitted(ctx, filepath.Join(v.Dir, path), filepath.Dir(v.gitDir)) {
			paths = append(paths, path+"/")
		}
	}
	return paths, err
}

// isCommitted reports whether a folder is the top of a repository that is known to have all its files.
func isCommitted(ctx context.Context, dir, scratch string) bool {
	if top, _ := Top(dir); top != dir {
		return false
	}
	diff, err := Uncommitted(ctx, dir, scratch)
	return err == nil && len(diff.Changes) == 0
}
