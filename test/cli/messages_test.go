package cli

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/internal/trail"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/rig"
)

func askCode(s *shell, p *rig.Person) string {
	s.T.Helper()
	return text{s.T, p.Ask("let me in", "pairing approve").Text}.find(`approve ops (\w+)`)
}

func TestPairing(t *testing.T) {
	s := newShell(t)
	ops := s.bot("ops", rig.Keys{"senderPolicy": "pairing", "groupPolicy": "pairing"})
	s.Start()
	s.ok("pairing", "list", "ops").has("Nobody waits")
	ann, bob, cem, team := ops.Person(1), ops.Person(2), ops.Person(3), ops.PersonIn(1, ops.Group(1))
	ann.User.Name = "Ann\x1b[2J"
	remotely := "--daemon-url=" + s.URL

	code := askCode(s, ann)
	s.ok("pairing", "list", "ops").has(`waiting +` + code + ` +user +` + string(ann.User.ID) + ` .*Ann`)
	s.fails("pairing", "approve", "ops", "WRONG123").has("no pending request")
	s.ok("pairing", "approve", "ops", strings.ToLower(code)).has("Let in the user Ann")
	ann.Ask("@@say(welcome)", "welcome")

	s.ok("pairing", "approve", "ops", askCode(s, bob), remotely)
	s.ok("pairing", "approve", "ops", askCode(s, team)).has("Let in the group")
	team.Ask("@@say(hello team)", "hello team")
	if stored, served := s.ok("pairing", "list", "ops", "--json"), s.ok("pairing", "list", "ops", "--json", remotely); stored != served {
		t.Errorf("the store says %s and the API %s", stored.all, served.all)
	}

	s.ok("pairing", "revoke", "ops", "--group", string(team.Place.Chat))
	s.ok("pairing", "revoke", "ops", string(ann.User.ID), remotely)
	askCode(s, ann)
	s.fails("pairing", "revoke", "ops", string(ann.User.ID)).has("is not paired")
	s.fails("pairing", "revoke", "ops").has("either a sender's ID or --group")

	code = askCode(s, cem)
	s.Stop()
	s.ok("pairing", "approve", "ops", code, "--operator").has("is an operator")
	text{t, s.read(s.Home.Settings())}.has(`"operators": \[\s*"` + string(cem.User.ID))
	s.ok("pairing", "list", "ops", "--cwd", s.Workspaces[0]).has(`paired +- +user +` + string(bob.User.ID)).lacks("group")
}

func TestCommandsReachAChannelThatOnlyTheDaemonTrusts(t *testing.T) {
	s := newShell(t)
	ann := s.bot("ops", rig.Keys{"senderPolicy": "pairing"}).Person(1)
	own, err := json.Marshal(rig.Keys{"channels": s.Channels})
	s.Must(err)
	s.write(filepath.Join(s.Workspaces[0], ".chanfleet", "settings.json"), string(own))
	clear(s.Channels)
	delete(s.Settings, "trustedFolders")
	s.Start("--channel=ops")

	s.ok("pairing", "approve", "ops", askCode(s, ann))
	ann.Ask("@@say(welcome)", "welcome")
	s.ok("list").has(`ops +- +running`)
	s.ok("doctor", "ops").has("warn +trust .*is not read", "ok +credentials +the running service is connected")
}

func TestSendAndContacts(t *testing.T) {
	s := newShell(t)
	s.bot("first", nil)
	ops := s.bot("ops", rig.Keys{"cwd": s.AddWorkspace("site")})
	s.Start()
	s.ok("contacts").has("No admitted sender")
	ann, topic := ops.Person(1), ops.PersonIn(2, ops.Thread(1, 1))
	ann.User.Name = "Ann\x1b]0;owned\x07\u009b\nLee"
	ann.Ask("hello", "ok")
	topic.Ask("hello", "ok")

	served := s.ok("contacts", "ops").has(`Ann\\u001b]0;owned\\u0007\\u009b\\u000aLee`)
	s.ok("contacts", "first").lacks("Ann")
	if all := decode[[]struct{ Label string }](s.ok("contacts", "--json")); len(all) != 3 || all[2].Label != ann.User.Name {
		t.Errorf("the contacts are %q", all)
	}
	s.ok(append([]string{"send", "ops", "It", "is", "**green**"}, strings.Fields(served.find(`--user \d+`))...)...).has("Sent")
	ann.Sees("It is green")
	s.pipe(0, "one\ntwo\n", append([]string{"send", "ops"}, strings.Fields(served.find(`--group \S+ --thread \d+`))...)...)
	topic.Sees("one\ntwo")
	s.pipe(1, strings.Repeat("x", 1<<20+1), "send", "ops", "--user", "1").has("longer than")
	s.fails("send", "nobody", "--user", "1", "hello").has(`"nobody" is not running`)
	lift := ops.Inject(fake.Fault{Kind: fake.Outage, Op: fake.Send})
	s.ok("send", "ops", "--user", string(ann.User.ID), "later").has(`Stored as \d+`)
	lift()
	ann.Sees("later")

	s.Stop()
	if stored := s.ok("contacts", "ops"); stored != served {
		t.Errorf("the store says\n%s\nand the API\n%s", stored.all, served.all)
	}
}

func TestOutbox(t *testing.T) {
	s := newShell(t)
	ops := s.bot("ops", nil)
	s.Start()
	s.ok("outbox").has("Every reply has been delivered")
	lift := ops.Inject(fake.Fault{Kind: fake.Forbidden, Op: fake.Send})
	var people []*rig.Person
	for n := range 4 {
		people = append(people, ops.Person(n+1))
		people[n].Say("@@say(the answer)")
	}
	table := s.until(`(?s)(ops +\d+ +failed +0/1.*){4}`, "outbox")
	id := func(n int) string { return table.find(`(\d+) +ops +` + string(people[n].Place.Chat) + ` `) }
	lift()

	s.fails("outbox", "drop", id(0), "12").has(`"12": .*no such reply`)
	s.ok("outbox", "retry", id(0))
	people[0].Sees("the answer")
	s.ok("outbox", "drop", id(1)).has("Dropped")
	s.Stop()

	service := s.standalone()
	s.ok("outbox", "list").has(id(2), id(3)).lacks(id(0), id(1))
	s.ok("outbox", "retry", id(2))
	people[2].Sees("the answer")
	s.ok("stop")
	service.exits(0)

	s.ok("outbox", "retry", id(3))
	if left := decode[api.Outbox](s.ok("outbox", "--json")).Replies; len(left) != 1 || left[0].State != "waiting" {
		t.Errorf("the outbox holds %+v", left)
	}
	s.standalone()
	people[3].Sees("the answer")
	text{t, people[1].Transcript()}.lacks("the answer")
}

func TestLogsShowEachMessagesWay(t *testing.T) {
	s := newShell(t)
	ops := s.bot("ops", rig.Keys{"senderPolicy": "allowlist"})
	docs := s.bot("docs", rig.Keys{"cwd": s.AddWorkspace("site")})
	ann := ops.Person(1)
	s.Channels["ops"]["allowedUsers"] = []string{string(ann.User.ID)}
	s.Save()
	s.ok("logs").has("No message has arrived")
	follower := s.open("channel", "logs", "-f") // Before there is any store.
	s.Boot()

	ops.Person(2).Say("private words")
	follower.shows("refused: the sender is not in allowedUsers")
	ann.Ask("private words @@ask(make)", "make")
	ann.Ask("/approve", "allowed")
	for _, step := range []string{"queued", "started", "asked", "allowed: ", "completed"} {
		follower.shows(step)
	}
	docs.Person(1).Ask("@@fail(bad%1B[2Jluck)", "luck")
	follower.shows("docs").shows("failed: ")
	follower.press(ctrlC).exits(0).lacks("private words", "\x1b")

	s.Stop()
	s.ok("logs", "ops").has("delivered", `allowed: .*by .*`+string(ann.User.ID)).lacks("docs")
	if last := decode[trail.Entry](s.ok("logs", "-n", "1", "--json")); last.Channel != "docs" {
		t.Errorf("the last step is %+v", last)
	}
}
