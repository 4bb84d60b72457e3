package git_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/gittest"
	"github.com/chanfleet/chanfleet/workspace/git"
)

func newTree(t *testing.T, root string) git.Tree {
	t.Helper()
	tree := git.Tree{Root: root, Name: "fix", Scratch: t.TempDir()}
	if err := tree.Create(t.Context()); err != nil {
		t.Fatal(err)
	}
	return tree
}

func TestUncommittedHasStagedUnstagedAndNewFiles(t *testing.T) {
	top := gittest.Repository(t, "mkdir in; cd in; echo 1 >a; echo 1 >b; echo 1 >c; echo 1 >d; echo '*.log' >../.gitignore")
	gittest.Shell(t, top, "git update-index --split-index; touch outside; cd in; echo 2 >a; git add a; rm b c; ln -s a c; touch d x.log; echo new >'é f'")
	diff, err := git.Uncommitted(t.Context(), filepath.Join(top, "in"), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, c := range diff.Changes {
		got = append(got, fmt.Sprint(c.Path, " ", c.Added, c.Removed))
		if !strings.HasPrefix(c.Patch, "diff --git a/"+c.Path) {
			t.Errorf("%s has the patch %q", c.Path, c.Patch)
		}
	}
	if got := strings.Join(got, ", "); got != "a 1 1, b 0 1, c 1 1, é f 1 0" {
		t.Error(got)
	}
}

func TestUncommittedBeforeTheFirstCommitAndOutsideGit(t *testing.T) {
	dir := gittest.Folder(t)
	if _, err := git.Uncommitted(t.Context(), dir, t.TempDir()); !errors.Is(err, git.ErrNoRepository) {
		t.Errorf("outside git: %v", err)
	}
	gittest.Shell(t, dir, "git init -q --object-format=sha256; echo 1 >a")
	if diff, err := git.Uncommitted(t.Context(), dir, t.TempDir()); err != nil || len(diff.Changes) != 1 {
		t.Errorf("%+v, %v", diff, err)
	}
}

func TestMerge(t *testing.T) {
	const commit = "; git add -A; git commit -qm Work"
	for _, c := range []struct {
		name, inRoot, inTree string
		problem              error
		// want is the files afterwards, or those that the problem names.
		want string
	}{
		{name: "nothing", want: "a=1 b=1"},
		{name: "fast-forward", inTree: "echo 2 >a" + commit, want: "a=2 b=1"},
		{name: "uncommitted work", inRoot: "echo 2 >b" + commit, inTree: "rm a; echo 3 >c", want: "b=2 c=3"},
		{name: "beside the user's edit", inRoot: "echo 2 >b", inTree: "echo 3 >a", want: "a=3 b=2"},
		{name: "conflict", inRoot: "echo 2 >a" + commit, inTree: "echo 3 >a; touch c", problem: git.ErrConflict, want: "a"},
		{name: "over the user's edit", inRoot: "echo 2 >a", inTree: "echo 3 >a", problem: git.ErrInTheWay, want: "a"},
		{name: "over an ignored file", inRoot: "echo 2 >x.log", inTree: "touch x.log; git add -f x.log", problem: git.ErrInTheWay, want: "x.log"},
		{name: "under an ignored file", inRoot: "echo 2 >x.log", inTree: "mkdir x.log; touch x.log/a; git add -f x.log", problem: git.ErrInTheWay, want: "x.log/a"},
		{name: "a filtered file", inTree: "touch c.filtered", problem: git.ErrNeedsProgram, want: "c.filtered"},
		{name: "on no branch", inRoot: "git checkout -q --detach", inTree: "touch c", problem: git.ErrUnsettled},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			root := gittest.Repository(t, "echo 1 >a; echo 1 >b; echo '*.log' >.gitignore")
			tree := newTree(t, root)
			gittest.Shell(t, root, c.inRoot)
			gittest.Shell(t, tree.Dir(), c.inTree)
			const state = "find . -type f ! -path './.git/objects/*' -exec cksum {} + | sort"
			check := gittest.Instrument(t, root)
			before := gittest.Shell(t, root, state)

			merged, err := tree.Merge(t.Context())
			if check(); !errors.Is(err, c.problem) {
				t.Fatalf("got %v, want %v", err, c.problem)
			}
			if err != nil {
				if got := strings.Join(merged.Paths, " "); got != c.want || gittest.Shell(t, root, state) != before {
					t.Errorf("it names %q, or changed something", got)
				}
				return
			}
			if got := gittest.Shell(t, root, `echo $(for f in *; do echo $f=$(cat $f); done)`); got != c.want || merged.Branch != "main" {
				t.Errorf("%s has %s, want %s", merged.Branch, got, c.want)
			}
			if err := tree.Remove(t.Context()); err != nil {
				t.Errorf("the worktree is not clean afterwards: %v", err)
			}
			check()
			gittest.Shell(t, root, "git merge-base --is-ancestor chanfleet/fix main; git -c core.fsmonitor= diff --cached --quiet; git -c core.fsmonitor= fsck")
		})
	}
}

func TestAWorktreeRunsNoFilterAndKeepsWork(t *testing.T) {
	root := gittest.Repository(t, "echo 1 >a.filtered; echo '*.log' >.gitignore")
	defer gittest.Instrument(t, root)()
	tree := newTree(t, root)
	for _, work := range []string{"touch x.log", "rm x.log; touch new", "rm new; echo 2 >a.filtered"} {
		if gittest.Shell(t, tree.Dir(), work); !errors.Is(tree.Remove(t.Context()), git.ErrDirty) {
			t.Fatalf("it was removed after %q", work)
		}
	}
	gittest.Shell(t, tree.Dir(), "echo 1 >a.filtered")
	if err := tree.Remove(t.Context()); err != nil || !errors.Is(tree.Verify(t.Context()), git.ErrLost) {
		t.Errorf("a clean one was kept: %v", err)
	}
}

func TestAGitFileThatLeadsElsewhereIsNotFollowed(t *testing.T) {
	home, root := gittest.Folder(t), gittest.Folder(t)
	gittest.Shell(t, root, "git init -q --separate-git-dir "+home+"/other; touch a; git add a; git commit -qm A")
	if _, err := git.Uncommitted(t.Context(), root, filepath.Join(home, "scratch")); !errors.Is(err, git.ErrNoRepository) {
		t.Errorf("diff: %v", err)
	}
	if _, err := newTree(t, root).Merge(t.Context()); !errors.Is(err, git.ErrNotRoot) {
		t.Errorf("merge: %v", err)
	}
}
