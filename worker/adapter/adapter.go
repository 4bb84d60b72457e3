// Package adapter finds the adapter for a channel's type.
package adapter

import (
	"fmt"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/worker/adapter/dingtalk"
	"github.com/chanfleet/chanfleet/worker/adapter/feishu"
	"github.com/chanfleet/chanfleet/worker/adapter/telegram"
	"github.com/chanfleet/chanfleet/worker/adapter/web"
	"github.com/chanfleet/chanfleet/worker/adapter/wecom"
	"github.com/chanfleet/chanfleet/worker/adapter/weixin"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// For returns the factory of a channel's adapter.
func For(channel *config.Channel) chat.Factory {
	switch channel.Type {
	case "dingtalk":
		return dingtalk.New
	case "feishu":
		return feishu.New
	case "wecom":
		return wecom.New
	case "weixin":
		return weixin.New
	case "telegram":
		return telegram.New
	case "web":
		return web.New
	default:
		return func(chat.Config) (chat.Adapter, error) {
			return nil, &chat.Error{Fault: chat.Refused, Err: fmt.Errorf("no adapter has the type %q", channel.Type)}
		}
	}
}
