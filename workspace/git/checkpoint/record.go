package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/chanfleet/chanfleet/workspace/git"
)

// A checkpoint is a file in recordsDir, and two refs in refsDir that keep its trees.
const (
	recordsDir = "turns"
	refsDir    = "refs/turns"
)

// Checkpoint is what one turn changed. It is stored with gob, since paths need not be UTF-8.
type Checkpoint struct {
	ID string
	// Overlapped means that another turn worked in the folder meanwhile, and Committed that HEAD moved.
	Overlapped, Committed bool
	// Before and After are trees.
	Before, After string
	// Prefix is the folder's path in those trees. It is kept because a turn can add or
	// remove a ".git", which moves the top.
	Prefix string
	// Items are sorted by path, so a folder comes before what is in it.
	Items []Item
}

// Item is a file or folder that changed. For a folder, Change has only its path.
type Item struct {
	Change   git.Change
	From, To Version
}

// Version is what was at a path.
type Version struct {
	Exists bool
	Mode   fs.FileMode
	// Blob is empty for a folder.
	Blob string
}

func (v Version) isFile() bool { return v.Exists && !v.Mode.IsDir() }

func (i Item) isFile() bool { return i.From.isFile() || i.To.isFile() || i.Change.NotSaved }

// Files lists the changes that people are shown, which leaves out folders.
func (c *Checkpoint) Files() (files []git.Change) {
	for _, item := range c.Items {
		if item.isFile() {
			files = append(files, item.Change)
		}
	}
	return files
}

// compare makes the checkpoint between two snapshots.
func compare(ctx context.Context, runner git.Runner, before, after *snapshot) (*Checkpoint, error) {
	changes := map[string]git.Change{}
	for _, s := range []*snapshot{before, after} {
		for name := range s.modes {
			if before.modes[name] != after.modes[name] && name != "." && !after.ignores(name) {
				changes[name] = git.Change{Path: name}
			}
		}
	}
	if before.tree != after.tree {
		files, err := runner.Compare(ctx, before.tree, after.tree)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			changes[file.Path] = file
		}
	}
	if err := addContents(ctx, runner, changes, before, after); err != nil {
		return nil, err
	}
	for _, s := range []*snapshot{before, after} {
		for name := range s.unsaved {
			if delete(changes, name); before.unsaved[name] != after.unsaved[name] && !after.ignores(name) {
				changes[name] = git.Change{Path: name, NotSaved: true}
			}
		}
	}
	c := &Checkpoint{
		ID: strings.ToLower(rand.Text()[:12]), Committed: before.head != after.head,
		Before: before.tree, After: after.tree, Prefix: after.prefix,
	}
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		// A file that was ignored only looks new, and undoing that would delete it.
		if change := changes[name]; !before.ignores(name) {
			c.Items = append(c.Items, newItem(change, before.modes[name], after.modes[name]))
		}
	}
	return c, nil
}

// addContents completes the changes of files that differ only in their mode, so that a later
// edit of one is noticed.
func addContents(ctx context.Context, runner git.Runner, changes map[string]git.Change, before, after *snapshot) error {
	entries := sync.OnceValues(func() (map[string]git.Entry, error) { return runner.Entries(ctx, after.tree) })
	for name, change := range changes {
		if change.Before != change.After || (before.modes[name] | after.modes[name]).IsDir() {
			continue
		}
		saved, err := entries()
		if err != nil {
			return err
		}
		if entry, found := saved[name]; found {
			changes[name] = git.Change{Path: name, Before: entry, After: entry}
		} else {
			delete(changes, name)
		}
	}
	return nil
}

func newItem(change git.Change, before, after fs.FileMode) Item {
	if change.NotSaved {
		return Item{Change: change}
	}
	return Item{Change: change, From: version(change.Before, before), To: version(change.After, after)}
}

func version(entry git.Entry, mode fs.FileMode) Version {
	switch entry.Mode {
	case "":
		return Version{Exists: mode != 0, Mode: mode}
	case "120000":
		mode = fs.ModeSymlink
	case "100755":
		mode = cmp.Or(mode&^fs.ModeType, 0o755)
	default:
		mode = cmp.Or(mode&^fs.ModeType, 0o644)
	}
	return Version{Exists: true, Mode: mode, Blob: entry.Object}
}

func (f *folder) save(c *Checkpoint) error {
	var record bytes.Buffer
	return errors.Join(
		gob.NewEncoder(&record).Encode(c),
		os.WriteFile(filepath.Join(f.gitDir, refsDir, c.ID+"-before"), []byte(c.Before+"\n"), 0o600),
		os.WriteFile(filepath.Join(f.gitDir, refsDir, c.ID+"-after"), []byte(c.After+"\n"), 0o600),
		os.WriteFile(filepath.Join(f.gitDir, recordsDir, c.ID), record.Bytes(), 0o600),
	)
}

func (f *folder) load(id string) (*Checkpoint, error) {
	if id == "" || strings.ContainsAny(id, "/.") {
		return nil, git.ErrExpired
	}
	record, err := os.ReadFile(filepath.Join(f.gitDir, recordsDir, id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, git.ErrExpired
	} else if err != nil {
		return nil, err
	}
	c := &Checkpoint{}
	return c, gob.NewDecoder(bytes.NewReader(record)).Decode(c)
}

// Diff returns a canonical folder's checkpoint, and its files with their patches.
func (s *Store) Diff(ctx context.Context, dir, id string) (*Checkpoint, git.Diff, error) {
	f := s.folder(dir)
	c, err := f.load(id)
	if err != nil {
		return nil, git.Diff{}, err
	}
	diff, err := git.Trees(f.gitDir, c.Prefix).Diff(ctx, c.Before, c.After)
	patched := map[string]git.Change{}
	for _, change := range diff.Changes {
		patched[change.Path] = change
	}
	diff.Changes = c.Files()
	for i, file := range diff.Changes {
		if change, found := patched[file.Path]; found && !file.NotSaved {
			diff.Changes[i] = change
		}
	}
	return c, diff, err
}
