// Package gateway is the socket protocol that Discord and QQ share: hello,
// identify or resume, heartbeats and numbered events.
//
// It has no acknowledgements. Instead a session is resumed from the number of the
// last event that was stored, and the platform replays the rest. The session is the
// inbox's cursor, so that this also works for the next process.
package gateway

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"

	"github.com/coder/websocket"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// Dialect is what differs between the platforms. Its methods are called one at a time.
type Dialect interface {
	// Locate asks the platform for the gateway's URL.
	Locate(ctx context.Context) (string, error)
	// Token is the credential, as the gateway wants it.
	Token(ctx context.Context) (string, error)
	// Intents are the kinds of event to ask for.
	Intents() int
	// Read translates an event. An error other than wire.ErrUnreadable ends the
	// connection, and the event comes again.
	Read(ctx context.Context, event Event) (Reading, error)
	// Closed explains a close code. A nil failure leaves the usual backoff.
	Closed(code int) (resumable bool, failure error)
}

// Event is a dispatch of the gateway.
type Event struct {
	Name string `json:"t"`
	// ID is the frame's own, which only QQ gives.
	ID   string          `json:"id"`
	Data json.RawMessage `json:"d"`
}

// Reading is what an event brought. The zero value is an event of no interest.
type Reading struct {
	Envelope *chat.Envelope
	// Then, if set, runs in the background once the envelope is stored. It is for
	// a courtesy such as ending a button's spinner, so its failure is only logged.
	Then func(ctx context.Context) error
}

// Client keeps one bot's session from connection to connection.
type Client struct {
	Dialect Dialect
	// Query is added to the gateway's URL, such as "?v=10".
	Query string
	HTTP  *http.Client
	Log   *slog.Logger
	// Timing replaces the waits that follow from the gateway's hello.
	Timing wire.Timing

	// session is nil until the cursor has been read. It outlives a failure to
	// store it, because new sessions are rationed.
	session *session
}

// session is the cursor. With no ID there is nothing to resume.
type session struct {
	ID string `json:"id"`
	// URL is where to resume; "" asks the platform.
	URL     string `json:"url"`
	Intents int    `json:"intents"`
	// Seq is the last event that has been dealt with.
	Seq int64 `json:"seq"`
}

func (s session) cursor() string { return string(wire.Encode(s)) }

// Receive is chat.Adapter's: it runs one connection.
func (c *Client) Receive(ctx context.Context, inbox chat.Inbox) error {
	if c.session == nil {
		c.session = &session{}
		// A session keeps the intents that it began with.
		if json.Unmarshal([]byte(inbox.Cursor()), c.session) != nil || c.session.Intents != c.Dialect.Intents() {
			*c.session = session{}
		}
	}
	conn := &connection{Client: c, inbox: inbox, url: c.session.URL}
	err := conn.run(ctx)
	if !conn.ready && ctx.Err() == nil {
		c.session.URL = "" // its host may be gone, and asking also checks the credential
	}
	if conn.ready && c.session.ID != "" && c.session.cursor() != inbox.Cursor() {
		// This only spares the next process a replay of events that brought nothing.
		_ = wire.Store(ctx, inbox, chat.Batch{Cursor: c.session.cursor()})
	}
	if code := websocket.CloseStatus(err); code != -1 {
		resumable, failure := c.Dialect.Closed(int(code))
		if !resumable {
			c.endSession()
		}
		if failure != nil {
			return failure
		}
	}
	return err
}

func (c *Client) endSession() {
	if c.session.ID != "" {
		c.Log.Warn("the gateway's session has ended; messages sent before the next one starts are not delivered")
	}
	*c.session = session{}
}
