package wecom

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// errEvicted asks for a pause, or two programs would evict each other without end.
var errEvicted = &chat.Error{
	Fault: chat.Limited, Wait: 30 * time.Second,
	Err: errors.New("another program is using this robot: stop it, or give each its own"),
}

// Receive leaves the socket open when the inbox fails, since WeCom never repeats a
// message. When ctx is done it closes the socket, so that none is read in vain.
func (a *adapter) Receive(ctx context.Context, inbox chat.Inbox) error {
	if err := a.keeper.Accept(ctx, inbox); err != nil {
		return err
	}
	c, err := a.open(ctx)
	if err != nil {
		return err
	}
	inbox.Alive()
	for {
		select {
		case e := <-a.arrivals:
			if err := a.store(ctx, inbox, *e); err != nil {
				return err
			}
			continue
		case <-ctx.Done():
			c.retire()
		case <-c.done:
		}
		a.conn.Store(nil)
		return cmp.Or(a.store(ctx, inbox), c.err)
	}
}

// store adds to the batch all that has arrived.
func (a *adapter) store(ctx context.Context, inbox chat.Inbox, batch ...chat.Envelope) error {
	for range len(a.arrivals) {
		batch = append(batch, *<-a.arrivals)
	}
	return a.keeper.Accept(ctx, inbox, batch...)
}

// open returns the connection, or else subscribes on a new one.
func (a *adapter) open(ctx context.Context) (*conn, error) {
	if c := a.conn.Load(); c != nil {
		return c, nil
	}
	client := *a.http
	client.Transport = exactCase{cmp.Or(client.Transport, http.DefaultTransport)}
	socket, _, err := wire.Dial(ctx, &client, a.options.URL)
	if err != nil {
		return nil, err
	}
	life, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	c := &conn{socket: socket, log: a.log, stop: stop, done: make(chan struct{})}
	go c.run(life, a.timing, a.hear)

	defer context.AfterFunc(ctx, func() { stop(ctx.Err()) })()
	subscribe := newCommand("aibot_subscribe", map[string]string{"bot_id": a.options.BotID, "secret": a.options.Secret})
	if err := c.call(ctx, subscribe, nil); err != nil {
		c.close()
		return nil, fmt.Errorf("subscribe: %w", wire.AsRetryable(err))
	}
	a.conn.Store(c)
	return c, nil
}

// hear queues a callback for Receive, so that a slow disk delays no answer.
func (a *adapter) hear(ctx context.Context, f frame) error {
	e, err := a.options.read(f)
	switch {
	case errors.Is(err, errEvicted):
		return err
	case err != nil:
		a.log.Warn("skipped a frame", "command", f.Name, "error", err)
	case e == nil:
	case len(a.arrivals) < maxArrivals:
		a.arrivals <- e // even if the socket has just ended
	default:
		select {
		case a.arrivals <- e:
		case <-ctx.Done():
			a.log.Error("a message is lost: too many wait to be stored")
		}
	}
	return nil
}
