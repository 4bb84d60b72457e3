package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	opDispatch       = 0
	opHeartbeat      = 1
	opIdentify       = 2
	opResume         = 6
	opReconnect      = 7
	opInvalidSession = 9
	opHello          = 10
	opHeartbeatAck   = 11
)

const (
	// answerTime is how long the gateway may take over its hello or a heartbeat.
	answerTime = 20 * time.Second
	// maxBeside bounds the calls of Reading.Then in flight.
	maxBeside = 64
)

type frame struct {
	Op  int   `json:"op"`
	Seq int64 `json:"s"`
	Event
}

// connection is one socket. Only its reader touches the session.
type connection struct {
	*Client
	inbox  chat.Inbox
	url    string
	socket *wire.Socket
	// ready is set once the gateway has taken the session.
	ready bool
	// seq is the session's, for the heartbeats.
	seq    atomic.Int64
	beside errgroup.Group
}

func (c *connection) run(ctx context.Context) error {
	if err := c.dial(ctx); err != nil {
		return err
	}
	defer c.socket.Close()
	interval, err := c.hello(ctx)
	if err != nil {
		return err
	}
	if err := c.signIn(ctx); err != nil {
		return err
	}
	c.beside.SetLimit(maxBeside)
	defer func() { _ = c.beside.Wait() }()
	return c.socket.Run(ctx, wire.Loop{
		Timing:    c.Timing.Or(wire.Timing{KeepAlive: interval, Silence: interval + answerTime}),
		KeepAlive: c.heartbeat,
		Handle:    c.handle,
	})
}

func (c *connection) dial(ctx context.Context) (err error) {
	if c.url == "" {
		if c.url, err = c.Dialect.Locate(ctx); err != nil {
			return err
		}
	}
	c.socket, _, err = wire.Dial(ctx, c.HTTP, c.url+c.Query)
	return err
}

// hello returns the time between heartbeats.
func (c *connection) hello(ctx context.Context) (time.Duration, error) {
	raw, err := c.socket.Read(ctx, cmp.Or(c.Timing.Silence, answerTime))
	if err != nil {
		return 0, err
	}
	var hello struct {
		Op   int `json:"op"`
		Data struct {
			Millis int32 `json:"heartbeat_interval"`
		} `json:"d"`
	}
	if json.Unmarshal(raw, &hello) != nil || hello.Op != opHello || hello.Data.Millis <= 0 {
		return 0, errors.New("the gateway did not begin with a hello")
	}
	return time.Duration(hello.Data.Millis) * time.Millisecond, nil
}

func (c *connection) signIn(ctx context.Context) error {
	token, err := c.Dialect.Token(ctx)
	if err != nil {
		return err
	}
	if c.session.ID != "" {
		c.seq.Store(c.session.Seq)
		return c.write(ctx, opResume, struct {
			Token   string `json:"token"`
			Session string `json:"session_id"`
			Seq     int64  `json:"seq"`
		}{token, c.session.ID, c.session.Seq})
	}
	type properties struct {
		OS      string `json:"os"`
		Browser string `json:"browser"`
		Device  string `json:"device"`
	}
	return c.write(ctx, opIdentify, struct {
		Token      string     `json:"token"`
		Intents    int        `json:"intents"`
		Shard      [2]int     `json:"shard"`
		Properties properties `json:"properties"`
	}{token, c.Dialect.Intents(), [2]int{0, 1}, properties{runtime.GOOS, "chanfleet", "chanfleet"}})
}

func (c *connection) write(ctx context.Context, op int, data any) error {
	return c.socket.WriteJSON(ctx, struct {
		Op   int `json:"op"`
		Data any `json:"d"`
	}{op, data})
}

func (c *connection) heartbeat(ctx context.Context) error {
	if seq := c.seq.Load(); seq > 0 {
		return c.write(ctx, opHeartbeat, seq)
	}
	return c.write(ctx, opHeartbeat, nil)
}

func (c *connection) handle(ctx context.Context, raw []byte) error {
	var f frame
	if err := json.Unmarshal(raw, &f); err != nil {
		c.Log.Warn("skipped a frame that is not the gateway's", "error", err)
		return nil
	}
	switch f.Op {
	case opDispatch:
		return c.dispatch(ctx, f)
	case opHeartbeat:
		return c.heartbeat(ctx)
	case opHeartbeatAck:
		return nil
	case opReconnect:
		return wire.ErrHandOver
	case opInvalidSession:
		if c.session.ID == "" {
			return errors.New("the gateway refused a new session")
		}
		if string(f.Data) != "true" {
			c.endSession()
		}
		return wire.ErrHandOver
	}
	c.Log.Warn("skipped a frame of an unknown kind", "op", f.Op)
	return nil
}

// dispatch moves past an event only once what it brought is stored.
func (c *connection) dispatch(ctx context.Context, f frame) error {
	if f.Name == "READY" {
		return c.begin(ctx, f)
	}
	if f.Name == "RESUMED" {
		c.session.URL, c.ready = c.url, true
		c.inbox.Alive()
	}
	reading, err := c.Dialect.Read(ctx, f.Event)
	if errors.Is(err, wire.ErrUnreadable) {
		c.Log.Warn("skipped an event", "event", f.Name, "error", err)
	} else if err != nil {
		return err
	}
	next := *c.session
	next.Seq = max(next.Seq, f.Seq)
	if reading.Envelope != nil {
		if err := wire.Store(ctx, c.inbox, chat.Batch{Envelopes: []chat.Envelope{*reading.Envelope}, Cursor: next.cursor()}); err != nil {
			return err
		}
	}
	*c.session = next
	c.seq.Store(next.Seq)
	if reading.Then != nil {
		c.beside.TryGo(func() error {
			if err := reading.Then(ctx); err != nil && ctx.Err() == nil {
				c.Log.Debug("an event was not answered", "event", f.Name, "error", err)
			}
			return nil
		})
	}
	return nil
}

func (c *connection) begin(ctx context.Context, f frame) error {
	var ready struct {
		Session string `json:"session_id"`
		URL     string `json:"resume_gateway_url"`
	}
	if json.Unmarshal(f.Data, &ready) != nil || ready.Session == "" {
		return errors.New("the gateway named no session")
	}
	*c.session = session{ID: ready.Session, URL: cmp.Or(ready.URL, c.url), Intents: c.Dialect.Intents(), Seq: f.Seq}
	c.ready = true
	c.seq.Store(f.Seq)
	if err := wire.Store(ctx, c.inbox, chat.Batch{Cursor: c.session.cursor()}); err != nil {
		return err
	}
	c.inbox.Alive()
	return nil
}
