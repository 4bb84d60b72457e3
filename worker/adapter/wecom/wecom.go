// Package wecom is the adapter for a WeCom smart robot, on its long connection.
//
// Everything but downloads goes over that one socket, and subscribing is the only
// check of the credential. So Connect opens the socket, evicting any other, and
// what arrives is kept for Receive.
package wecom

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// WeCom's limits.
const (
	maxText     = 20480
	maxImage    = 10 << 20
	maxUpload   = 20 << 20
	maxDownload = 100 << 20
	// editEvery holds for all previews in a chat together. It leaves room for replies in its
	// 30 a minute and 1000 an hour.
	editEvery = 5 * time.Second
)

// maxArrivals is how many messages may wait for Receive before reading pauses.
const maxArrivals = 256

type options struct {
	BotID   string `json:"botId"`
	Secret  string `json:"secret"`
	BotName string `json:"botName"`
	URL     string `json:"wsUrl"`
}

type adapter struct {
	options options
	http    *http.Client
	log     *slog.Logger
	timing  wire.Timing

	conn     atomic.Pointer[conn]
	arrivals chan *chat.Envelope
	keeper   wire.Keeper
	previews wire.Pacer
}

// New is the chat.Factory of the "wecom" type.
func New(config chat.Config) (chat.Adapter, error) { return NewTimed(config, wire.Timing{}) }

// NewTimed is New with other waits.
func NewTimed(config chat.Config, timing wire.Timing) (chat.Adapter, error) {
	var o options
	if err := wire.DecodeOptions(config, &o); err != nil {
		return nil, err
	}
	if o.BotID == "" || o.Secret == "" {
		return nil, errors.New(`"botId" and "secret" are both needed: copy them from the robot's page in WeCom`)
	}
	if o.URL = cmp.Or(o.URL, "wss://openws.work.weixin.qq.com"); !private(o.URL) {
		return nil, errors.New(`"wsUrl" must start with wss://, because the secret is sent to it`)
	}
	return &adapter{
		options: o, http: config.HTTP, log: config.Log,
		timing:   timing.Or(wire.Timing{KeepAlive: 30 * time.Second, Silence: 70 * time.Second}),
		previews: wire.Pacer{Every: editEvery, Burst: 4},
		arrivals: make(chan *chat.Envelope, maxArrivals),
	}, nil
}

// private reports whether traffic to an address is encrypted or stays on this machine.
func private(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return u.Scheme == "wss" || u.Scheme == "https" || ip.IsLoopback() || u.Hostname() == "localhost"
}

func (*adapter) Capabilities() chat.Capabilities {
	return chat.Capabilities{
		Format:    chat.Format{Markup: chat.Markdown, Limit: maxText, Unit: chat.Bytes},
		Buttons:   true,
		Proactive: true, ProactiveGroups: true,
		EditEvery:   editEvery,
		MaxDownload: maxDownload,
		MaxUpload:   maxUpload,
	}
}

func (a *adapter) Connect(ctx context.Context) (chat.Account, error) {
	if _, err := a.open(ctx); err != nil {
		return chat.Account{}, err
	}
	return chat.Account{ID: a.options.BotID, Name: cmp.Or(a.options.BotName, a.options.BotID)}, nil
}

// Close ends a connection that no Receive has ended.
func (a *adapter) Close() error {
	if c := a.conn.Swap(nil); c != nil {
		c.close()
	}
	return nil
}
