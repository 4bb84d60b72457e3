// Package telegram is the adapter for Telegram's Bot API, by long polling.
package telegram

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// Telegram's limits.
const (
	maxText     = 4096
	maxPhoto    = 10 << 20
	maxDownload = 20 << 20
	maxUpload   = 50 << 20
)

type adapter struct {
	// bot.User is written by Connect, and only read afterwards.
	bot    *gotgbot.Bot
	api    *client
	log    *slog.Logger
	timing wire.Timing
	// previews take at most 12 of a group's 20 calls a minute.
	previews wire.Pacer
}

// New is the chat.Factory of the "telegram" type.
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
	token := options.Token
	if token == "" {
		return nil, errors.New(`"token" is empty: send /newbot to @BotFather to get one`)
	}
	base := strings.TrimRight(cmp.Or(options.BaseURL, gotgbot.DefaultAPIURL), "/")
	api := &client{http: config.HTTP, base: base}
	return &adapter{
		bot:      &gotgbot.Bot{Token: token, BotClient: api},
		api:      api,
		previews: wire.Pacer{Every: 7500 * time.Millisecond, Burst: 4},
		log:      config.Log,
		timing:   timing.Or(wire.Timing{Poll: 50 * time.Second, Silence: 15 * time.Second}),
	}, nil
}

func (*adapter) Capabilities() chat.Capabilities {
	return chat.Capabilities{
		Format:  chat.Format{Markup: chat.TelegramHTML, Limit: maxText, Unit: chat.UTF16},
		Buttons: true, Revises: true,
		Proactive: true, ProactiveGroups: true, ProactiveThreads: true,
		EditEvery:   3 * time.Second,
		TypingEvery: 4 * time.Second, // the signal lasts 5
		MaxDownload: maxDownload,
		MaxUpload:   maxUpload,
	}
}

func (a *adapter) Connect(ctx context.Context) (chat.Account, error) {
	me, err := a.bot.GetMeWithContext(ctx, nil)
	if err != nil {
		return chat.Account{}, wire.AsRetryable(err)
	}
	if me == nil {
		return chat.Account{}, errors.New(`getMe named no bot: check "baseUrl"`)
	}
	a.bot.User = *me
	return chat.Account{ID: decimal[string](me.Id), Name: "@" + me.Username}, nil
}

func decimal[ID ~string](n int64) ID { return ID(strconv.FormatInt(n, 10)) }
