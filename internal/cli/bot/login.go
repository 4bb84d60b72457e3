package bot

import (
	"context"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/chanfleet/chanfleet/internal/catalog"
	"github.com/chanfleet/chanfleet/internal/cli/local"
	"github.com/chanfleet/chanfleet/internal/cli/screen"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/worker/adapter/weixin"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/workspace/settings"
)

// Login obtains and saves a channel's credentials by a QR code, and returns who scanned it.
func Login(ctx context.Context, setup *local.Setup, ch *config.Channel, s *screen.Screen) (chat.UserID, error) {
	if typ, _ := catalog.Find(ch.Type); !typ.Login {
		return "", fmt.Errorf("%q is a %s channel, which has no login: its credentials are in the settings, and `channel doctor` checks them", ch.Name, ch.Type)
	}
	client, err := newClient(setup, ch)
	if err != nil {
		return "", err
	}
	defer client.CloseIdleConnections()
	credentials, err := weixin.Login(ctx, weixin.LoginConfig{
		HTTP:          client,
		BaseURL:       gjson.GetBytes(ch.Options, "baseUrl").String(),
		ClientVersion: gjson.GetBytes(ch.Options, "clientVersion").String(),
		Show: func(content string) {
			if err := s.QR(content); err != nil {
				s.Fail(err)
			}
			s.Say("Scan this with WeChat on your phone, or open %s", content)
		},
		Progress: func(sentence string) { s.Say("%s", sentence) },
		AskCode:  func(ctx context.Context) (string, error) { return s.Ask(ctx, "The digits on your phone", "") },
	})
	if err != nil {
		return "", err
	}
	s.Secrets.Add(credentials.Token)
	return credentials.User, settings.SaveLogin(setup.Home, ch.Name, credentials.Keys())
}
