// Package git is the daemon's use of git. It gives a task its own worktree, and never deletes work that
// is not committed.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/chanfleet/chanfleet/internal/bridge"
	"github.com/chanfleet/chanfleet/internal/keyed"
)

// Problem is a failure that a chat may be told. It names no path.
type Problem string

func (p Problem) Error() string { return string(p) }

// The problems of a worktree.
const (
	ErrNoRepository Problem = "the workspace is not the root of a git repository with a commit"
	ErrChanged      Problem = "its worktree is missing or no longer belongs to the repository"
	ErrDirty        Problem = "its worktree has files that are not committed"
)

// changing has each repository to one change at a time, since git can trip over a
// worktree that is half made.
var changing keyed.Semaphore[string]

// Tree is a worktree of the repository at Root, which must be canonical. Its name
// must be safe in a path and a branch.
type Tree struct{ Root, Name string }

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
	if t.Verify(ctx) == nil {
		return nil
	}
	top, err := git(ctx, t.Root, "rev-parse", "--show-toplevel", "--verify", "HEAD")
	if err != nil || !strings.HasPrefix(top, t.Root+"\n") {
		return ErrNoRepository
	}
	parent := filepath.Dir(t.Dir())
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return err
	}
	if resolved, err := filepath.EvalSymlinks(parent); err != nil || resolved != parent {
		return ErrChanged
	}
	if err := os.WriteFile(filepath.Join(parent, ".gitignore"), []byte("*\n"), 0o600); err != nil {
		return err
	}
	add := []string{"worktree", "add", "--", t.Dir(), t.Branch()}
	if _, err := git(ctx, t.Root, "show-ref", "--verify", "refs/heads/"+t.Branch()); err != nil {
		add = []string{"worktree", "add", "-b", t.Branch(), "--", t.Dir(), "HEAD"}
	}
	_, err = git(ctx, t.Root, add...)
	return err
}

// Verify checks that the folder is still a worktree of this repository.
func (t Tree) Verify(ctx context.Context) error {
	const common = "--git-common-dir"
	ours, err := git(ctx, t.Root, "rev-parse", "--path-format=absolute", common)
	if err != nil {
		return errors.Join(ErrNoRepository, ctx.Err())
	}
	found, err := git(ctx, t.Dir(), "rev-parse", "--path-format=absolute", "--show-toplevel", common)
	if err != nil || found != t.Dir()+"\n"+ours {
		return errors.Join(ErrChanged, ctx.Err())
	}
	return nil
}

// Remove deletes the folder if the branch has all that is in it. Ignored files
// count as work too, which git itself would delete.
func (t Tree) Remove(ctx context.Context) error {
	release, err := changing.Acquire(ctx, t.Root)
	if err != nil {
		return err
	}
	defer release()
	if err := t.Verify(ctx); err != nil {
		return err
	}
	status, err := git(ctx, t.Dir(), "status", "--porcelain", "--branch", "--ignored", "--untracked-files=normal")
	if err != nil {
		return err
	}
	if strings.Contains(status, "\n") || strings.HasPrefix(status, "## HEAD (no branch)") {
		return ErrDirty
	}
	_, err = git(ctx, t.Root, "worktree", "remove", "--", t.Dir())
	return err
}

// git runs without hooks, and without the daemon's environment, which may hold secrets.
func git(ctx context.Context, dir string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"}, args...)...)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "LC_ALL=C"}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSpace(string(out)), nil
}
