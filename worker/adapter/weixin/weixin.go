// Package weixin is the adapter for WeChat's iLink bot API, by long polling, and
// its login by QR code.
package weixin

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// WeChat publishes no limits. Text and downloads follow its own client, and
// uploads the most careful of the others.
const (
	maxText     = 4000
	maxDownload = 100 << 20
	maxUpload   = 20 << 20
)

const publicCDN = "https://novac2c.cdn.weixin.qq.com/c2c"

type adapter struct {
	api      *client
	account  chat.Account
	cdn      string
	contexts contexts
	recent   recent
	// ticket is the last one used: a bot usually talks to one person.
	ticket atomic.Pointer[typingTicket]
	// typing has the *typingTicket of each chat.ID in which the signal shows.
	typing   sync.Map
	language lang.Language
	log      *slog.Logger
	timing   wire.Timing
}

// New is the chat.Factory of the "weixin" type.
func New(config chat.Config) (chat.Adapter, error) { return NewTimed(config, wire.Timing{}) }

// NewTimed is New with other waits.
func NewTimed(config chat.Config, timing wire.Timing) (chat.Adapter, error) {
	var options struct {
		Token         string `json:"token"`
		BotID         string `json:"botId"`
		BaseURL       string `json:"baseUrl"`
		CDN           string `json:"cdnBaseUrl"`
		ClientVersion string `json:"clientVersion"`
	}
	if err := wire.DecodeOptions(config, &options); err != nil {
		return nil, err
	}
	api, err := newClient(config.HTTP, options.BaseURL, options.ClientVersion)
	if err != nil {
		return nil, err
	}
	api.token, api.relogin = options.Token, "run `channel login "+config.Name+"`"
	if api.token == "" {
		return nil, errors.New("not logged in to WeChat: " + api.relogin)
	}
	digest := sha256.Sum256([]byte(api.token))
	id := cmp.Or(options.BotID, hex.EncodeToString(digest[:8]))
	return &adapter{
		api:      api,
		account:  chat.Account{ID: id, Name: options.BotID},
		cdn:      strings.TrimRight(cmp.Or(options.CDN, publicCDN), "/"),
		contexts: contexts{state: config.State, account: id},
		log:      config.Log,
		language: lang.Language(config.Language),
		timing:   timing.Or(wire.Timing{Poll: usualHold, Silence: 15 * time.Second}),
	}, nil
}

// Capabilities offers no previews: each would use up one of the few sends that
// WeChat allows for a message.
func (*adapter) Capabilities() chat.Capabilities {
	return chat.Capabilities{
		Format:      chat.Format{Markup: chat.WeChatMarkdown, Limit: maxText, Unit: chat.UTF16},
		Proactive:   true,
		TypingEvery: 5 * time.Second,
		MaxDownload: maxDownload,
		MaxUpload:   maxUpload,
	}
}

func (a *adapter) Connect(ctx context.Context) (chat.Account, error) {
	err := a.api.call(ctx, "msg/notifystart", &signed{}, nil, 0)
	// The notice is a courtesy, and the only call that needs no chat. Of what WeChat
	// says to it, only an expired login matters.
	if _, said := errors.AsType[*verdict](err); said && chat.Classify(err).Fault != chat.Unauthorized {
		a.log.Debug("the start notice was not taken", "error", err)
		err = nil
	}
	return a.account, wire.AsRetryable(err)
}
