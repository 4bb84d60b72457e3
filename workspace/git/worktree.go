package git

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/chanfleet/chanfleet/internal/bridge"
	"github.com/chanfleet/chanfleet/internal/keyed"
)

// changing has each repository to one change at a time, since git can trip over a
// worktree that is half made.
var changing keyed.Semaphore[string]

// Tree is a task's worktree. No method deletes work that is not committed.
type Tree struct {
	// Root is the repository's, and canonical. Name must be safe in a path and a branch.
	Root, Name string
	// Scratch is a folder for temporary files that the agent cannot write.
	Scratch string
}

// Dir is inside the workspace, where the daemon lets sessions work.
func (t Tree) Dir() string { return bridge.WorktreeDir(t.Root, t.Name) }

// Branch outlives the worktree, with whatever was committed.
func (t Tree) Branch() string { return bridge.WorktreeBranch(t.Name) }

// Create checks the branch out, starting it at HEAD if it is new.
func (t Tree) Create(ctx context.Context) error {
	release, err := changing.Acquire(ctx, t.Root)
	if err != nil {
		return err
	}
	defer release()
	ctx = context.WithoutCancel(ctx) // Half a checkout would look like work.
	root, tree, err := t.locate(ctx)
	if errors.Is(err, ErrLost) {
		if err = t.add(ctx, root); err == nil {
			_, tree, err = t.locate(ctx)
		}
	}
	if err != nil {
		return err
	}
	if _, err := os.Lstat(filepath.Join(tree.GitDir, "index")); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	v, err := tree.view(ctx, t.Scratch)
	if err != nil {
		return err
	}
	defer v.close()
	_, err = v.Run(ctx, "read-tree", "--reset", "-u", "HEAD")
	return err
}

// add makes a worktree that has no files and no index yet.
func (t Tree) add(ctx context.Context, root Repository) error {
	if head, err := root.Head(ctx); head == "" {
		return cmp.Or(err, error(ErrNotRoot))
	}
	parent := filepath.Dir(t.Dir())
	if err := errors.Join(root.checkHooks(ctx), os.MkdirAll(parent, 0o700)); err != nil {
		return err
	}
	if resolved, err := filepath.EvalSymlinks(parent); err != nil || resolved != parent {
		return ErrLost
	}
	// A rename does not follow a link that is in the file's place.
	if err := renameio.WriteFile(filepath.Join(parent, ".gitignore"), []byte("*\n"), 0o600); err != nil {
		return err
	}
	add := []string{"worktree", "add", "--no-checkout", "--", t.Dir(), t.Branch()}
	if _, err := root.refs().Run(ctx, "show-ref", "--verify", "refs/heads/"+t.Branch()); err != nil {
		add = []string{"worktree", "add", "--no-checkout", "-b", t.Branch(), "--", t.Dir(), "HEAD"}
	}
	_, err := root.refs().Run(ctx, add...)
	return err
}

// Verify checks that the folder is still a worktree of this repository.
func (t Tree) Verify(ctx context.Context) error {
	_, _, err := t.locate(ctx)
	return err
}

func (t Tree) locate(ctx context.Context) (root, tree Repository, err error) {
	root, err = Locate(ctx, t.Root)
	if errors.Is(err, ErrNoRepository) || err == nil && root.Top != t.Root {
		return root, tree, ErrNotRoot
	} else if err != nil {
		return root, tree, err
	}
	tree, err = Locate(ctx, t.Dir())
	if err != nil || tree.Top != t.Dir() || tree.Common != root.Common {
		return root, tree, cmp.Or(ctx.Err(), error(ErrLost))
	}
	return root, tree, nil
}

// Remove deletes the folder if the branch has all that is in it. Ignored files and
// submodules that are checked out count as work too.
func (t Tree) Remove(ctx context.Context) error {
	release, err := changing.Acquire(ctx, t.Root)
	if err != nil {
		return err
	}
	defer release()
	root, tree, err := t.locate(ctx)
	if err != nil {
		return err
	}
	ref, err := tree.branch(ctx)
	if errors.Is(err, ErrUnsettled) {
		return ErrDirty
	} else if err != nil {
		return err
	}
	v, err := tree.view(ctx, t.Scratch)
	if err != nil {
		return err
	}
	defer v.close()
	status, statusErr := v.Status(ctx)
	submodules, err := v.submodules(ctx)
	if err := errors.Join(statusErr, err); err != nil {
		return err
	}
	if len(status.paths())+len(submodules) > 0 {
		return ErrDirty
	}
	if ref != "refs/heads/"+t.Branch() {
		if err := t.advanceBranch(ctx, root, v.head); err != nil {
			return err
		}
	}
	// Unforced, git would look at the files once more, with the repository's filters.
	_, err = root.refs().Run(ctx, "worktree", "remove", "--force", "--", t.Dir())
	return err
}

// advanceBranch gives the task's branch the commits that the agent made on another, since
// the task is reopened and merged from its own. It refuses if that would drop a commit.
func (t Tree) advanceBranch(ctx context.Context, root Repository, head string) error {
	if head == "" {
		return ErrDirty
	}
	dropped, err := root.refs().Run(ctx, "rev-list", "-1", "--ignore-missing", "refs/heads/"+t.Branch(), "^"+head, "--")
	if err := cmp.Or(err, root.checkHooks(ctx)); err != nil || dropped != "" {
		return cmp.Or(err, error(ErrDirty))
	}
	_, err = root.refs().Run(ctx, "branch", "--force", "--no-track", t.Branch(), head)
	return err
}
