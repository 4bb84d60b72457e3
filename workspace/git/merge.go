package git

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Merged is the outcome of a merge.
type Merged struct {
	// Branch is the workspace's.
	Branch string
	// Changes is what that gained.
	Changes []Change
	// Committed means that the worktree had changes, which were committed first.
	Committed bool
	// Paths are the files that a Problem is about.
	Paths []string
}

// merge is one in the making. Until apply, it only adds objects to the repository.
type merge struct {
	Merged
	root, tree       *view
	rootRef, treeRef string
	// tip is the commit with all of the worktree, and result the workspace's next.
	tip, result string
}

// Merge merges the worktree, with what is not committed there, into the workspace's branch.
// With a Problem, no file, index or branch has changed.
func (t Tree) Merge(ctx context.Context) (Merged, error) {
	release, err := changing.Acquire(ctx, t.Root)
	if err != nil {
		return Merged{}, err
	}
	defer release()
	root, tree, err := t.locate(ctx)
	if err != nil {
		return Merged{}, err
	}
	if !root.isOwn() {
		return Merged{}, ErrNotRoot
	}
	var m merge
	if m.root, err = root.view(ctx, t.Scratch); err != nil {
		return Merged{}, err
	}
	defer m.root.close()
	if m.tree, err = tree.view(ctx, t.Scratch); err != nil {
		return Merged{}, err
	}
	defer m.tree.close()
	for _, step := range []func(context.Context) error{root.checkHooks, m.findBranches, m.commitWorktree, m.combine, m.checkFiles, m.apply} {
		if err := step(ctx); err != nil {
			return Merged{Branch: m.Branch, Paths: m.Paths}, err
		}
	}
	return m.Merged, nil
}

// branch returns the ref that is checked out, unless an operation is under way.
func (r Repository) branch(ctx context.Context) (string, error) {
	for _, mark := range []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"} {
		if _, err := os.Lstat(filepath.Join(r.GitDir, mark)); err == nil {
			return "", ErrUnsettled
		}
	}
	ref, err := r.refs().Run(ctx, "symbolic-ref", "--quiet", "HEAD")
	if saidNo(err) {
		return "", ErrUnsettled
	}
	return ref, err
}

func (m *merge) findBranches(ctx context.Context) (err error) {
	if m.rootRef, err = m.root.branch(ctx); err == nil {
		m.treeRef, err = m.tree.branch(ctx)
	}
	m.Branch = shortName(m.rootRef)
	if err == nil && (m.root.head == "" || m.tree.head == "") {
		return ErrUnsettled
	}
	return err
}

func shortName(ref string) string { return strings.TrimPrefix(ref, "refs/heads/") }

func (m *merge) commitWorktree(ctx context.Context) error {
	git, err := m.tree.onCopy()
	if err != nil {
		return err
	}
	status, err := git.Status(ctx)
	if err != nil || status.Unmerged {
		return cmp.Or(err, error(ErrUnsettled))
	}
	if m.Paths, err = m.tree.innerWork(ctx, status); err != nil || len(m.Paths) > 0 {
		return cmp.Or(err, error(ErrDirty))
	}
	if err := cmp.Or(m.checkFilters(ctx, git, status.Changed), git.Stage(ctx, status.Changed, status.Deleted)); err != nil {
		return err
	}
	files, writeErr := git.Run(ctx, "write-tree")
	committed, err := git.Run(ctx, "rev-parse", "HEAD^{tree}")
	if err := errors.Join(writeErr, err); err != nil || files == committed {
		m.tip = m.tree.head
		return err
	}
	m.Committed = true
	m.tip, err = git.Run(ctx, "commit-tree", "-p", m.tree.head, "-m", "Commit the work on "+shortName(m.treeRef), files)
	return err
}

func (m *merge) combine(ctx context.Context) error {
	base, err := m.root.Run(ctx, "merge-base", m.root.head, m.tip)
	switch {
	case err != nil:
		return err
	case base == m.tip:
		m.result = m.root.head
		return nil
	case base == m.root.head:
		m.result = m.tip
		return nil
	}
	out, err := m.root.Run(ctx, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", m.root.head, m.tip)
	records := Records(out)
	if saidNo(err) && len(records) > 0 {
		m.Paths = records[1:]
		return ErrConflict
	} else if err != nil {
		return err
	}
	m.result, err = m.root.Run(ctx, "commit-tree", "-p", m.root.head, "-p", m.tip, "-m", "Merge branch '"+shortName(m.treeRef)+"'", records[0])
	return err
}

// checkFiles refuses a result that cannot be checked out as it should be, or without loss.
// Git itself would overwrite ignored files.
func (m *merge) checkFiles(ctx context.Context) (err error) {
	if m.Changes, err = m.root.Compare(ctx, m.root.head, m.result); err != nil {
		return err
	}
	git, err := m.root.onCopy()
	if err != nil {
		return err
	}
	status, err := git.Status(ctx)
	if err != nil || status.Unmerged {
		return cmp.Or(err, error(ErrUnsettled))
	}
	holdsWork := map[string]bool{}
	for _, name := range status.paths() {
		for ; name != "."; name = path.Dir(name) {
			holdsWork[name] = true
		}
	}
	var paths []string
	for _, change := range m.Changes {
		paths = append(paths, change.Path)
		if holdsWork[change.Path] || change.Before == (Entry{}) && m.isTaken(change.Path) {
			m.Paths = append(m.Paths, change.Path)
		}
	}
	if len(m.Paths) > 0 {
		return ErrInTheWay
	}
	return m.checkFilters(ctx, git, paths)
}

// isTaken reports whether a file that the merge does not delete stands at a new file's path, or above it.
func (m *merge) isTaken(name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if info, err := os.Lstat(filepath.Join(m.root.Top, name)); err == nil && !info.IsDir() {
			return !slices.ContainsFunc(m.Changes, func(c Change) bool { return c.Path == name && c.After == Entry{} })
		}
	}
	return false
}

// checkFilters refuses files that would come out wrong without their filter, as those of Git LFS would.
func (m *merge) checkFilters(ctx context.Context, git Runner, paths []string) error {
	out, err := git.Feed(ctx, paths, "check-attr", "-z", "--stdin", "filter")
	if err != nil {
		return err
	}
	for record := range slices.Chunk(Records(out), 3) { // A path, the attribute and its value.
		if value := record[len(record)-1]; value != "unspecified" && value != "unset" {
			m.Paths = append(m.Paths, record[0])
		}
	}
	if len(m.Paths) > 0 {
		return ErrNeedsProgram
	}
	return nil
}

func (m *merge) apply(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx) // Half a merge would look like work.
	if _, err := m.root.Run(ctx, "update-index", "-q", "--ignore-submodules", "--refresh"); err != nil {
		return err
	}
	if _, err := m.root.Run(ctx, "read-tree", "-m", "-u", m.root.head, m.result); err != nil {
		return err
	}
	// Both branches move, or neither does if someone else has moved one meanwhile.
	moves := []string{"update " + m.rootRef, m.result, m.root.head, "update " + m.treeRef, m.tip, m.tree.head}
	if _, err := m.root.refs().Feed(ctx, moves, "update-ref", "-m", "merge "+shortName(m.treeRef), "-z", "--stdin"); err != nil {
		_, backErr := m.root.Run(ctx, "read-tree", "-m", "-u", m.result, m.root.head)
		return errors.Join(err, backErr)
	}
	_, err := m.tree.Run(ctx, "read-tree", "--reset", m.tip)
	return err
}
