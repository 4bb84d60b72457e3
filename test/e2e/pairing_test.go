package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/test/rig"
)

func startPairing(t *testing.T) (f *rig.Fleet, bot *rig.Bot, operator *rig.Person) {
	t.Helper()
	f, bot = prepare(t, rig.Keys{"senderPolicy": "pairing"})
	f.Channels["bot"]["operators"] = ids(bot, 1)
	f.Start()
	turn(f, bot.Person(1), "hello")
	return f, bot, bot.Person(1)
}

func askForAccess(p *rig.Person) (code string) {
	words := strings.Fields(p.Ask("too early", "to be let in").Text)
	return words[len(words)-1]
}

func TestAnOperatorPairsFromTheChat(t *testing.T) {
	f, bot, operator := startPairing(t)
	colleague, stranger := bot.Person(2), bot.Person(3)
	askForAccess(colleague)
	card := operator.Sees(string(colleague.User.ID))
	operator.Press(card, "Approve")
	colleague.Sees("You are let in")
	turn(f, colleague, "paired")
	operator.Ask(card.Buttons[1].Command, "decided already")

	code := askForAccess(stranger)
	stranger.Say("/pairing approve " + code)
	colleague.Ask("/pairing approve "+code, "Only an operator")
	operator.Press(operator.Sees(code), "Deny")
	stranger.Sees("declined")
	stranger.Say("too early")
	operator.Ask("/pairing", "Nobody is asking")
	ran(f, "too early", 0)
	contains(t, channelOutput(f, "audit", "--kind", "pairing"), "pairing: deny, by ")
	approvals, err := f.API.Workspace("").Channel("bot").PairingApprovals(f.Context())
	f.Must(err)
	equal(t, "the name", approvals.Names[string(colleague.User.ID)], colleague.User.Name)
}

func TestADecisionByAnotherProcessIsTold(t *testing.T) {
	f, bot, _ := startPairing(t)
	a, b, c := bot.Person(2), bot.Person(3), bot.Person(4)
	channelOutput(f, "pairing", "approve", "bot", askForAccess(a))
	a.Sees("You are let in")
	contains(t, channelOutput(f, "pairing", "deny", "bot", askForAccess(b)), "Turned away")
	b.Sees("declined")

	code, channel := askForAccess(c), f.API.Workspace("").Channel("bot")
	_, err := f.API.Stop(f.Context())
	f.Must(err)
	denied, err := channel.DenyPairing(f.Context(), code)
	f.Must(err)
	equal(t, "who was denied", denied.Denied.SenderID, string(c.User.ID))
	_, err = f.API.Set(f.Context(), api.Selection{Mode: api.SelectNames, Names: []string{"bot"}})
	f.Must(err)
	c.Sees("declined")
}

func TestStrangersNeitherLockAColleagueOutNorFloodTheOperator(t *testing.T) {
	f, bot, operator := startPairing(t)
	for n := range 14 {
		askForAccess(bot.Person(10 + n))
	}
	colleague := bot.Person(2)
	code := askForAccess(colleague)
	operator.Sees("Many people")
	contains(t, operator.Ask("/pairing", "Reply /pairing approve CODE").Text, fmt.Sprintf("%s: %s", code, colleague.User.Name))
	equal(t, "requests relayed", strings.Count(operator.Transcript(), "go by the ID"), 10)
	operator.Ask("/pairing approve "+code, "is let in")
	turn(f, colleague, "paired")
}
