// Package chat is the contract between a chat platform's adapter and the flow
// that runs turns. It imports only the standard library.
package chat

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
)

// Adapter speaks one platform's protocol for one bot. It decides nothing:
// gates, storage, rendering, retries and reconnection belong to the caller.
// Failures that must not simply be retried are an *Error.
type Adapter interface {
	// Capabilities is constant, and valid before Connect.
	Capabilities() Capabilities

	// Connect checks the credential and learns who the bot is. It consumes no
	// message. It is called until it succeeds, and before anything else.
	Connect(ctx context.Context) (Account, error)

	// Receive carries one connection's messages to the inbox, and returns when
	// that connection ends or ctx is done, with its goroutines ended. The caller
	// calls it again: at once after nil, which means a routine hand-over, and
	// with backoff after an error. Every read has a deadline, so that a silent
	// link ends too. A frame that cannot be understood is logged and skipped.
	Receive(ctx context.Context, inbox Inbox) error

	// Send makes one attempt to deliver one part. Calls for different chats run
	// concurrently, and also while Receive is between connections.
	Send(ctx context.Context, to Target, part Part) (MessageID, error)
}

// Factory builds an adapter. It starts nothing and does no I/O.
type Factory func(Config) (Adapter, error)

// Config is everything that an adapter may use.
type Config struct {
	Name string
	// Language is the channel's, such as "zh-CN", for the few words that an adapter says itself.
	Language string
	// Options is a JSON object of the channel type's own keys: validated, in
	// their canonical spelling, with variables expanded.
	Options json.RawMessage
	// HTTP carries all traffic, WebSockets and media included, so that the
	// channel's proxy applies. It has no overall timeout: use contexts.
	HTTP *http.Client
	// Proxy is the channel's own proxy URL, for a library that cannot use HTTP.
	Proxy string
	State State
	Log   *slog.Logger
	// Hide registers a secret obtained at run time, such as an access token, to
	// be removed from logs, errors and status.
	Hide func(secret string)
}

// Account is the bot as the platform knows it.
type Account struct {
	// ID scopes cursors and duplicate detection, so a new bot starts afresh.
	ID   string
	Name string
}

// Inbox takes what an adapter receives. It is safe for concurrent use.
type Inbox interface {
	// Accept returns nil once the batch is on disk. Only then may the adapter
	// acknowledge it or move past it. Redelivered envelopes are ignored.
	Accept(ctx context.Context, batch Batch) error
	// Cursor is the last one that was accepted for this account, or "".
	Cursor() string
	// Alive reports that the receive path works: a poll returned, or a socket
	// finished its handshake. Call it on every connection.
	Alive()
}

// Batch is what one poll or frame brought, oldest first.
type Batch struct {
	Envelopes []Envelope
	// Cursor, if set, is stored with the envelopes.
	Cursor string
}

// State is a small durable store, private to one channel. An entry that has not
// been written for 30 days is dropped.
type State interface {
	// Get returns nil for a missing key.
	Get(ctx context.Context, key string) ([]byte, error)
	// Put stores value; nil deletes the key.
	Put(ctx context.Context, key string, value []byte) error
}

// Menu is an adapter whose platform lists a bot's commands. It works only for a
// built-in adapter.
type Menu interface {
	// SetMenu is called once, after Connect.
	SetMenu(ctx context.Context, commands []Command) error
}

// NamedFile is what a Downloader returns if only the download tells the file's name. The
// Attachment then has none. It works only for a built-in adapter.
type NamedFile struct {
	io.ReadCloser
	// Name is the sender's own text, and not safe as a path.
	Name string
}
