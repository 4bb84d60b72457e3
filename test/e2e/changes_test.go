package e2e_test

import (
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/gittest"
	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/test/scripted"
)

// startInGit is start in a repository that has main.txt, and a way to run scripts there.
func startInGit(t *testing.T, keys rig.Keys) (*rig.Fleet, *rig.Bot, func(string) string) {
	t.Helper()
	f, bot := prepare(t, keys)
	sh := func(script string) string { return gittest.Shell(t, f.Workspaces[0], script) }
	sh("git init -q -b main; echo old >main.txt; git add -A; git commit -qm Start")
	f.Start()
	return f, bot, sh
}

func writeFile(path, content string) string { return scripted.Do("write", path+"="+content+"\n") }

func TestATurnIsReviewedUndoneAndRedone(t *testing.T) {
	f, bot, sh := startInGit(t, nil)
	p := bot.Person(1)
	equal(t, "an answer with no change", p.Ask(say("plain"), "plain").Text, "plain")
	p.Ask("/undo", "nothing to undo")

	answer := p.Ask(writeFile("main.txt", "changed")+writeFile("new.txt", "a\nb")+writeFile(".env", "KEY=hush")+say("done"), "done")
	contains(t, answer.Text, "done", "3 files, +4 −1")
	p.Press(answer, "Diff")
	contains(t, p.Sees("diff --git").Text, ".env (protected", "main.txt +1 −1", "new.txt +2 −0 (new)", "-old\n+changed", "+a\n+b")
	contains(t, p.Ask("/diff all", "diff --git").Text, ".env (protected", "+changed", "+a")
	lacks(t, p.Ask("/diff 3", "+a").Text, "+changed")
	lacks(t, p.Transcript(), "hush")

	sh("echo mine >>new.txt")
	f.Stop()
	f.Start()
	p.Press(answer, "Undo")
	undone := p.Sees("Undone")
	contains(t, undone.Text, ".env, main.txt", "edited later: new.txt")
	equal(t, "files", sh("git status --porcelain; cat new.txt"), "?? new.txt\na\nb\nmine")
	f.Reload()
	contains(t, turn(f, p, "told").Text, "has undone", "main.txt")
	equal(t, "the next prompt", turn(f, p, "once").Text, say("once"))

	p.Press(undone, "Redo")
	p.Sees("Redone")
	equal(t, "main.txt", sh("cat main.txt"), "changed")
	p.Ask("/redo", "nothing to redo")
}

func TestUndoWalksBackAndIsOnlyTheSenders(t *testing.T) {
	f, bot, sh := startInGit(t, nil)
	p, other := bot.PersonIn(1, bot.Group(1)), bot.PersonIn(2, bot.Group(1))
	p.Ask(writeFile("main.txt", "first"), "1 file")
	second := p.Ask(writeFile("main.txt", "second"), "1 file")
	other.Press(second, "Undo")
	other.Sees("Only its sender or an operator")
	bot.Person(2).Ask(second.Buttons[0].Command, "No turn here has that ID")

	hold(f, other, "busy")
	p.Ask("/undo", "A turn is running in that folder")
	sh("git commit -qam Second; touch more")
	f.Agent.Open("busy")
	other.Sees("1 file, +0 −0")
	other.Ask("/undo", "made commits")
	p.Sees("Undone: more")

	p.Ask("/undo", "Undone")
	equal(t, "after one", sh("cat main.txt"), "first")
	p.Ask("/undo", "Undone")
	equal(t, "after two", sh("cat main.txt"), "old")
	p.Ask("/redo", "Redone")
	equal(t, "after a redo", sh("cat main.txt"), "first")
}

func TestALongDiffGoesAsAFile(t *testing.T) {
	_, bot, _ := startInGit(t, nil)
	p := bot.Person(1)
	p.Ask(writeFile("long.txt", strings.Repeat("a line\n", 500)+"last"), "+501")
	lacks(t, p.Ask("/diff", "long.txt").Text, "a line")
	sent := p.Await("the diff", func(m fake.Message) bool { return m.File != nil })
	equal(t, "name", sent.File.Name, "changes.diff")
	contains(t, string(sent.File.Data), "diff --git a/long.txt", "+last")
}

func TestOutsideGitTheCommandsSayWhy(t *testing.T) {
	_, bot := start(t, nil)
	p := bot.Person(1)
	equal(t, "answer", p.Ask(writeFile("a", "1")+say("done"), "done").Text, "done")
	for _, command := range []string{"/diff", "/diff all", "/undo", "/redo"} {
		p.Ask(command, "not in a git repository")
	}
}

func TestATaskIsMergedOnceItsConflictIsResolved(t *testing.T) {
	f, bot, sh := startInGit(t, rig.Keys{"multiSession": true})
	p := bot.Person(1)
	p.Ask("/session new fix --worktree", "Started")
	p.Ask(writeFile("main.txt", "task")+say("written"), "1 file")
	sh("echo user >main.txt; git commit -qam User")
	refused := p.Ask("/session merge fix", "was not merged")
	contains(t, refused.Text, "conflict", "main.txt")
	equal(t, "the workspace", sh("git status --porcelain; cat main.txt"), "user")

	p.Press(refused, "Resolve")
	p.Sees("[fix] ok")
	gittest.Shell(t, f.Agent.Await("resolve the conflicts").Cwd, "git commit -qam Task; git merge -q -X ours main -m Merge; touch more")
	merged := p.Ask("/session merge fix", "Merged fix into main: 2 files")
	equal(t, "the workspace", sh("git status --porcelain; cat main.txt more"), "task")
	p.Press(merged, "Close the task")
	p.Sees("stay on the branch")
	p.Ask("/session merge fix", "main already has all")
}
