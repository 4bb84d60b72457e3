package home

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// rootFile names the workspace of a state folder, whose own name is only a digest.
const rootFile = "workspace"

// NoteRoot records in a workspace's state folder whose it is.
func (h Home) NoteRoot(root string) error {
	if h.RootOf(h.State(root)) == root {
		return nil
	}
	if err := os.MkdirAll(h.State(root), 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(h.State(root), rootFile), []byte(root), 0o600)
}

// RootOf returns the root that NoteRoot recorded in a state folder, or "".
func (h Home) RootOf(state string) string {
	root, _ := os.ReadFile(filepath.Join(state, rootFile))
	if h.State(string(root)) != state {
		return ""
	}
	return string(root)
}

// NotedRoots lists the workspaces that have run in this home, and may be gone.
func (h Home) NotedRoots() (roots []string, err error) {
	entries, err := os.ReadDir(h.Channels())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if root := h.RootOf(filepath.Join(h.Channels(), entry.Name())); root != "" {
			roots = append(roots, root)
		}
	}
	return roots, err
}
