package local

import (
	"path/filepath"
	"slices"

	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/workspace"
	"github.com/chanfleet/chanfleet/workspace/settings"
)

// Roots lists every workspace that has run in a home or that its settings name,
// whether or not the folder still exists.
func Roots(h home.Home) ([]string, error) {
	roots, err := h.NotedRoots()
	scope := UserScope(h)
	named, _ := scope.Files[len(scope.Files)-1].TrustedFolders(scope.Variables) // A faulty entry names none.
	for _, entry := range scope.Entries() {
		named = append(named, scope.Cwd(entry))
	}
	for _, folder := range named {
		if root, err := workspace.Canonical(folder); err == nil {
			roots = append(roots, root)
		} else if folder = settings.ExpandHome(folder); filepath.IsAbs(folder) {
			roots = append(roots, filepath.Clean(folder))
		}
	}
	slices.Sort(roots)
	return slices.Compact(roots), err
}
