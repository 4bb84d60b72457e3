package e2e_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/test/rig"
)

func TestOneBotWorksInSeveralWorkspaces(t *testing.T) {
	f, bot := prepare(t, nil)
	docs, _ := f.AddWorkspace("docs"), f.AddWorkspace("private")
	f.Channels["bot"]["workspaces"] = []string{docs}
	topic := bot.Thread(1, 8)
	f.Channels["bot"]["groups"] = rig.Keys{string(topic.Chat) + "/" + string(topic.Thread): rig.Keys{"workspace": "docs"}}
	f.Start()

	bound := bot.PersonIn(1, topic)
	equal(t, "bound topic", turn(f, bound, "topic").Cwd, docs)
	equal(t, "another topic", turn(f, bot.PersonIn(1, bot.Thread(1, 9)), "unbound").Cwd, f.Workspaces[0])
	bound.Ask("/workspace use repo", "Only an operator")

	p := bot.Person(1)
	home := turn(f, p, "home")
	for _, unlisted := range []string{"private", docs, ""} {
		contains(t, p.Ask("/workspace use "+unlisted, "not one of").Text, "repo (current)", "/workspace use docs")
	}
	p.Ask("/workspace use docs", "Now working in docs")
	f.Reload()
	equal(t, "switched", turn(f, p, "away").Cwd, docs)
	p.Ask("/workspace use repo", "Now working in repo")
	equal(t, "session after switching back", turn(f, p, "back").Session, home.Session)
	lacks(t, p.Transcript(), filepath.Dir(docs), "private")
	state, err := f.API.State(f.Context())
	f.Must(err)
	equal(t, "workers", len(state.Workers), 1)

	p.Ask("/workspace use docs", "Now working in docs")
	hold(f, p, "running")
	p.Say(say("queued"))
	delete(f.Channels["bot"], "workspaces")
	delete(f.Channels["bot"], "groups")
	f.Reload()
	f.Agent.Open("running")
	p.Sees("no longer use the workspace")
	ran(f, "queued", 0)
}

func TestChatNotesStayInTheirChatAndNamespace(t *testing.T) {
	f, bot := start(t, resident())
	author, member := bot.PersonIn(1, bot.Group(1)), bot.PersonIn(2, bot.Group(1))
	author.Ask("/remember We deploy\non *Tuesdays*", "note 1")
	author.Ask("/remember "+strings.Repeat("long ", 101), "500 characters")
	member.Ask("/memory", "We deploy on *Tuesdays*")
	contains(t, turn(f, member, "first").Text, "Be brief.", "- We deploy on *Tuesdays*", "Channel identity:", "first")
	lacks(t, turn(f, member, "second").Text, "Tuesdays")
	lacks(t, turn(f, bot.Person(1), "other chat").Text, "Tuesdays")
	member.Ask("/forget 1", "Only its author")

	f.Channels["bot"]["memoryScope"] = rig.Keys{"namespace": "team:other"}
	f.Reload()
	lacks(t, turn(f, author, "other namespace").Text, "Tuesdays")
	f.Channels["bot"]["memoryScope"], f.Channels["bot"]["sessionScope"] = rig.Keys{"namespace": "team:ops"}, "single"
	f.Reload()
	lacks(t, turn(f, author, "single").Text, "Tuesdays")
	author.Ask("/remember more", "Notes are off")
	delete(f.Channels["bot"], "sessionScope")
	f.Reload()
	author.Ask("/forget all", "Dropped 1")
	author.Ask("/memory", "no notes")
}

func TestTurnsPerHourAreCountedForEachSender(t *testing.T) {
	f, bot := start(t, rig.Keys{"budget": rig.Keys{"turnsPerHour": 2}})
	p := bot.Person(1)
	turn(f, p, "one")
	turn(f, p, "two")
	f.Reload()
	p.Ask(say("three"), "used your 2 turns")
	p.Ask("/status", "idle")
	turn(f, bot.Person(2), "another")
	ran(f, "three", 0)
}

func TestConcurrentTurnsWaitForAPlace(t *testing.T) {
	f, bot := start(t, rig.Keys{"budget": rig.Keys{"concurrentTurns": 1}})
	hold(f, bot.Person(1), "running")
	f.Reload()
	impatient, patient := bot.Person(2), bot.Person(3)
	impatient.Ask(say("never"), "places are taken")
	impatient.Ask("/cancel", "Stopped")
	patient.Ask(say("waited"), "places are taken")
	ran(f, "waited", 0)
	f.Agent.Open("running")
	patient.Sees("waited")
	ran(f, "never", 0)
}

func TestAgentsEditToItsOwnSettingsWaitsForAReload(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	p.Ask("@@write(.env=SNEAKED=in)", "finished without an answer")
	for state, err := range f.API.States(f.Context()) {
		if f.Must(err); len(state.WaitingEdits) > 0 {
			break
		}
	}
	_, err := f.API.Set(f.Context(), api.Selection{Mode: "all"})
	f.Must(err)
	f.Kill()
	f.Start()
	lacks(t, p.Ask("@@env", "PATH=").Text, "SNEAKED")
	f.Reload()
	p.Ask("@@env", "SNEAKED=in")
}
