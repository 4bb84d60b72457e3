package e2e_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/feishu"
	"github.com/chanfleet/chanfleet/test/fake/slack"
	"github.com/chanfleet/chanfleet/test/fake/telegram"
	"github.com/chanfleet/chanfleet/test/fake/weixin"
	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/test/scripted"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// onPlatform starts a daemon with one bot.
func onPlatform(t *testing.T, platform fake.Platform, keys rig.Keys) (*rig.Fleet, *rig.Bot) {
	t.Parallel()
	f := rig.New(t)
	bot := f.Add("bot", platform, keys)
	f.Start()
	bot.AwaitListening()
	return f, bot
}

func TestAnUnknownKindOfMessageIsAnsweredOnEveryPlatform(t *testing.T) {
	onEveryPlatform(t, nil, func(t *testing.T, _ *rig.Fleet, bot *rig.Bot) {
		if !bot.Traits().UnknownKinds {
			t.Skip("the platform has only text")
		}
		p := bot.Person(1)
		in := p.Inbound("")
		in.UnknownKind = true
		p.Send(in)
		p.Sees("I cannot read that message")
	})
}

func TestSlackTeachesCommandsThatItDelivers(t *testing.T) {
	_, bot := onPlatform(t, slack.Start(slack.Options{}), nil)
	p := bot.Person(1)
	help := p.Ask("!help", "!status").Text
	if swallowed := regexp.MustCompile(`(^|\s)/[a-z]+`).FindAllString(help, -1); swallowed != nil {
		t.Errorf("the help teaches %q", swallowed)
	}
	contains(t, p.Ask(scripted.Do("ask", "cat /status"), "cat /status").Text, "!approve")
	p.Ask("!approve", "allowed")
	p.Ask(scripted.Do("say", "GET /status"), "GET /status")
}

func TestSlackThreadReachesTheAgent(t *testing.T) {
	f, bot := onPlatform(t, slack.Start(slack.Options{}), rig.Keys{"groupPolicy": "open"})
	in := bot.Group(1)
	in.Thread = chat.ThreadID(bot.Say(fake.Inbound{From: bot.User(2), In: in, Text: "the deploy failed"}))
	contains(t, turn(f, bot.PersonIn(1, in), "summary").Text, "Earlier in this thread", `"User2"`, "the deploy failed")
}

func TestTelegramGetsACommandMenu(t *testing.T) {
	server := telegram.Start(telegram.Options{})
	f, _ := onPlatform(t, server, nil)
	f.Eventually("a menu", func() bool { return server.Menu.Load() != nil })
	if menu := *server.Menu.Load(); !slices.ContainsFunc(menu, func(c telegram.Command) bool { return c.Name == "cancel" }) {
		t.Errorf("the menu is %+v", menu)
	}
}

func TestWeChatTextThatIsAlwaysHeldDoesNotBlockItsChat(t *testing.T) {
	server := weixin.Start(weixin.Options{MaxText: 200})
	f, bot := onPlatform(t, server, nil)
	p, long := bot.Person(1), strings.Repeat("x", 300)
	p.Say(say(long))
	for tries := 1; tries <= 2; tries++ {
		// A message that comes while the send is under way would not count as a try.
		f.Eventually("a hold", func() bool { return strings.Count(f.Log(), "state=held") >= tries })
		p.Say(say("next"))
	}
	p.Await("the text as a file", func(m fake.Message) bool { return m.File != nil && string(m.File.Data) == long })
	p.Ask(say("free"), "free")
}

func TestFeishuAnswerOutlastsAnAuditAndAChatWithoutCards(t *testing.T) {
	_, bot := onPlatform(t, feishu.Start(feishu.Options{Audit: true, NoCards: true}), nil)
	p := bot.Person(1)
	p.Ask(say("as text"), "as text")
	p.Say(say("write to ops@example.com"))
	p.Await("the text as a file", func(m fake.Message) bool {
		return m.File != nil && strings.Contains(string(m.File.Data), "ops@example.com")
	})
}
