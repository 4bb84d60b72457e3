package e2e_test

import (
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/rig"
)

func TestOneMentionCoversAnAlbumInAGroup(t *testing.T) {
	f, bot := prepare(t, nil)
	in := bot.PersonIn(1, bot.Group(1)).Inbound("compare")
	in.Files = []fake.File{photo, photo, photo}
	bot.Say(in)
	f.Start()
	equal(t, "images", len(f.Agent.Await("compare").Images), 3)
}

func TestOneMentionCoversACutUpTextInAGroup(t *testing.T) {
	f, bot := prepare(t, nil)
	p := bot.PersonIn(1, bot.Group(1))
	bot.Say(p.Inbound("start " + strings.Repeat("a", 4050)))
	bot.Say(fake.Inbound{From: bot.User(2), In: p.Place, Text: "another sender"})
	bot.Say(fake.Inbound{From: p.User, In: p.Place, Text: "the rest"})
	bot.Say(fake.Inbound{From: p.User, In: p.Place, Text: "chatter"})
	f.Start()
	contains(t, f.Agent.Await("start").Text, "the rest")
	turn(f, p, "last")
	ran(f, "another sender", 0)
	ran(f, "chatter", 0)
}

func TestAgentCommandKeepsItsFileAndLeavesTheHistory(t *testing.T) {
	f, bot := start(t, rig.Keys{"groupHistoryLimit": 5})
	p := bot.PersonIn(1, bot.Group(1))
	earlier := p.Ask(say("quoted"), "quoted")
	p.Send(fake.Inbound{From: p.User, In: p.Place, Text: "overheard"})
	in := p.Inbound("/review this")
	in.Files, in.Quote = []fake.File{{Name: "patch.diff", MIME: "text/plain", Data: []byte("+x")}}, &earlier
	p.Send(in)
	contains(t, f.Agent.Await("/review").Text, "/review this", "quoted", "patch.diff")
	contains(t, turn(f, p, "next").Text, "overheard")
}

func TestSideQuestionKeepsItsQuote(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	earlier := p.Ask(say("puzzling"), "puzzling")
	in := p.Inbound("/btw what does this mean?")
	in.Quote = &earlier
	p.Send(in)
	contains(t, f.Agent.Await("what does this mean").Text, "puzzling")
}
