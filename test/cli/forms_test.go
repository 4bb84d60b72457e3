package cli

import (
	"testing"

	"github.com/chanfleet/chanfleet/test/rig"
)

func TestWizardWithArrowKeysOnAChinesePlatform(t *testing.T) {
	const down = "\x1b[B"
	s := newShell(t)
	s.Save()
	s.Env = append(s.Env, "TERM=xterm-256color")
	bot := s.unconfigured(rig.Platforms()["dingtalk"]())
	add := s.open("channel", "add", "--pair-later", "--set=baseUrl="+setting(bot, "baseUrl"))
	add.shows("Web chat").press(down + down + down + "\r").shows("Platform: DingTalk")
	add.answer("submit", "")
	add.shows("channel: dingtalk").answer("submit", setting(bot, "clientId"))
	add.shows("Client ID: ").answer("submit", setting(bot, "clientSecret"))
	add.shows("Connected to DingTalk").shows("English").answer("submit", "")
	add.answer("named tasks?", "")
	add.exits(0)
	text{t, s.read(s.Home.Settings())}.has(`"language": "zh-CN"`).lacks("multiSession")
}
