// Package adapter finds the adapter for a channel's type.
package adapter

import (
	"fmt"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/worker/adapter/dingtalk"
	"github.com/chanfleet/chanfleet/worker/adapter/discord"
	"github.com/chanfleet/chanfleet/worker/adapter/feishu"
	"github.com/chanfleet/chanfleet/worker/adapter/github"
	"github.com/chanfleet/chanfleet/worker/adapter/gitlab"
	"github.com/chanfleet/chanfleet/worker/adapter/plugin"
	"github.com/chanfleet/chanfleet/worker/adapter/qq"
	"github.com/chanfleet/chanfleet/worker/adapter/slack"
	"github.com/chanfleet/chanfleet/worker/adapter/telegram"
	"github.com/chanfleet/chanfleet/worker/adapter/web"
	"github.com/chanfleet/chanfleet/worker/adapter/wecom"
	"github.com/chanfleet/chanfleet/worker/adapter/weixin"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// For returns the factory of a channel's adapter.
func For(channel *config.Channel) chat.Factory {
	if len(channel.Command) > 0 {
		return plugin.Factory(channel.Command)
	}
	builtIn := map[string]chat.Factory{
		"dingtalk": dingtalk.New,
		"discord":  discord.New,
		"feishu":   feishu.New,
		"github":   github.New,
		"gitlab":   gitlab.New,
		"qq":       qq.New,
		"slack":    slack.New,
		"telegram": telegram.New,
		"web":      web.New,
		"wecom":    wecom.New,
		"weixin":   weixin.New,
	}
	return func(settings chat.Config) (chat.Adapter, error) {
		build, ok := builtIn[channel.Type]
		if !ok {
			return nil, &chat.Error{Fault: chat.Refused, Err: fmt.Errorf("no adapter has the type %q", channel.Type)}
		}
		built, err := build(settings)
		if err != nil { // It has only read its settings, so trying again would not help.
			return nil, &chat.Error{Fault: chat.Refused, Err: err}
		}
		return built, nil
	}
}
