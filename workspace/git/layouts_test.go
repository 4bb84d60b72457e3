package git_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/chanfleet/chanfleet/test/gittest"
	"github.com/chanfleet/chanfleet/workspace/git"
)

func TestATaskInEachKindOfRepository(t *testing.T) {
	for _, c := range []struct{ name, setup, root string }{
		{name: "SHA-256", setup: "rm -rf .git; git init -q --object-format=sha256; git add -A; git commit -qm A"},
		{name: "a linked worktree", setup: "git worktree add -q linked", root: "linked"},
		{name: "a worktree of a bare clone", setup: "git clone -q --bare . bare; git -C bare worktree add -q ../linked main", root: "linked"},
		{name: "a shallow clone", setup: "git commit -q --allow-empty -m B; git clone -q --depth 1 file://$PWD clone", root: "clone"},
		{name: "a sparse checkout", setup: "git sparse-checkout set in"},
		{name: "a sparse index", setup: "git sparse-checkout set --sparse-index in"},
		{name: "a split index", setup: "git config core.splitIndex true; git update-index --split-index"},
		{name: "converted line ends", setup: "echo '* text eol=crlf' >.gitattributes; git add -A; git commit -qm A; rm -r in; git checkout -q ."},
		{name: "a submodule", setup: "git clone -q . .git/lib; git -c protocol.file.allow=always submodule -q add $PWD/.git/lib lib; git commit -qm Lib"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			top := gittest.Repository(t, "mkdir in out; echo 1 >in/a; echo 1 >in/b; echo 1 >out/c")
			gittest.Shell(t, top, c.setup)
			root := filepath.Join(top, c.root)
			tree := newTree(t, root)
			gittest.Shell(t, root, "echo 2 >in/b; git commit -qam B")
			gittest.Shell(t, tree.Dir(), "mv in/a in/moved; mkdir new; echo 3 >new/d")
			diff, diffErr := git.Uncommitted(t.Context(), tree.Dir(), t.TempDir())
			merged, err := tree.Merge(t.Context())
			if err := errors.Join(diffErr, err); err != nil {
				t.Fatal(err)
			}
			for _, changes := range [][]git.Change{diff.Changes, merged.Changes} {
				if got := fmt.Sprint(pathsOf(changes)); got != "[in/a in/moved new/d]" {
					t.Errorf("changed: %s", got)
				}
			}
			if got := gittest.Shell(t, root, "git status --porcelain; echo in/*"); got != "in/b in/moved" {
				t.Errorf("the workspace has %q", got)
			}
			if err := tree.Remove(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
}

func pathsOf(changes []git.Change) (paths []string) {
	for _, change := range changes {
		paths = append(paths, change.Path)
	}
	return paths
}

func TestUncommittedInAMergeThatConflicts(t *testing.T) {
	dir := gittest.Repository(t, "echo 1 >a; echo 1 >b; echo 1 >c")
	gittest.Shell(t, dir, `git checkout -qb other; echo 2 >a; rm b; echo 2 >c; git commit -qam Other
		git checkout -q main; echo 3 >a; echo 3 >b; rm c; git commit -qam Main; ! git merge other`)
	if diff, err := git.Uncommitted(t.Context(), dir, t.TempDir()); err != nil || fmt.Sprint(pathsOf(diff.Changes)) != "[a c]" {
		t.Errorf("%+v, %v", diff, err)
	}
}

func TestAMergeDoesNotPassOverARepositoryInTheWorktree(t *testing.T) {
	tree := newTree(t, gittest.Repository(t, ""))
	gittest.Shell(t, tree.Dir(), "git init -q app; echo 1 >app/a")
	if merged, err := tree.Merge(t.Context()); !errors.Is(err, git.ErrDirty) || fmt.Sprint(merged.Paths) != "[app/]" {
		t.Errorf("%+v, %v", merged, err)
	}
}

func TestAWorktreeGoesOnlyIfItsOwnBranchHasItsCommits(t *testing.T) {
	const work = "; touch a; git add a; git commit -qm A"
	for script, want := range map[string]error{
		"git checkout -qb feature" + work:                                          nil,
		"git branch -m feature" + work:                                             nil,
		"git commit -q --allow-empty -m Own; git checkout -qb feature main" + work: git.ErrDirty,
	} {
		tree := newTree(t, gittest.Repository(t, ""))
		gittest.Shell(t, tree.Dir(), script)
		err := tree.Remove(t.Context())
		if got := gittest.Shell(t, newTree(t, tree.Root).Dir(), "ls"); !errors.Is(err, want) || got != "a" {
			t.Errorf("after %q: %v, and the task is reopened with %q", script, err, got)
		}
	}
}

func TestWorkInASubmoduleIsNotTakenForCommitted(t *testing.T) {
	const checkOut = "git -c protocol.file.allow=always submodule -q update --init"
	for script, want := range map[string]string{checkOut: "[]", checkOut + "; echo 2 >lib/a": "[lib/]", "touch lib/b": "[lib/]"} {
		lib := gittest.Repository(t, "echo 1 >a")
		tree := newTree(t, gittest.Repository(t, "git -c protocol.file.allow=always submodule -q add "+lib+" lib"))
		gittest.Shell(t, tree.Dir(), script)
		if diff, err := git.Uncommitted(t.Context(), tree.Dir(), t.TempDir()); err != nil || fmt.Sprint(pathsOf(diff.Changes)) != want {
			t.Errorf("after %q, the diff is %+v, %v", script, diff, err)
		}
		if merged, err := tree.Merge(t.Context()); (err == nil) != (want == "[]") || fmt.Sprint(merged.Paths) != want {
			t.Errorf("after %q, the merge is %+v, %v", script, merged, err)
		}
	}
}
