package rig

import (
	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/dingtalk"
	"github.com/chanfleet/chanfleet/test/fake/discord"
	"github.com/chanfleet/chanfleet/test/fake/feishu"
	"github.com/chanfleet/chanfleet/test/fake/github"
	"github.com/chanfleet/chanfleet/test/fake/gitlab"
	"github.com/chanfleet/chanfleet/test/fake/qq"
	"github.com/chanfleet/chanfleet/test/fake/slack"
	"github.com/chanfleet/chanfleet/test/fake/telegram"
	"github.com/chanfleet/chanfleet/test/fake/wecom"
	"github.com/chanfleet/chanfleet/test/fake/weixin"
)

// Platforms starts the fake of each remote channel type.
func Platforms() map[string]func() fake.Platform {
	return map[string]func() fake.Platform{
		"dingtalk": func() fake.Platform { return dingtalk.Start(dingtalk.Options{}) },
		"discord":  func() fake.Platform { return discord.Start(discord.Options{}) },
		"feishu":   func() fake.Platform { return feishu.Start(feishu.Options{}) },
		"github":   func() fake.Platform { return github.Start(github.Options{}) },
		"gitlab":   func() fake.Platform { return gitlab.Start(gitlab.Options{}) },
		"qq":       func() fake.Platform { return qq.Start(qq.Options{}) },
		"slack":    func() fake.Platform { return slack.Start(slack.Options{}) },
		"telegram": func() fake.Platform { return telegram.Start(telegram.Options{}) },
		"wecom":    func() fake.Platform { return wecom.Start(wecom.Options{}) },
		"weixin":   func() fake.Platform { return weixin.Start(weixin.Options{}) },
	}
}
