package fake

import (
	"context"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
)

// Link is the bot's receive path: one poll or one socket.
type Link struct {
	core    *Core
	conn    *conn
	dropped atomic.Bool
}

type links struct {
	open map[*Link]struct{}
	// due is what happens to the next link, because none was open at the time.
	due   func(*Link)
	peers []string
}

// Link marks a request as the receive path, which DropLinks and StallLinks act
// on. The handler closes it before it returns.
func (c *Core) Link(r *http.Request) *Link {
	link := &Link{core: c, conn: r.Context().Value(connKey{}).(*conn)}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open[link] = struct{}{}
	if c.due != nil {
		c.due(link)
		c.due = nil
	}
	// A lasting fault that came between Check and now must not miss this link.
	if slices.ContainsFunc(c.active, func(f *Fault) bool { return f.Times <= 0 && f.covers(Receive, "") }) {
		link.drop()
	}
	return link
}

// Close ends the link, but not its connection.
func (l *Link) Close() {
	l.core.mu.Lock()
	defer l.core.mu.Unlock()
	delete(l.core.open, l)
}

// Next returns up to most unacknowledged events whose Seq is above after. It waits
// for one until ctx is done, and then returns none; so a ctx that is already done
// makes a short poll. A dropped or stalled link gets none.
func (l *Link) Next(ctx context.Context, after, most int) (events []Event) {
	c := l.core
	_ = c.until(ctx, &c.queued, func() bool {
		if l.dropped.Load() || l.conn.stalled.Load() {
			return false
		}
		for i := max(after, c.settled); i < len(c.events) && len(events) < most; i++ {
			if !c.events[i].acked {
				events = append(events, c.events[i])
			}
		}
		return len(events) > 0
	})
	return events
}

func (l *Link) drop() {
	l.dropped.Store(true)
	l.conn.Close()
}

// DropLinks implements Platform.
func (c *Core) DropLinks() { c.breakLinks((*Link).drop) }

// StallLinks implements Platform.
func (c *Core) StallLinks() { c.breakLinks(func(l *Link) { l.conn.stalled.Store(true) }) }

func (c *Core) breakLinks(how func(*Link)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.open) == 0 {
		c.due = how
	}
	for link := range c.open {
		how(link)
	}
}

// Peers implements Platform.
func (c *Core) Peers() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.peers)
}

type connKey struct{}

func (c *Core) connected(ctx context.Context, accepted net.Conn) context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.peers = append(c.peers, accepted.RemoteAddr().String())
	return context.WithValue(ctx, connKey{}, accepted)
}

type listener struct{ net.Listener }

func (l listener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &conn{Conn: accepted}, nil
}

// conn can stall: it then loses all data in both directions, as a dead route does.
type conn struct {
	net.Conn
	stalled atomic.Bool
}

func (c *conn) Read(p []byte) (int, error) {
	for {
		n, err := c.Conn.Read(p)
		if !c.stalled.Load() {
			return n, err
		}
		if err != nil {
			return 0, err
		}
	}
}

func (c *conn) Write(p []byte) (int, error) {
	if c.stalled.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}
