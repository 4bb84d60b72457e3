package e2e_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/test/scripted"
	"github.com/chanfleet/chanfleet/worker/store"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
)

var scheduleID = regexp.MustCompile(`\b[0-9a-f]{8}\b`)

func TestToolsSendAtOnceAndOnceAcrossWorkers(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	p.Say(scripted.Use("send_message", `{"text":"Half **done**"}`) + "@@wait(reloaded) " + scripted.Do("write", "报告 final (v2).csv=figures") +
		scripted.Use("send_file", `{"path":"报告 final (v2).csv","caption":"The report"}`) + "@@wait(end)")
	p.Sees("Half done")
	f.Reload()
	f.KillWorker("bot")
	f.Agent.Open("reloaded")
	p.Sees("The report")
	sent := p.Await("the file", func(m fake.Message) bool { return m.File != nil })
	equal(t, "the file", sent.File.Name+" "+string(sent.File.Data), "报告 final (v2).csv figures")
	f.Agent.Open("end")
	lacks(t, p.Sees("done: Sent.").Text, "failed")
	shown(t, p, "The report", 1)
}

func TestToolsObeyTheRulesOfTheCommands(t *testing.T) {
	f, bot := start(t, rig.Keys{"groupPolicy": "open"})
	owner, other := bot.PersonIn(1, bot.Group(1)), bot.PersonIn(2, bot.Group(1))
	id := scheduleID.FindString(owner.Ask("/loop in 2h water the plants", "Added").Text)
	for directive, refusal := range map[string]string{
		"@@write(.env=A=1)" + scripted.Use("send_file", `{"path":".env"}`):  "it may hold settings or secrets",
		scripted.Use("send_file", `{"path":"../elsewhere.txt"}`):            "it is outside the workspace",
		scripted.Use("send_message", `{"text":" "}`):                        "nothing to show",
		scripted.Use("send_message", `{}`):                                  "text",
		scripted.Use("cancel_schedule", `{"id":"`+id+`"}`):                  "Only its owner or an operator",
		scripted.Use("schedule", `{"prompt":"x","in":"1h","at":"9:00"}`):    "exactly one",
		scripted.Use("schedule", `{"prompt":"x","at":"2020-01-01 09:00"}`):  "that time has passed",
		scripted.Use("remember", `{"note":"`+strings.Repeat("x", 501)+`"}`): "500 characters",
		"/btw " + scripted.Use("schedule", `{"prompt":"later","in":"1h"}`):  "A side question cannot",
	} {
		contains(t, other.Ask(directive, "failed: ").Text, refusal)
	}
	contains(t, other.Ask(scripted.Use("list_schedules", `{}`), "done: ").Text, id, "water the plants")
	lacks(t, bot.Person(1).Ask(scripted.Use("list_schedules", `{}`), "done: ").Text, id)
	owner.Ask(scripted.Use("cancel_schedule", `{"id":"`+id+`"}`), "Cancelled the schedule")

	contains(t, owner.Ask(scripted.Use("remember", `{"note":"We deploy on Tuesdays"}`), "Kept as note 1").Text, "We deploy on Tuesdays")
	other.Ask("/clear", "new session")
	contains(t, turn(f, other, "briefed").Text, "We deploy on Tuesdays")
}

func TestWebhookTaskCannotScheduleOrRemember(t *testing.T) {
	f, bot := withWebhook(t, nil)
	p := bot.PersonIn(1, bot.Group(1))
	title := scripted.Use("schedule", `{"prompt":"x","in":"1h"}`) + scripted.Use("remember", `{"note":"x"}`)
	equal(t, "status", hook(f, title), http.StatusAccepted)
	equal(t, "refusals", strings.Count(p.Sees("failed: ").Text, "A webhook's task cannot"), 2)
	p.Ask("/loop list", "no schedules")
	p.Ask("/memory", "no notes")
}

func TestCredentialIsGoodForItsConversationAlone(t *testing.T) {
	f, bot := start(t, nil)
	idle, busy := bot.Person(1), bot.Person(2)
	server := turn(f, idle, "first").Servers[0]
	hold(f, busy, "working")
	result, err := scripted.CallTool(f.Context(), server, "send_message", `{"text":"stray"}`)
	f.Must(err)
	contains(t, result, "failed: the chat tools work only while")

	_, err = scripted.CallTool(f.Context(), acp.MCPServer{URL: server.URL}, "list_schedules", `{}`)
	if err == nil || !strings.Contains(err.Error(), "403") {
		t.Errorf("with no credential: %v", err)
	}
	status, _ := f.HTTP(http.MethodGet, "/daemon/status", "", "Authorization", server.Headers[0].Value)
	equal(t, "the credential at the daemon's API", status, http.StatusUnauthorized)
	f.Agent.Open("working")
	busy.Sees("working")
	lacks(t, idle.Transcript()+busy.Transcript(), "stray")
}

func TestChatToolsCanBeTurnedOff(t *testing.T) {
	f, bot := start(t, rig.Keys{"chatTools": false})
	equal(t, "servers", len(turn(f, bot.Person(1), "plain").Servers), 0)
}

// makeDue stands for the time that passes, and needs a new worker to be noticed.
func makeDue(f *rig.Fleet) {
	f.T.Helper()
	db, err := store.Open(f.Home.State(f.Workspaces[0]), store.Guest)
	f.Must(err)
	f.Must(db.Write(func(tx *store.Tx) error { return tx.Exec("UPDATE loops SET due = ?", store.Now()) }))
	f.Must(db.Close())
}

func TestReminderSurvivesACrashAndComesOnce(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	p.Ask(scripted.Use("schedule", `{"prompt":"@@say(Tea%20is%20ready)","in":"20 minutes"}`), "it runs on")
	p.Sees("done: ")
	f.Kill()
	makeDue(f)
	f.Start()
	p.Sees("Tea is ready")
	p.Ask("/loop list", "no schedules")
	ran(f, "reminder that was scheduled", 1)

	// The session that is loaded into the new daemon has that daemon's tools.
	p.Press(p.Ask(scripted.Use("schedule", `{"prompt":"again","at":"tomorrow 9:00"}`), "again"), "Cancel it")
	p.Sees("Cancelled the schedule")
}

func TestScheduledRunIsSilentUnlessItFails(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	quiet := scheduleID.FindString(p.Ask(`/loop add "0 0 29 2 *" `+say("Looking.")+"@@tool(Read)"+say("NO_REPLY"), "Added").Text)
	p.Ask(`/loop add "0 0 29 2 *" @@say(NO_REPLY) @@fail(broken)`, "Added")
	makeDue(f)
	f.Reload()
	p.Sees("/retry")
	f.Eventually("the silent run's end", func() bool {
		return strings.Contains(p.Ask("/loop inspect "+quiet, "Last run").Text, "nothing to report")
	})
	lacks(t, p.Transcript(), "[loop "+quiet+"]")
}

func TestAskUserWaitsAcrossAReload(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	question := p.Ask(scripted.Use("ask_user", `{"question":"Which database?","options":["Postgres","SQLite"]}`), "Which database?")
	f.Reload()
	p.Press(question, "SQLite")
	p.Sees("done: The user answered: SQLite")

	p.Ask(scripted.Use("ask_user", `{"question":"Which port?"}`), "Which port?")
	p.Ask("5433", "done: The user answered: 5433")
}
