// Package discord is the adapter for a Discord bot, over the gateway.
//
// A direct chat has its user's ID, and the reply handle is the channel behind it.
// A thread has its parent channel as Chat, so that settings can name channels.
package discord

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/worker/adapter/gateway"
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// Discord's limits.
const (
	maxText     = 2000
	maxDownload = 500 << 20
	maxUpload   = 10 << 20
)

type adapter struct {
	gateway.Client
	api    *api
	events *events
}

// New is the chat.Factory of the "discord" type.
func New(config chat.Config) (chat.Adapter, error) { return NewTimed(config, wire.Timing{}) }

// NewTimed is New with other waits.
func NewTimed(config chat.Config, timing wire.Timing) (chat.Adapter, error) {
	var options struct {
		Token   string `json:"token"`
		BaseURL string `json:"baseUrl"`
	}
	if err := wire.DecodeOptions(config, &options); err != nil {
		return nil, err
	}
	token := strings.TrimPrefix(options.Token, "Bot ")
	if token == "" {
		return nil, errors.New(`"token" is empty: get one from the Bot page of your application at discord.com/developers`)
	}
	config.Hide(token)
	api := &api{http: config.HTTP, token: token, base: strings.TrimRight(cmp.Or(options.BaseURL, "https://discord.com"), "/") + "/api/v10"}
	events := &events{api: api, directory: newDirectory(api), language: lang.Language(config.Language)}
	return &adapter{
		api: api, events: events,
		Client: gateway.Client{Dialect: events, Query: "?v=10&encoding=json", HTTP: config.HTTP, Log: config.Log, Timing: timing},
	}, nil
}

func (*adapter) Capabilities() chat.Capabilities {
	return chat.Capabilities{
		Format:  chat.Format{Markup: chat.DiscordMarkdown, Limit: maxText, Unit: chat.UTF16},
		Buttons: true, Revises: true, Idempotent: true,
		Proactive: true, ProactiveGroups: true, ProactiveThreads: true,
		EditEvery:   2 * time.Second,
		TypingEvery: 8 * time.Second, // the signal lasts 10
		MaxDownload: maxDownload,
		MaxUpload:   maxUpload,
	}
}

func (a *adapter) Connect(ctx context.Context) (chat.Account, error) {
	var me user
	if err := a.api.call(ctx, http.MethodGet, "/users/@me", nil, &me); err != nil {
		return chat.Account{}, err
	}
	if me.ID == "" {
		return chat.Account{}, errors.New(`the answer named no bot: check "baseUrl"`)
	}
	var application struct {
		Flags int64 `json:"flags"`
	}
	if err := a.api.call(ctx, http.MethodGet, "/applications/@me", nil, &application); err != nil {
		return chat.Account{}, err
	}
	const contentGranted = 1<<18 | 1<<19
	a.events.me, a.events.readsAll = me.ID, application.Flags&contentGranted != 0
	if !a.events.readsAll {
		a.Log.Info("the bot's Message Content Intent is off, so in servers it reads only messages that mention it")
	}
	return chat.Account{ID: string(me.ID), Name: "@" + me.Username}, nil
}
