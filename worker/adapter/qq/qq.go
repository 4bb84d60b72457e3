// Package qq is the adapter for a QQ bot's direct chats and groups, over the gateway.
//
// A direct chat has its user's OpenID. The reply handle names the message or press
// that is being answered, which QQ honours only a few times and not for long.
package qq

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/worker/adapter/gateway"
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	maxText     = 2000
	maxDownload = 100 << 20
	// maxUpload is low because a file travels as base64 within JSON.
	maxUpload = 10 << 20
)

type adapter struct {
	gateway.Client
	api      *api
	buttons  bool
	language lang.Language
}

// New is the chat.Factory of the "qq" type.
func New(config chat.Config) (chat.Adapter, error) { return NewTimed(config, wire.Timing{}) }

// NewTimed is New with other waits.
func NewTimed(config chat.Config, timing wire.Timing) (chat.Adapter, error) {
	options := struct {
		AppID   string `json:"appID"`
		Secret  string `json:"appSecret"`
		Sandbox bool   `json:"qqSandbox"`
		Buttons bool   `json:"buttons"`
		BaseURL string `json:"baseUrl"`
	}{Buttons: true}
	if err := wire.DecodeOptions(config, &options); err != nil {
		return nil, err
	}
	if options.AppID == "" || options.Secret == "" {
		return nil, errors.New(`"appID" and "appSecret" are both needed: copy them from the bot's page at q.qq.com`)
	}
	public, own := "https://api.sgroup.qq.com", strings.TrimRight(options.BaseURL, "/")
	if options.Sandbox {
		public = "https://sandbox.api.sgroup.qq.com"
	}
	api := &api{
		http: config.HTTP, appID: options.AppID, secret: options.Secret,
		base: cmp.Or(own, public), tokenBase: cmp.Or(own, "https://bots.qq.com"),
	}
	api.token = wire.NewToken(api.fetchToken, config.Hide)
	return &adapter{
		api: api, buttons: options.Buttons, language: lang.Language(config.Language),
		Client: gateway.Client{Dialect: events{api, options.Buttons}, HTTP: config.HTTP, Log: config.Log, Timing: timing},
	}, nil
}

// Capabilities leaves out progress, which would use up the few replies that QQ allows.
func (a *adapter) Capabilities() chat.Capabilities {
	return chat.Capabilities{
		Format:    chat.Format{Markup: chat.Markdown, Limit: maxText, Unit: chat.UTF16},
		Buttons:   a.buttons,
		Proactive: true, ProactiveGroups: true,
		MaxDownload: maxDownload,
		MaxUpload:   maxUpload,
	}
}

func (a *adapter) Connect(ctx context.Context) (chat.Account, error) {
	var me struct {
		Name string `json:"username"`
	}
	if err := a.api.call(ctx, "/users/@me", wire.Request{}, &me); err != nil {
		return chat.Account{}, err
	}
	return chat.Account{ID: a.api.appID, Name: cmp.Or(me.Name, a.api.appID)}, nil
}
