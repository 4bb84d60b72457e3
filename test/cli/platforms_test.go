package cli

import (
	"fmt"
	"testing"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/dingtalk"
	"github.com/chanfleet/chanfleet/test/fake/discord"
	"github.com/chanfleet/chanfleet/test/fake/feishu"
	"github.com/chanfleet/chanfleet/test/fake/github"
	"github.com/chanfleet/chanfleet/test/fake/gitlab"
	"github.com/chanfleet/chanfleet/test/fake/qq"
	"github.com/chanfleet/chanfleet/test/fake/slack"
	"github.com/chanfleet/chanfleet/test/fake/wecom"
)

// Some of these platforms deliver an unacknowledged message again, and some never do.
func TestOwnersFirstMessageIsAnsweredOnce(t *testing.T) {
	t.Parallel()
	for _, platform := range []fake.Platform{
		dingtalk.Start(dingtalk.Options{}), discord.Start(discord.Options{}), feishu.Start(feishu.Options{}), github.Start(github.Options{}),
		gitlab.Start(gitlab.Options{}), qq.Start(qq.Options{}), slack.Start(slack.Options{}), wecom.Start(wecom.Options{}),
	} {
		t.Run(platform.Type(), func(t *testing.T) {
			s := newShell(t)
			s.Save()
			bot := s.unconfigured(platform)
			args := []string{"add", "ops", "--type", bot.Type(), "--set", "dispatchMode=followup"}
			for key, value := range bot.Settings() {
				args = append(args, "--set", fmt.Sprint(key, "=", value))
			}
			add, owner := s.open("channel", args...), bot.Person(1)
			add.shows("Waiting...")
			bot.Say(owner.Inbound("@@say(kept)"))
			add.answer("Is that you?", "y")
			add.exits(0)

			s.standalone()
			owner.Sees("kept")
			// Discord and QQ repeat only within a session, and drop what is sent before a new one.
			if bot.Traits().Redelivery && bot.Type() != "discord" && bot.Type() != "qq" {
				owner.Ask("@@say(next)", "next") // It comes after the first one's second delivery.
			}
			if runs := len(s.Agent.Prompts("kept")); runs != 1 {
				t.Errorf("the first message ran %d times", runs)
			}
		})
	}
}
