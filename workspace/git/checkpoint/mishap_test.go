package checkpoint

import (
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/test/gittest"
	"github.com/chanfleet/chanfleet/workspace/git"
)

// workTree is all that is in a folder, but for what belongs to repositories.
func workTree(t *testing.T, dir string) tree {
	found := readTree(t, dir)
	maps.DeleteFunc(found, func(path, _ string) bool { return slices.Contains(strings.Split(path, "/"), ".git") })
	return found
}

func TestUndoAfterTheUsualMishaps(t *testing.T) {
	const (
		unfinished = "echo mine >>work/a; git add work/a; echo more >>work/a; echo new >work/new"
		branches   = "git checkout -qb other; echo other >work/a; git rm -q work/b; git commit -qam Other; git checkout -q main; echo main >work/a; git commit -qam Main"
		submodule  = "git init -q .git/lib; echo 1 >.git/lib/a; git -C .git/lib add a; git -C .git/lib commit -qm A; " +
			"git -c protocol.file.allow=always submodule -q add $PWD/.git/lib work/lib; git commit -qm Lib"
	)
	// The turn runs in dir, which is the workspace.
	for _, c := range []struct{ name, setup, dir, turn string }{
		{name: "stash", setup: unfinished, turn: "git stash -qu"},
		{name: "reset and clean", setup: unfinished, turn: "git reset -q --hard; git clean -qfdx"},
		{name: "another branch", setup: branches, turn: "git checkout -q other"},
		{name: "a rebase that stops", setup: branches, turn: "! git rebase other"},
		{name: "a merge in progress", setup: branches + "; ! git merge other", turn: "git merge --abort"},
		{name: "a detached HEAD", setup: "git checkout -q --detach", turn: "rm -r work"},
		{name: "no commit", setup: "rm -rf .git; git init -q", turn: "rm -r work/d; git add -A; git commit -qm A"},
		{name: "SHA-256", setup: "rm -rf .git; git init -q --object-format=sha256; git add -A; git commit -qm A", turn: "sed -i.old s/a/b/ work/a"},
		{name: "a linked worktree", setup: "git worktree add -q linked", dir: "linked", turn: "rm -r work/d .git"},
		{name: "a sparse checkout", setup: "git sparse-checkout set --sparse-index work/d", turn: "git sparse-checkout set none; touch new"},
		{name: "a submodule", setup: submodule, turn: "echo 2 >work/lib/a; touch work/lib/b"},
		{name: "a submodule that goes", setup: submodule, turn: "git submodule -q deinit work/lib"},
		{name: "a formatter", setup: "for i in $(seq 300); do echo $i >work/f$i; done", turn: "sed -i.old s/1/2/ work/f*; rm work/*.old"},
		{name: "a renamed folder", turn: "mv work play; echo 2 >play/d/c"},
		{name: "a name that is not UTF-8", setup: `touch "$(printf 'work/\351')" || :`, turn: "for f in work/?; do [ -d $f ] || echo 2 >$f; done"},
		{name: "a read-only file", setup: "chmod 444 work/a", turn: "rm -f work/a; echo 2 >work/a"},
		{name: "folders made read-only", turn: "echo 2 >work/d/c; mkdir work/e; touch work/e/f; chmod -R a-w work"},
		{name: "a read-only folder", setup: "chmod 555 work/d", turn: "echo 2 >work/d/c"},
		{name: "hard links", setup: "ln work/a work/d/same", turn: "echo 2 >work/a"},
		{name: "a subfolder", setup: unfinished, dir: "work", turn: "git reset -q --hard; rm -r d"},
		{name: "a subfolder that gets a repository", dir: "work", turn: "git init -q; echo 2 >a; touch new"},
		{name: "a subfolder that loses its repository", dir: "work", turn: "rm -rf ../.git d"},
	} {
		for _, idleTurns := range []int{0, 2} {
			t.Run(fmt.Sprint(c.name, "/", idleTurns), func(t *testing.T) {
				t.Parallel()
				s, top := newStore(t), gittest.Repository(t, "mkdir -p work/d; for f in a b d/c; do echo $f >work/$f; done")
				t.Cleanup(func() { gittest.Shell(t, top, "chmod -R u+w .") })
				gittest.Shell(t, top, c.setup)
				dir := filepath.Join(top, c.dir)
				for range idleTurns {
					runTurn(t, s, dir, "")
				}
				checkTurn(t, s, dir, c.turn)
			})
		}
	}
}

// checkTurn runs a script as a turn, and compares its diff, undo and redo with the disk.
func checkTurn(t *testing.T, s *Store, dir, script string) {
	before := workTree(t, dir)
	checkpoint := runTurn(t, s, dir, script)
	if checkpoint == nil {
		t.Fatal("the turn is said to have changed nothing")
	}
	after := workTree(t, dir)
	_, diff, err := s.Diff(t.Context(), dir, checkpoint.ID)
	if err != nil {
		t.Fatal(err)
	}
	for _, change := range diff.Changes {
		if before[change.Path] == after[change.Path] || change.Before != change.After && change.Patch == "" {
			t.Errorf("the diff has %+v", change)
		}
	}
	for i, want := range []tree{before, after} {
		result, err := s.Restore(t.Context(), dir, checkpoint.ID, i == 1)
		if got := workTree(t, dir); err != nil || !maps.Equal(got, want) || len(result.Done) != len(diff.Changes) {
			t.Fatalf("restore %d gave\n%q, want\n%q; left %q, failed %q, %v", i, got, want, result.Edited, result.Failed, err)
		}
	}
}

func TestUndoKeepsTheOnlyCopyOfAFileThatWasMovedIn(t *testing.T) {
	s, outside := newStore(t), gittest.Folder(t)
	if !isOlder(outside, time.Now().Add(time.Hour)) {
		t.Skip("the system does not say when a file was made")
	}
	dir := gittest.Repository(t, "echo '/.env\n/data' >.gitignore; mkdir data; echo 1 >.env; echo 2 >data/db; echo 3 >a")
	gittest.Shell(t, outside, "echo 4 >moved; echo 5 >copied")
	for made := time.Now(); !fileClock().After(made); { // Until its next tick.
		runtime.Gosched()
	}
	result := undo(t, s, dir, runTurn(t, s, dir, "mv .env env.old; mv data data.old; mv a b; mv "+outside+"/moved .; cp -p "+outside+"/copied ."))
	if got := fmt.Sprint(result.Done, result.Failed, gittest.Shell(t, dir, "echo * */*")); got != "[a b copied] [data.old/db env.old moved]a data.old env.old moved data.old/db" {
		t.Error(got)
	}
}

func TestTheWorkOfTasksIsNotTheWorkspacesEvenAfterGitClean(t *testing.T) {
	s, dir := newStore(t), gittest.Repository(t, "touch a")
	task := git.Tree{Root: dir, Name: "fix", Scratch: t.TempDir()}
	if err := task.Create(t.Context()); err != nil {
		t.Fatal(err)
	}
	runTurn(t, s, dir, "git clean -qfdx")
	if got := listed(runTurn(t, s, dir, "echo 1 >a; echo 2 >"+task.Dir()+"/a")); got != "a" {
		t.Errorf("changed: %q", got)
	}
}
