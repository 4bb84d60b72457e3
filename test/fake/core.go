package fake

import (
	"context"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"

	"github.com/chanfleet/chanfleet/worker/chat"
)

// Spec describes a platform to its Core.
type Spec struct {
	Type   string
	Traits Traits
	// Settings gives the channel's keys for a server at that URL.
	Settings func(url string) map[string]any
	Secrets  []string
	// User, Direct, Group, Thread and Message spell the ID for a number. They
	// default to decimal numbers in separate ranges; Direct defaults to User.
	User, Direct, Group, Thread, Message func(n int) string
}

// Core is a platform's state, in no wire format.
type Core struct {
	spec   Spec
	server *httptest.Server
	life   context.Context
	closed context.CancelFunc

	mu     sync.Mutex
	lastID int
	inbound
	chats
	faults
	links
}

var _ Platform = (*Core)(nil)

// NewCore returns a platform that serves once Start is called.
func NewCore(spec Spec) *Core {
	or := func(spell func(int) string, base int) func(int) string {
		if spell != nil {
			return spell
		}
		return func(n int) string { return strconv.Itoa(base + n) }
	}
	spec.User, spec.Message = or(spec.User, 1_000_000), or(spec.Message, 0)
	spec.Group, spec.Thread = or(spec.Group, 2_000_000), or(spec.Thread, 3_000_000)
	if spec.Direct == nil {
		spec.Direct = spec.User
	}
	return &Core{
		spec:    spec,
		inbound: inbound{latest: map[chat.MessageID]int{}, files: map[string]File{}},
		chats:   chats{rooms: map[roomKey]*room{}, placed: map[chat.MessageID]*room{}, keyed: map[string]Message{}},
		faults:  faults{calls: map[Op]int{}},
		links:   links{open: map[*Link]struct{}{}},
	}
}

// Start serves the platform's API on loopback until Close.
func (c *Core) Start(api http.Handler) {
	ctx, cancel := context.WithCancel(context.Background())
	c.server, c.life, c.closed = httptest.NewUnstartedServer(api), ctx, cancel
	c.server.Listener = listener{c.server.Listener}
	c.server.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	c.server.Config.ConnContext = c.connected
	c.server.Start()
}

// URL is the server's address, with no trailing slash.
func (c *Core) URL() string { return c.server.URL }

// Close implements Platform.
func (c *Core) Close() {
	c.closed()
	c.server.CloseClientConnections()
	c.server.Close()
}

// Type implements Platform.
func (c *Core) Type() string { return c.spec.Type }

// Settings implements Platform.
func (c *Core) Settings() map[string]any { return maps.Clone(c.spec.Settings(c.URL())) }

// Secrets implements Platform.
func (c *Core) Secrets() []string { return slices.Clone(c.spec.Secrets) }

// Traits implements Platform.
func (c *Core) Traits() Traits { return c.spec.Traits }

// User implements Platform.
func (c *Core) User(n int) User {
	return User{ID: chat.UserID(c.spec.User(n)), Name: "User" + strconv.Itoa(n)}
}

// Direct implements Platform.
func (c *Core) Direct(n int) Place { return Place{Chat: chat.ID(c.spec.Direct(n))} }

// Group implements Platform.
func (c *Core) Group(n int) Place { return Place{Chat: chat.ID(c.spec.Group(n)), Group: true} }

// Thread implements Platform.
func (c *Core) Thread(group, n int) Place {
	place := c.Group(group)
	place.Thread = chat.ThreadID(c.spec.Thread(n))
	return place
}

// Address implements Platform.
func (c *Core) Address(n int, text string) Inbound {
	if c.spec.Traits.Direct {
		return Inbound{From: c.User(n), In: c.Direct(n), Text: text}
	}
	return Inbound{From: c.User(n), In: c.Group(n), Text: text, Mention: true}
}

func (c *Core) nextIDLocked() chat.MessageID {
	c.lastID++
	return chat.MessageID(c.spec.Message(c.lastID))
}

// signal wakes those who wait for one part of the state. Core.mu guards it.
type signal struct{ waiting chan struct{} }

func (s *signal) fire() {
	if s.waiting != nil {
		close(s.waiting)
		s.waiting = nil
	}
}

// until evaluates holds under the lock, now and whenever changed fires.
func (c *Core) until(ctx context.Context, changed *signal, holds func() bool) error {
	for {
		c.mu.Lock()
		if holds() {
			c.mu.Unlock()
			return nil
		}
		if changed.waiting == nil {
			changed.waiting = make(chan struct{})
		}
		waiting := changed.waiting
		c.mu.Unlock()
		select {
		case <-waiting:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
