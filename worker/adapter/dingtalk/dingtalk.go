// Package dingtalk is the adapter for a DingTalk app's robot, in Stream mode.
//
// A direct chat has its user's ID, which is what a proactive send needs.
package dingtalk

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	// maxText is what a card can show. At four bytes each it also fits a proactive send.
	maxText     = 3000
	maxDownload = 100 << 20
	maxUpload   = 20 << 20
	// editEvery is long because card calls use up the organisation's monthly quota.
	editEvery = 5 * time.Second
)

type options struct {
	ClientID     string `json:"clientId"`
	ClientSecret string `json:"clientSecret"`
	BaseURL      string `json:"baseUrl"`
	AtSender     bool   `json:"atSender"`
	Cards        struct {
		toggle
		Status     toggle `json:"statusCard"`
		Permission toggle `json:"permissionCard"`
	} `json:"interactiveCards"`
}

type toggle struct {
	Enabled *bool `json:"enabled"`
}

func (t toggle) on() bool { return t.Enabled == nil || *t.Enabled }

type adapter struct {
	*cards
	api    *api
	log    *slog.Logger
	timing wire.Timing
	keeper wire.Keeper

	atSender, buttons, progress bool
}

// New is the chat.Factory of the "dingtalk" type.
func New(config chat.Config) (chat.Adapter, error) { return NewTimed(config, wire.Timing{}) }

// NewTimed is New with other waits.
func NewTimed(config chat.Config, timing wire.Timing) (chat.Adapter, error) {
	var o options
	if err := wire.DecodeOptions(config, &o); err != nil {
		return nil, err
	}
	if o.ClientID == "" || o.ClientSecret == "" {
		return nil, errors.New(`"clientId" and "clientSecret" are both needed: copy them from the app's page at open-dev.dingtalk.com`)
	}
	api := newAPI(config, o)
	return &adapter{
		cards: &cards{api: api, state: config.State, log: config.Log},
		api:   api, log: config.Log,
		timing:   timing.Or(wire.Timing{KeepAlive: 20 * time.Second, Silence: 50 * time.Second}),
		atSender: o.AtSender,
		buttons:  o.Cards.on() && o.Cards.Permission.on(),
		progress: o.Cards.on() && o.Cards.Status.on(),
	}, nil
}

func (a *adapter) Capabilities() chat.Capabilities {
	can := chat.Capabilities{
		Format:  chat.Format{Markup: chat.DingTalkMarkdown, Limit: maxText, Unit: chat.Runes},
		Buttons: a.buttons, Revises: a.buttons,
		Proactive: true, ProactiveGroups: true,
		MaxDownload: maxDownload,
		MaxUpload:   maxUpload,
	}
	if a.progress {
		can.EditEvery = editEvery
	}
	return can
}

func (a *adapter) Connect(ctx context.Context) (chat.Account, error) {
	if _, err := a.api.token.Get(ctx); err != nil {
		return chat.Account{}, err
	}
	return chat.Account{ID: a.api.clientID, Name: a.api.clientID}, nil
}
