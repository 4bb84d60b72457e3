package e2e_test

import (
	"net/http"
	"testing"

	"github.com/chanfleet/chanfleet/test/rig"
)

// On Feishu a person's ID is not that of their direct chat.
func TestWebhookSentToAPersonIsControlledFromTheirChat(t *testing.T) {
	t.Parallel()
	f := rig.New(t)
	bot := f.Add("bot", rig.Platforms()["feishu"](), nil)
	f.Channels["bot"]["operators"] = ids(bot, 1, 2)
	f.Channels["bot"]["webhooks"] = rig.Keys{"sources": rig.Keys{"ci": rig.Keys{
		"secret": hookSecret, "targets": rig.Keys{"ops": rig.Keys{"chatId": bot.User(1).ID}},
	}}}
	f.Start()
	p := bot.Person(1)
	equal(t, "status", hook(f, "@@ask(deploy)"), http.StatusAccepted)
	asked := p.Sees("asks permission")
	bot.Person(2).Ask(asked.Buttons[0].Command, "expired")
	p.Ask("/approve", "allowed")

	equal(t, "status", hook(f, "@@wait(gate)"), http.StatusAccepted)
	f.Agent.Await("@@wait(gate)")
	p.Ask("/cancel", "Stopped")

	equal(t, "status", hook(f, "@@fail(broken)"), http.StatusAccepted)
	p.Press(p.Sees("broken"), "Retry")
	p.Sees("broken")
}

func TestCancelWithOtherWordsDoesNotClaimThatNothingRuns(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	hold(f, p, "slow")
	contains(t, p.Ask("/cancel now", "running").Text, "/cancel alone")
	p.Ask("/cancel", "Stopped")
}

func TestScheduleTakesItsZoneAsPeopleWriteIt(t *testing.T) {
	_, bot := start(t, nil)
	p := bot.Person(1)
	for _, args := range []string{"--tz=Asia/Tokyo hello", "–tz Asia/Tokyo hello", "hello --tz Asia/Tokyo"} {
		contains(t, p.Ask(`/loop add "0 9 29 2 *" `+args, "Added").Text, "09:00 Asia/Tokyo")
	}
	lacks(t, p.Ask("/loop list", "hello").Text, "tz")
}
