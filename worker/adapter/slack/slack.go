// Package slack is the adapter for a Slack app, in Socket Mode.
//
// A direct chat has its user's ID, and the reply handle is the conversation behind it.
package slack

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	// maxText is what a section holds, and a message with buttons needs one.
	maxText = 3000
	maxFile = 1 << 30
)

type adapter struct {
	api    *api
	log    *slog.Logger
	timing wire.Timing
	reader reader
	keeper wire.Keeper
	// previews take at most 45 of the 50 updates a minute that all chats share.
	previews wire.Pacer
}

// New is the chat.Factory of the "slack" type.
func New(config chat.Config) (chat.Adapter, error) { return NewTimed(config, wire.Timing{}) }

// NewTimed is New with other waits.
func NewTimed(config chat.Config, timing wire.Timing) (chat.Adapter, error) {
	var options struct {
		BotToken      string `json:"botToken"`
		AppToken      string `json:"appToken"`
		ReplyInThread bool   `json:"replyInThread"`
		BaseURL       string `json:"baseUrl"`
	}
	if err := wire.DecodeOptions(config, &options); err != nil {
		return nil, err
	}
	api := &api{http: config.HTTP, botToken: options.BotToken, appToken: options.AppToken}
	// The tokens are easily swapped, and a user's token would make the bot speak as that person.
	if !strings.HasPrefix(api.botToken, "xoxb-") {
		return nil, errors.New(`"botToken" must start with xoxb-: copy the Bot User OAuth Token from the app's OAuth & Permissions page`)
	}
	if !strings.HasPrefix(api.appToken, "xapp-") {
		return nil, errors.New(`"appToken" must start with xapp-: generate an App-Level Token with connections:write on the app's Basic Information page`)
	}
	var err error
	if api.base, err = url.Parse(cmp.Or(options.BaseURL, "https://slack.com")); err != nil {
		return nil, errors.New(`"baseUrl" must be a URL, such as https://slack.com`)
	}
	return &adapter{
		api: api, log: config.Log,
		timing:   timing.Or(wire.Timing{KeepAlive: 20 * time.Second, Silence: 50 * time.Second}),
		previews: wire.Pacer{Every: 1500 * time.Millisecond, Burst: 5},
		reader: reader{
			names:    &names{api: api, log: config.Log, known: map[string]name{}},
			inThread: options.ReplyInThread, language: lang.Language(config.Language), threads: map[string]bool{},
		},
	}, nil
}

func (*adapter) Capabilities() chat.Capabilities {
	return chat.Capabilities{
		Format:  chat.Format{Markup: chat.SlackMrkdwn, Limit: maxText, Unit: chat.UTF16},
		Buttons: true, Revises: true,
		CommandPrefix: commandPrefix,
		Proactive:     true, ProactiveGroups: true, ProactiveThreads: true,
		EditEvery:   3 * time.Second,
		MaxDownload: maxFile,
		MaxUpload:   maxFile,
	}
}

func (a *adapter) Connect(ctx context.Context) (chat.Account, error) {
	var me struct {
		ID   chat.UserID `json:"user_id"`
		Name string      `json:"user"`
		Team string      `json:"team_id"`
	}
	if err := a.api.call(ctx, "auth.test", nil, &me); err != nil {
		return chat.Account{}, wire.AsRetryable(err)
	}
	// This checks the other token. Nothing is delivered until a socket is opened.
	if _, err := a.api.socketURL(ctx); err != nil {
		return chat.Account{}, err
	}
	a.reader.me = me.ID
	return chat.Account{ID: me.Team + "/" + string(me.ID), Name: "@" + me.Name}, nil
}
