package checkpoint

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/test/gittest"
	"github.com/chanfleet/chanfleet/workspace/git"
)

func newStore(t testing.TB) *Store { return storeIn(t, gittest.Folder(t)) }

func storeIn(t testing.TB, dir string) *Store {
	s := New(home.Home{Dir: dir}, slog.New(slog.NewTextHandler(t.Output(), nil)))
	t.Cleanup(s.Close)
	return s
}

// runTurn takes a checkpoint around a script.
func runTurn(t testing.TB, s *Store, dir, script string) *Checkpoint {
	t.Helper()
	turn := s.Begin(dir)
	turn.UsedTool()
	gittest.Shell(t, dir, script)
	return end(t, turn)
}

func end(t testing.TB, turn *Turn) *Checkpoint {
	t.Helper()
	c, err := turn.End()
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func undo(t *testing.T, s *Store, dir string, c *Checkpoint) Restored {
	t.Helper()
	result, err := s.Restore(t.Context(), dir, c.ID, false)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func listed(c *Checkpoint) string {
	if c == nil {
		return ""
	}
	var names []string
	for _, file := range c.Files() {
		names = append(names, file.Path)
	}
	return strings.Join(names, " ")
}

func TestWhatCountsAsAChange(t *testing.T) {
	for _, c := range []struct{ name, start, between, turn, want string }{
		{name: "nothing", start: "echo 1 >a", turn: "touch a; echo 1 >a; echo 2 >b; rm b"},
		{name: "the user's own edits", start: "echo 1 >a", between: "echo 2 >a; mkdir d; echo 3 >d/b", turn: "echo 4 >d/c", want: "d/c"},
		{name: "ignored", start: "echo '*.log\nout/' >.gitignore", turn: "mkdir out; touch out/a b.log c", want: "c"},
		{name: "excluded", start: "mkdir -p .git/info; echo x >.git/info/exclude; echo y >.git/more; git config core.excludesFile $PWD/.git/more", turn: "touch x y z", want: "z"},
		{name: "ignored but tracked", start: "echo '*.log' >.gitignore; touch a.log; git add -f a.log", turn: "echo 1 >a.log", want: "a.log"},
		{name: "ignored since", between: "touch a; echo a >.gitignore", turn: "echo 1 >a"},
		{name: "ignored by the turn", start: "touch a", turn: "echo a >.gitignore; echo 1 >a", want: ".gitignore a"},
		{name: "no longer ignored", start: "echo 'data\nkey' >.gitignore; mkdir data; touch data/db key", turn: "rm .gitignore", want: ".gitignore"},
		{name: "in a folder that was ignored", start: "echo d >.gitignore; mkdir d; touch d/a", between: "rm .gitignore", turn: "echo 1 >d/a", want: "d/a"},
		{name: "a repository inside", start: "git init -q in; cd in; echo 1 >a; git add a; git commit -qm A; cd ..", turn: "echo 2 >in/a", want: "in/a"},
		{name: "an empty repository inside", between: "git init -q in; mkdir in/d", turn: "touch in/d/a", want: "in/d/a"},
		{name: "beside a tracked, ignored file", start: "echo d >.gitignore; mkdir d; touch d/a; git add -f d/a", turn: "echo 1 >d/a; touch d/b", want: "d/a"},
		{name: "no longer ignored in a folder", start: "mkdir d; echo a >d/.gitignore; touch d/a", turn: "rm d/.gitignore", want: "d/.gitignore"},
		{name: "only a mode", start: "touch a", turn: "chmod 600 a", want: "a"},
		{name: "a pipe", start: "touch a", turn: "rm a; mkfifo a b", want: "a"},
		{name: "many files", turn: "for i in $(seq 250); do echo $i >$i; done; rm [0-9]*; touch a", between: "for i in $(seq 250); do echo $i >x$i; done", want: "a"},
		{name: "the repository itself", start: "touch a", turn: "rm -rf .git a", want: "a"},
	} {
		// After idle turns every folder is watched, and a scan looks only at what was touched.
		for _, idleTurns := range []int{0, 1} {
			t.Run(fmt.Sprint(c.name, "/", idleTurns), func(t *testing.T) {
				t.Parallel()
				s, dir := newStore(t), gittest.Repository(t, c.start)
				runTurn(t, s, dir, "")
				gittest.Shell(t, dir, c.between)
				for range idleTurns {
					runTurn(t, s, dir, "")
				}
				if got := listed(runTurn(t, s, dir, c.turn)); got != c.want {
					t.Errorf("changed: %q, want %q", got, c.want)
				}
			})
		}
	}
}

func TestTheRepositoryIsNeitherWrittenNorObeyed(t *testing.T) {
	dir := gittest.Repository(t, "echo 1 >a.filtered; echo 1 >b")
	gittest.Shell(t, dir, "echo 2 >b; git stash -q; echo 3 >b; git add b")
	defer gittest.Instrument(t, dir)()
	s, before := newStore(t), readTree(t, dir)
	c := runTurn(t, s, dir, "echo 2 >a.filtered; rm b")
	if _, diff, err := s.Diff(t.Context(), dir, c.ID); err != nil || !strings.Contains(diff.Changes[0].Patch, "\n-1\n+2\n") {
		t.Errorf("diff: %+v, %v", diff, err)
	}
	if _, err := git.Uncommitted(t.Context(), dir, s.Scratch()); err != nil {
		t.Error(err)
	}
	if undo(t, s, dir, c); !maps.Equal(readTree(t, dir), before) {
		t.Error("the folder, with its .git, is not as it was")
	}
}

func TestALargeFileIsNamedAndLeft(t *testing.T) {
	s, dir := newStore(t), gittest.Repository(t, "touch grows")
	large := fmt.Sprintf("dd if=/dev/null bs=1 seek=%d of=", git.MaxFileSize+1)
	gittest.Shell(t, dir, large+"shrinks; "+large+"stays")
	result := undo(t, s, dir, runTurn(t, s, dir, large+"grows; echo 1 >shrinks; touch small"))
	if got := fmt.Sprint(result.Done, result.Failed, gittest.Shell(t, dir, "echo *")); got != "[small] [grows shrinks]grows shrinks stays" {
		t.Error(got)
	}
}

func TestCommitsAndOverlapsAreNoted(t *testing.T) {
	s, dir := newStore(t), gittest.Repository(t, "")
	if c := runTurn(t, s, dir, "touch a; git add a; git commit -qm A"); !c.Committed || c.Overlapped {
		t.Errorf("a commit: %+v", c)
	}
	talker := s.Begin(dir)
	if c := runTurn(t, s, dir, "touch b"); c.Committed || c.Overlapped {
		t.Errorf("beside a turn that only talks: %+v", c)
	}
	if err := s.Exclusively(func() error { return nil }, dir); !errors.Is(err, git.ErrBusy) {
		t.Errorf("while a turn runs: %v", err)
	}
	if c := end(t, talker); c != nil {
		t.Errorf("the talker is said to have changed %q", listed(c))
	}
	first := s.Begin(dir)
	first.UsedTool()
	if second := runTurn(t, s, dir, "touch c"); !second.Overlapped || !end(t, first).Overlapped {
		t.Error("two working turns do not both say that they overlapped")
	}
}

func TestAHomeInsideTheFolderIsLeftOut(t *testing.T) {
	dir := gittest.Repository(t, "mkdir home")
	s := storeIn(t, filepath.Join(dir, "home"))
	runTurn(t, s, dir, "touch a")
	if got := listed(runTurn(t, s, dir, "touch b home/token")); got != "b" {
		t.Errorf("changed: %q", got)
	}
}

func TestATurnThatChangesNothingNeedsNoGit(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux reports changes at once")
	}
	s, dir := newStore(t), gittest.Repository(t, "mkdir d; touch d/a out.log; echo '*.log' >.gitignore")
	if runTurn(t, s, dir, ""); !s.folder(dir).scanner.isCurrent(true) {
		t.Skip("the temporary folder cannot be watched")
	}
	t.Setenv("PATH", "")
	turn := s.Begin(dir)
	turn.UsedTool()
	if err := os.WriteFile(filepath.Join(dir, "out.log"), []byte("1"), 0o600); err != nil {
		t.Fatal(err)
	}
	if c := end(t, turn); c != nil {
		t.Errorf("changed: %q", listed(c))
	}
}

func TestCheckpointsOutliveTheDaemonAndThenExpire(t *testing.T) {
	h, dir := gittest.Folder(t), gittest.Repository(t, "echo 1 >a")
	first := storeIn(t, h)
	c := runTurn(t, first, dir, "echo 2 >a")
	runTurn(t, first, dir, "touch b")
	first.Close()

	s := storeIn(t, h)
	if err := s.expire(time.Now()); err != nil {
		t.Fatal(err)
	}
	gittest.Shell(t, s.folder(dir).gitDir, "git --git-dir=. gc -q --prune=now")
	if undo(t, s, dir, c); gittest.Shell(t, dir, "cat a") != "1" {
		t.Error("a was not restored")
	}
	if err := s.expire(time.Now().Add(Keep + time.Hour)); err != nil {
		t.Fatal(err)
	}
	if _, err := s.Restore(t.Context(), dir, c.ID, true); !errors.Is(err, git.ErrExpired) || gittest.Shell(t, s.dir, "ls") != "" {
		t.Errorf("after a week: %v", err)
	}
	if got := listed(runTurn(t, s, dir, "touch c")); got != "c" {
		t.Errorf("the next turn changed %q", got)
	}
}

func TestADamagedIndexIsMadeAnew(t *testing.T) {
	s, dir := newStore(t), gittest.Repository(t, "touch a")
	runTurn(t, s, dir, "")
	gittest.Shell(t, s.folder(dir).gitDir, "echo damaged >index; touch index.lock")
	gittest.Shell(t, dir, "touch b")
	if got := listed(runTurn(t, s, dir, "touch c")); got != "c" {
		t.Errorf("changed: %q", got)
	}
}

func TestAFileWhoseModeTheTurnChangedIsLeftOnceItIsEdited(t *testing.T) {
	for _, later := range []string{"echo 2 >a", "echo 2 >b; chmod 700 b; mv b a"} {
		s, dir := newStore(t), gittest.Repository(t, "echo 1 >a; chmod 700 a")
		c := runTurn(t, s, dir, "chmod 755 a")
		gittest.Shell(t, dir, later)
		want := readTree(t, dir)["a"]
		if result := undo(t, s, dir, c); len(result.Edited) != 1 || readTree(t, dir)["a"] != want {
			t.Errorf("after %q: done %q, left %q, and the file is %s", later, result.Done, result.Edited, readTree(t, dir)["a"])
		}
	}
}
