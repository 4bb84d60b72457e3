package e2e_test

import (
	"strings"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/test/fake/telegram"
	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/worker/store"
)

// These cases are about what was stored earlier, and meets a later state.

func TestEachOutageOffersItsOwnBacklog(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	sayLate := func(text string) {
		bot.Platform.(*telegram.Server).SayWith(p.Inbound(text), telegram.Fields{"date": time.Now().Add(-2 * time.Hour).Unix()})
		p.Ask("/status", "Session")
	}
	sayLate(say("monday"))
	db, err := store.Open(f.Home.State(f.Workspaces[0]), store.Guest)
	f.Must(err)
	f.Must(db.Write(func(tx *store.Tx) error {
		return tx.Exec("UPDATE inbox SET parked = parked - ?", (24 * time.Hour).Milliseconds())
	}))
	f.Must(db.Close())
	sayLate(say("tuesday"))
	shown(t, p, "too long ago", 2)
	p.Ask("/retry", "tuesday")
	ran(f, "monday", 0)
}

func TestRevokedSendersWaitingMessagesDoNotRun(t *testing.T) {
	f, bot := start(t, rig.Keys{"senderPolicy": "pairing"})
	p, channel := bot.Person(1), f.API.Workspace("").Channel("bot")
	words := strings.Fields(p.Ask("hello", "channel pairing approve bot").Text)
	_, err := channel.ApprovePairing(f.Context(), words[len(words)-1])
	f.Must(err)
	hold(f, p, "running")
	p.Say(say("queued") + say(" access"))
	_, err = channel.RevokePairing(f.Context(), api.PairingRevocation{SenderID: string(p.User.ID)})
	f.Must(err)
	f.Agent.Open("running")
	p.Sees("access")
	ran(f, "queued", 0)
}

func TestBindingAGroupOverridesAMembersEarlierChoice(t *testing.T) {
	f, bot := prepare(t, nil)
	docs, group := f.AddWorkspace("docs"), bot.Group(1)
	f.Channels["bot"]["workspaces"], f.Channels["bot"]["operators"] = []string{docs}, ids(bot, 2)
	f.Start()
	member, operator := bot.PersonIn(1, group), bot.PersonIn(2, group)
	member.Ask("/workspace use repo", "Now working")
	operator.Say("/workspace use repo")
	f.Channels["bot"]["groups"] = rig.Keys{string(group.Chat): rig.Keys{"workspace": "docs"}}
	f.Reload()
	equal(t, "the member's folder", turn(f, member, "bound").Cwd, docs)
	equal(t, "the operator's folder", turn(f, operator, "free").Cwd, f.Workspaces[0])
}

func TestReloadLetsNoWaitingMessageSteer(t *testing.T) {
	f, bot := prepare(t, rig.Keys{"dispatchMode": "steer", "sessionScope": "chat_thread"})
	p, other := bot.PersonIn(1, bot.Group(1)), bot.PersonIn(2, bot.Group(1))
	bot.Say(p.Inbound("@@wait(gate)" + say("first")))
	bot.Say(other.Inbound(say("second")))
	bot.Say(p.Inbound(say("third")))
	f.Start()
	f.Agent.Await("first")
	f.Reload()
	p.Ask("/status", "Session")
	f.Agent.Open("gate")
	p.Sees("third")
	contains(t, p.Transcript(), "first", "second", "third")
}

func TestRetriesCountAgainstTheBudget(t *testing.T) {
	f, bot := start(t, rig.Keys{"budget": rig.Keys{"turnsPerHour": 2}})
	p := bot.Person(1)
	p.Ask("@@fail(broken)", "/retry")
	p.Ask("/retry", "/retry")
	contains(t, p.Ask("/retry", "/retry").Text, "used your 2 turns")
	ran(f, "broken", 2)
}
