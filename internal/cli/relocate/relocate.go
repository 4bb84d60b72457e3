// Package relocate is `channel move`: it has a home follow a folder to its new path.
//
// A workspace is known by a digest of its root, so its records would otherwise be out
// of sight. Each step can be repeated, so a move that was cut short is just run again.
package relocate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/internal/bridge"
	"github.com/chanfleet/chanfleet/internal/cli/local"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/worker/store"
	"github.com/chanfleet/chanfleet/workspace"
	"github.com/chanfleet/chanfleet/workspace/settings"
)

// Homeless is the folder, in a workspace's state folder, for restored files of that
// workspace which wait for it to have a path again.
const Homeless = "workspace-files"

// Result is what a move did.
type Result struct {
	// Workspaces are the new roots of those whose records followed.
	Workspaces []string
	// Files are the settings files that changed.
	Files []string
	// Aside are the new places of records that the new path had already.
	Aside []string
	// Unchanged are files of Qwen Code's that still name the old path.
	Unchanged []string
}

type move struct {
	home home.Home
	// from is the old root, and typed how settings may spell it.
	from, typed, to string
	// folders are the old paths that have an ID: workspaces, and their worktrees.
	folders []string
	result  Result
}

// Move follows the folder from, and every workspace in it, to the existing folder to.
// The caller holds the lease.
func Move(h home.Home, from, to string) (Result, error) {
	m := &move{home: h}
	if err := m.plan(from, to); err != nil {
		return Result{}, err
	}
	for _, step := range []func() error{m.stores, m.worktrees, m.states, m.settings} {
		if err := step(); err != nil {
			return m.result, fmt.Errorf("%w\nMend that, and run the same command again to finish the move", err)
		}
	}
	if len(m.result.Workspaces)+len(m.result.Files) == 0 {
		return m.result, fmt.Errorf("this home has no records of %s, and no setting names it: `channel doctor` lists the workspaces that are gone", m.from)
	}
	return m.result, nil
}

func (m *move) plan(from, to string) (err error) {
	if m.to, err = workspace.Canonical(to); err != nil {
		return fmt.Errorf("%w; move or copy the folder first", err)
	}
	if m.typed, err = filepath.Abs(settings.ExpandHome(from)); err != nil {
		return err
	}
	roots, err := local.Roots(m.home)
	if err != nil {
		return err
	}
	m.from = m.typed
	if parent, err := filepath.EvalSymlinks(filepath.Dir(m.typed)); err == nil && !exists(m.home.State(m.typed)) {
		m.from = filepath.Join(parent, filepath.Base(m.typed))
	}
	if target, err := filepath.EvalSymlinks(m.from); err == nil && target != m.to && !exists(m.home.State(m.from)) {
		m.from = target
	}
	if m.from == m.to {
		return fmt.Errorf("both paths are %s: give the old one first, then the new", m.to)
	}
	for _, root := range append(roots, m.from) {
		if m.follow(root) == root || slices.Contains(m.folders, root) {
			continue
		}
		m.folders = append(m.folders, root)
		trees, _ := os.ReadDir(filepath.Dir(bridge.WorktreeDir(m.follow(root), "any"))) // Most have none.
		for _, tree := range trees {
			m.folders = append(m.folders, bridge.WorktreeDir(root, tree.Name()))
		}
	}
	// A file that cannot be rewritten is found before anything has changed.
	_, err = settings.Read(m.home.Settings()).Rewrite(m.followSetting)
	return err
}

func (m *move) follow(path string) string { return rebase(path, m.from, m.to) }

func (m *move) followSetting(text string) string {
	path := settings.ExpandHome(text)
	for _, from := range []string{m.from, m.typed} {
		if moved := rebase(path, from, m.to); moved != path {
			return moved
		}
	}
	return text
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// stores takes them all, since a chat of one workspace may work in another.
func (m *move) stores() error {
	var pairs []string
	for _, folder := range m.folders {
		pairs = append(pairs, home.WorkspaceID(folder), home.WorkspaceID(m.follow(folder)))
	}
	dirs, err := local.States(m.home)
	for _, dir := range dirs {
		err = errors.Join(err, rewriteStore(dir, m.home, strings.NewReplacer(pairs...), m.follow))
	}
	return err
}

// worktrees mends the two links between each worktree and its repository. After a copy,
// `git worktree repair` would follow the old links, and change the original.
func (m *move) worktrees() error {
	for _, folder := range m.folders {
		link := filepath.Join(m.follow(folder), ".git")
		content, _ := os.ReadFile(link) // In a repository's main folder, it is a folder.
		was, linked := strings.CutPrefix(strings.TrimSpace(string(content)), "gitdir: ")
		// A repository that stayed where it was follows a worktree that has left, but not a copy of one.
		back, _ := os.ReadFile(filepath.Join(was, "gitdir"))
		hasLeft := strings.TrimSpace(string(back)) == filepath.Join(folder, ".git") && !exists(filepath.Join(folder, ".git"))
		if !linked || !inside(m.follow(was), m.to) && !hasLeft || !exists(m.follow(was)) {
			continue
		}
		if err := errors.Join(
			os.WriteFile(filepath.Join(m.follow(was), "gitdir"), []byte(link+"\n"), 0o600),
			os.WriteFile(link, []byte("gitdir: "+m.follow(was)+"\n"), 0o600),
		); err != nil {
			return err
		}
	}
	return nil
}

// states renames whatever the home keeps under a moved folder's ID.
func (m *move) states() error {
	kinds, err := os.ReadDir(m.home.Dir)
	if err != nil {
		return err
	}
	aside := filepath.Join(m.home.Dir, "replaced", "move-"+time.Now().Format("20060102-150405.000"))
	for _, folder := range m.folders {
		root, hadState := m.follow(folder), exists(m.home.State(folder))
		for _, kind := range kinds {
			was, now := filepath.Join(kind.Name(), home.WorkspaceID(folder)), filepath.Join(kind.Name(), home.WorkspaceID(root))
			if err := m.rename(filepath.Join(m.home.Dir, was), filepath.Join(m.home.Dir, now), filepath.Join(aside, now)); err != nil {
				return err
			}
		}
		if hadState {
			m.result.Workspaces = append(m.result.Workspaces, root)
			if err := errors.Join(m.home.NoteRoot(root), m.deliver(root)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *move) rename(was, now, aside string) error {
	if !exists(was) {
		return nil
	}
	if exists(now) {
		if err := errors.Join(os.MkdirAll(filepath.Dir(aside), 0o700), os.Rename(now, aside)); err != nil {
			return err
		}
		if exists(filepath.Join(aside, store.FileName)) {
			m.result.Aside = append(m.result.Aside, aside)
		}
	}
	return os.Rename(was, now)
}

// deliver gives a workspace those of its restored files that it lacks.
func (m *move) deliver(root string) error {
	waiting := filepath.Join(m.home.State(root), Homeless)
	err := fs.WalkDir(os.DirFS(waiting), ".", func(name string, entry fs.DirEntry, err error) error {
		target := filepath.Join(root, name)
		if err != nil || entry.IsDir() || exists(target) {
			return err
		}
		data, err := os.ReadFile(filepath.Join(waiting, name))
		if err == nil {
			err = settings.Source{Path: target, Data: data}.Write()
		}
		if err != nil {
			return err
		}
		return os.Remove(filepath.Join(waiting, name))
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (m *move) settings() error {
	roots, err := local.Roots(m.home)
	if err != nil {
		return err
	}
	own, foreign := []string{m.home.Settings()}, []string{filepath.Join(m.home.Qwen, "settings.json")}
	for _, root := range roots {
		own = append(own, filepath.Join(m.follow(root), ".chanfleet", "settings.json"))
		foreign = append(foreign, filepath.Join(m.follow(root), ".qwen", "settings.json"))
	}
	for _, path := range append(own, foreign...) {
		before := settings.Read(path)
		// A workspace's file that does not parse names no folder for now, and doctor reports it.
		after, _ := before.Rewrite(m.followSetting)
		switch {
		case after.Same(before), slices.Contains(m.result.Unchanged, path):
		case !slices.Contains(own, path):
			m.result.Unchanged = append(m.result.Unchanged, path)
		default:
			if err := after.Write(); err != nil {
				return err
			}
			m.result.Files = append(m.result.Files, path)
		}
	}
	return nil
}
