package e2e_test

import (
	"bufio"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/rig"
)

func TestEarlierSessionsAreListedAndResumed(t *testing.T) {
	f, bot := start(t, nil)
	p, other := bot.Person(1), bot.Person(2)
	p.Ask("/resume", "no earlier session")
	first := turn(f, p, "first")
	p.Ask("/clear", "Cleared")
	second := turn(f, p, "second")
	p.Ask("/clear", "Cleared")
	f.Stop()
	f.Start()
	list := p.Ask("/resume", "continues one")
	contains(t, list.Text, "1. "+say("second"), "2. "+say("first"))

	other.Ask("/resume", "no earlier session")
	other.Ask("/resume 1", "no such session")
	other.Ask("/resume "+first.Session, "no such session")

	p.Ask("/resume 2", "Resumed")
	equal(t, "session", hold(f, p, "back").Session, first.Session)
	p.Ask("/resume 1", "is working")
	f.Agent.Open("back")
	p.Sees("back")
	p.Press(list, "1")
	p.Sees("Resumed")
	equal(t, "session", turn(f, p, "forth").Session, second.Session)
	lacks(t, p.Ask("/resume", say("first")).Text, "second")
}

// replier returns a way to reply to a message, which gives the session that the reply reached.
func replier(f *rig.Fleet) func(p *rig.Person, to fake.Message, name string) string {
	return func(p *rig.Person, to fake.Message, name string) string {
		f.T.Helper()
		p.Ask("/who", string(p.User.ID)) // Parts go out in order, so the answer's delivery is recorded by then.
		in := p.Inbound(say(name))
		in.Quote = &to
		p.Send(in)
		p.Sees(name)
		return f.Agent.Await(say(name)).Session
	}
}

func TestAReplyReachesAWebhookOrAScheduleOfOnesOwn(t *testing.T) {
	f, bot := withWebhook(t, nil)
	p, other, reply := bot.PersonIn(2, bot.Group(1)), bot.PersonIn(3, bot.Group(1)), replier(f)
	hook(f, say("red"))
	equal(t, "a reply to the webhook", reply(other, other.Sees("red"), "why"), f.Agent.Await(say("red")).Session)

	p.Ask(`/loop add "0 0 29 2 *" @@say(night)@@say(ly)`, "Added")
	makeDue(f)
	f.Reload()
	answer, session := p.Sees("nightly"), f.Agent.Await(say("night")).Session
	equal(t, "its owner's reply", reply(p, answer, "more"), session)
	equal(t, "another person reaches it", reply(other, answer, "nosy") == session, false)
}

func TestAReplyGoesToTheSessionThatAnswered(t *testing.T) {
	f, bot := start(t, rig.Keys{"multiSession": true})
	p, other := bot.PersonIn(1, bot.Group(1)), bot.PersonIn(2, bot.Group(1))
	reply := replier(f)
	ordinary := p.Ask(say("plain"), "plain")
	p.Ask("/session new a", "Started")
	inTask := p.Ask(say("tasked"), "tasked")
	p.Ask("/session new b", "Started")
	f.Reload()
	task := f.Agent.Await("tasked").Session
	equal(t, "a reply to the task", reply(p, inTask, "one"), task)
	equal(t, "a reply to the ordinary conversation", reply(p, ordinary, "two"), f.Agent.Await("plain").Session)
	equal(t, "another person reaches the task", reply(other, inTask, "three") == task, false)
	p.Ask("/session close a", "Closed")
	equal(t, "a closed task is reached", reply(p, inTask, "four") == task, false)
}

// attachable starts a fleet whose agent has a terminal program. That tells how it was called, and ends with its input.
func attachable(t *testing.T) (*rig.Fleet, *rig.Bot) {
	f, bot := prepare(t, nil)
	agent := f.Agent.Config()
	program := filepath.Join(t.TempDir(), "qwen")
	f.Must(os.WriteFile(program, []byte("#!/bin/sh\nif [ $1 = --resume ]; then echo \"opened $* in $PWD\"; exec cat; fi\nexec "+agent.Command+" \"$@\"\n"), 0o700))
	f.Settings["agent"] = rig.Keys{"command": program, "args": agent.Args, "env": agent.Env}
	f.Start()
	return f, bot
}

func TestATerminalBorrowsAChatsSession(t *testing.T) {
	f, bot := attachable(t)
	p := bot.Person(1)
	session := hold(f, p, "running").Session
	terminal := f.Command("channel", "attach", "bot", "--", "--more")
	input, inErr := terminal.StdinPipe()
	output, err := terminal.StdoutPipe()
	f.Must(errors.Join(inErr, err, terminal.Start()))
	lines := bufio.NewScanner(output)
	prints := func(want string) {
		t.Helper()
		if lines.Scan(); !strings.Contains(lines.Text(), want) {
			t.Fatalf("the terminal shows %q, want %q", lines.Text(), want)
		}
	}
	prints("Waiting for the agent")
	f.Agent.Open("running")
	prints("Opening")
	prints("opened --resume " + session + " --more in " + f.Workspaces[0])

	second, _ := f.Command("channel", "attach").CombinedOutput()
	contains(t, string(second), "open in another terminal")
	p.Ask(say("meanwhile"), "open in a terminal")
	turn(f, bot.Person(2), "another")
	several, _ := f.Command("channel", "attach").CombinedOutput()
	contains(t, string(several), "2 sessions", session)
	f.Stop()
	f.Start()
	p.Sees("open in a terminal")
	ran(f, "meanwhile", 0)

	f.Must(input.Close())
	prints("The chat has the session again")
	f.Must(terminal.Wait())
	p.Sees("meanwhile")
	equal(t, "session", f.Agent.Await("meanwhile").Session, session)
}
