// Package feishu is the adapter for Feishu and Lark, which receives by WebSocket
// or by HTTP webhook and answers with cards.
//
// It does without the vendor's SDK, whose socket hands events over out of order
// and which would add megabytes to every worker.
package feishu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// Feishu's limits.
const (
	// maxText fits a request of 30 KB whatever it holds: a card is JSON inside
	// JSON, where a quotation mark takes four bytes.
	maxText     = 7000
	maxImage    = 10 << 20
	maxUpload   = 30 << 20
	maxDownload = 100 << 20
)

type options struct {
	AppID       string `json:"clientId"`
	AppSecret   string `json:"clientSecret"`
	Domain      string `json:"domain"`
	BaseURL     string `json:"baseUrl"`
	WebhookHost string `json:"webhookHost"`
	WebhookPort int    `json:"webhookPort"`
	Token       string `json:"verificationToken"`
	EncryptKey  string `json:"encryptKey"`
}

type adapter struct {
	api *client
	// webhook is nil if events come by WebSocket.
	webhook *webhook
	// openID is the bot's. Connect writes it, and it is only read afterwards.
	openID   string
	log      *slog.Logger
	timing   wire.Timing
	language lang.Language
	briefed  briefed
}

// New is the chat.Factory of the "feishu" type.
func New(config chat.Config) (chat.Adapter, error) { return NewTimed(config, wire.Timing{}) }

// NewTimed is New with other waits.
func NewTimed(config chat.Config, timing wire.Timing) (chat.Adapter, error) {
	var o options
	if err := wire.DecodeOptions(config, &o); err != nil {
		return nil, err
	}
	if o.AppID == "" || o.AppSecret == "" {
		return nil, errors.New(`"clientId" and "clientSecret" are both needed: copy them from the app's Credentials & Basic Info page`)
	}
	base := "https://open.feishu.cn"
	if o.Domain == "lark" {
		base = "https://open.larksuite.com"
	}
	a := &adapter{log: config.Log, timing: timing, language: lang.Language(config.Language)}
	a.api = newClient(config, strings.TrimRight(cmp.Or(o.BaseURL, base), "/"), o.AppID, o.AppSecret)
	if o.WebhookPort == 0 {
		return a, nil
	}
	if o.Token == "" || o.EncryptKey == "" {
		return nil, errors.New(`"webhookPort" needs "verificationToken" and "encryptKey", or anyone could forge a message: copy them from the app's Encryption Strategy page`)
	}
	a.webhook = &webhook{
		address: net.JoinHostPort(cmp.Or(o.WebhookHost, "127.0.0.1"), strconv.Itoa(o.WebhookPort)),
		token:   o.Token, encryptKey: o.EncryptKey, log: config.Log,
		complaints: rate.Sometimes{First: 5, Interval: time.Minute},
	}
	return a, nil
}

func (*adapter) Capabilities() chat.Capabilities {
	return chat.Capabilities{
		Format:  chat.Format{Markup: chat.FeishuMarkdown, Limit: maxText, Unit: chat.Bytes},
		Buttons: true, Revises: true, Idempotent: true,
		Proactive: true, ProactiveGroups: true, ProactiveThreads: true,
		EditEvery:   1500 * time.Millisecond,
		MaxDownload: maxDownload,
		MaxUpload:   maxUpload,
	}
}

func (a *adapter) Connect(ctx context.Context) (chat.Account, error) {
	var info struct {
		Bot struct {
			OpenID string `json:"open_id"`
			Name   string `json:"app_name"`
		} `json:"bot"`
	}
	if err := a.api.do(ctx, wire.Request{URL: "/bot/v3/info"}, &info); err != nil {
		return chat.Account{}, fmt.Errorf("look up the bot: %w", err)
	}
	if a.openID = info.Bot.OpenID; a.openID == "" {
		return chat.Account{}, errors.New("the app has no bot: add the Bot feature and publish a version")
	}
	return chat.Account{ID: a.api.appID, Name: info.Bot.Name}, nil
}

func (a *adapter) Receive(ctx context.Context, inbox chat.Inbox) error {
	events := &intake{adapter: a, inbox: inbox}
	if a.webhook != nil {
		return a.webhook.serve(ctx, events)
	}
	return receiveBySocket(ctx, events, a.timing)
}
