package e2e_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/rig"
)

func TestTasksRunSideBySideAndKeepTheirTurns(t *testing.T) {
	f, bot := start(t, rig.Keys{"multiSession": true})
	p := bot.Person(1)
	p.Ask("/session new a_b_c", "Started")
	first := hold(f, p, "first")
	p.Say(say("queued"))
	p.Ask("/session new other", "Started")
	other := turn(f, p, "parallel")
	contains(t, p.Ask("/sessions", "default").Text, "a_b_c: working", "other: idle (selected)")
	f.Reload()
	f.Agent.Open("first")
	p.Sees("[a_b_c] first")
	p.Sees("[a_b_c] queued")
	equal(t, "session of the queued turn", f.Agent.Await("queued").Session, first.Session)
	equal(t, "same session", other.Session == first.Session, false)
	equal(t, "prompt", other.Text, say("parallel"))

	p.Ask("/session use A_B_C", "a_b_c")
	equal(t, "session", turn(f, p, "back").Session, first.Session)
	p.Ask("/session use default", "default")
	equal(t, "the ordinary conversation's answer", p.Ask(say("plain"), "plain").Text, "plain")
}

func TestTaskLabelIsEscapedAndOnEveryPart(t *testing.T) {
	_, bot := start(t, rig.Keys{"multiSession": true})
	p := bot.PersonIn(1, bot.Group(1))
	p.User.Name = "<b>*Al*"
	p.Ask("/session new fix", "Started")
	p.Ask("@@huge(9000)"+say("END"), "END")
	shown(t, p, "[<b>*Al* · fix]", 3)
}

func TestTaskNamesAndLimits(t *testing.T) {
	_, bot := start(t, rig.Keys{"multiSession": true})
	p := bot.Person(1)
	for _, name := range []string{"", "a b", "../x", "tâche", "--worktree", strings.Repeat("n", 33)} {
		p.Ask("/session new "+name, "1 to 32 letters")
	}
	for i := range 8 {
		p.Ask(fmt.Sprint("/session new t", i), "Started")
	}
	p.Ask("/session new T0", "a task of that name")
	p.Ask("/session new ninth", "8 open tasks")
	p.Ask("/session close t7", "Closed")
	p.Ask("/session current", "default: idle (selected)")
	lacks(t, p.Ask("/sessions", "t6").Text, "t7")
	p.Ask("/sessions all", "t7: closed")
	p.Ask("/session new ninth", "Started")
	p.Ask("/session use t7", "8 open tasks")
	p.Ask("/session new x --worktree", "8 open tasks")
}

func TestTaskCommandsHitOnlyTheirTask(t *testing.T) {
	f, bot := start(t, rig.Keys{"multiSession": true})
	p := bot.Person(1)
	p.Ask("/session new a", "Started")
	inA := p.Ask("@@ask(in-a)", "in-a")
	p.Ask("/session new b", "Started")
	p.Ask("/approve", "No request is waiting")
	p.Ask("@@ask(in-b)", "in-b")
	p.Ask("/deny", "[b] denied")
	hold(f, p, "slow")
	p.Ask("/session close b", "still working")
	p.Ask("/session cancel default", "not running")
	p.Ask("/session cancel", "[b] Stopped")
	contains(t, inA.Text, "[a]", inA.Buttons[0].Command)
	p.Ask(inA.Buttons[0].Command, "[a] allowed")
}

func TestLostTaskSessionIsNeverReplaced(t *testing.T) {
	f, bot := start(t, rig.Keys{"multiSession": true})
	p := bot.Person(1)
	p.Ask("/session new a", "Started")
	session := turn(f, p, "before").Session
	f.Stop()
	f.Agent.Lose(session)
	f.Start()
	p.Ask(say("after"), "was not replaced")
	p.Ask(say("after"), "was not replaced")
	ran(f, "after", 0)
	p.Ask("/clear", "Cleared")
	p.Ask("/retry", "[a] after")
}

func git(f *rig.Fleet, dir string, args ...string) string {
	f.T.Helper()
	cmd := exec.Command("git", append([]string{"-C", dir, "-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Env = f.Env
	output, err := cmd.CombinedOutput()
	if err != nil {
		f.T.Fatalf("git %v: %v\n%s", args, err, output)
	}
	return string(output)
}

func TestWorktreeTasks(t *testing.T) {
	f, bot := start(t, rig.Keys{"multiSession": true})
	p, root := bot.Person(1), f.Workspaces[0]
	p.Ask("/session new -x --worktree", "not the root of a git repository")
	p.Ask("/session current", "default")

	git(f, root, "init")
	git(f, root, "commit", "--allow-empty", "-m", "Start")
	bot.Say(p.Inbound("/session new -x —worktree"))
	p.Ask("@@write(work.txt=precious)"+say("written"), "written")
	tree := f.Agent.Await("written").Cwd
	equal(t, "in the root", tree == root, false)
	equal(t, "status of the main checkout", git(f, root, "status", "--porcelain"), "")

	p.Ask("/session close -x", "Nothing was deleted")
	git(f, tree, "add", "work.txt")
	git(f, tree, "commit", "-m", "Work")
	p.Ask("/session close -x", "stay on the branch")
	if _, err := os.Stat(tree); err == nil {
		t.Error("a clean worktree was kept")
	}
	p.Ask("/session use -x", "now go to")
	equal(t, "folder", turn(f, p, "reopened").Cwd, tree)
	work, err := os.ReadFile(filepath.Join(tree, "work.txt"))
	f.Must(err)
	equal(t, "committed work", string(work), "precious")

	f.Must(os.Remove(filepath.Join(tree, ".git")))
	f.Reload()
	p.Ask(say("misplaced"), "no longer belongs")
	ran(f, "misplaced", 0)
	lacks(t, p.Transcript(), root)
}
