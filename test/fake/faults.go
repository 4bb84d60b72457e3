package fake

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/worker/chat"
)

// Op is a kind of request.
type Op string

// The kinds of request.
const (
	Connect  Op = "connect" // credentials, tokens, the bot's identity
	Receive  Op = "receive" // a poll, or opening a socket
	Send     Op = "send"    // a new message
	Edit     Op = "edit"    // changing or deleting one
	Typing   Op = "typing"
	Upload   Op = "upload"
	Download Op = "download"
	Other    Op = "other"
)

// FaultKind is a way for a request to fail.
type FaultKind int

// The kinds of fault.
const (
	// Outage is a 5xx; the request has no effect.
	Outage FaultKind = iota + 1
	// RateLimit asks for a pause of Fault.Wait.
	RateLimit
	// LoseAnswer carries the request out, and then cuts the connection.
	LoseAnswer
	// Revoked rejects the bot's credential, and all tokens made from it.
	Revoked
	// ErrorIn200 is a failure in the body of a successful answer.
	ErrorIn200
	// Forbidden refuses the request for good, as when the bot has left the chat.
	Forbidden
	// ErrorPage is a proxy's 403 in HTML; the request never reaches the platform.
	ErrorPage
	// Hang takes the request and answers nothing, until the fault is lifted.
	Hang
)

// Fault makes requests fail. A zero Op, Chat or Times means any, or for ever.
type Fault struct {
	Kind  FaultKind
	Op    Op
	Chat  chat.ID
	Times int
	Wait  time.Duration
	// After is how many such requests pass first.
	After int
}

type faults struct {
	active []*Fault
	calls  map[Op]int
	called signal
}

// Inject implements Platform. A fault that covers receiving also cuts open links.
func (c *Core) Inject(fault Fault) (lift func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.active = append(c.active, &fault)
	if fault.covers(Receive, "") {
		for link := range c.open {
			link.drop()
		}
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.active = slices.DeleteFunc(c.active, func(f *Fault) bool { return f == &fault })
		c.called.fire()
	}
}

func (f *Fault) covers(op Op, in chat.ID) bool {
	silenced := f.Kind == Forbidden && f.Op == Send && op == Upload // A bot that may not write sends no file either.
	return (f.Op == "" || f.Op == op || silenced) && (f.Chat == "" || f.Chat == in)
}

// Check counts a request and returns the fault that it meets, with Kind 0 for
// none. HTTP handlers use Serve; this is for commands on a socket.
func (c *Core) Check(op Op, in chat.ID) Fault {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls[op]++
	c.called.fire()
	for i, f := range c.active {
		if f.covers(op, in) {
			if f.After > 0 {
				f.After--
				continue
			}
			if f.Times--; f.Times == 0 {
				c.active = slices.Delete(c.active, i, i+1)
			}
			return *f
		}
	}
	return Fault{}
}

// Serve answers a request with serve, unless it meets a fault. It carries out
// LoseAnswer, ErrorPage and Hang itself, and leaves the others to refuse, in the platform's format.
func (c *Core) Serve(w http.ResponseWriter, op Op, in chat.ID, refuse func(Fault), serve func(http.ResponseWriter)) {
	switch fault := c.Check(op, in); fault.Kind {
	case 0:
		serve(w)
	case LoseAnswer:
		serve(httptest.NewRecorder())
		panic(http.ErrAbortHandler)
	case ErrorPage:
		w.Header().Set("Content-Type", "text/html")
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprint(w, "<html><h1>Access denied</h1></html>")
	case Hang:
		_ = c.until(c.life, &c.called, func() bool {
			return !slices.ContainsFunc(c.active, func(f *Fault) bool { return f.Kind == Hang })
		})
		panic(http.ErrAbortHandler)
	default:
		refuse(fault)
	}
}

// Calls implements Platform.
func (c *Core) Calls(op Op) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.calls[op]
}

// AwaitCalls implements Platform.
func (c *Core) AwaitCalls(ctx context.Context, op Op, atLeast int) error {
	return c.until(ctx, &c.called, func() bool { return c.calls[op] >= atLeast })
}

// Window is a platform's own rate limit: Most requests Per span, for each key.
type Window struct {
	Most int
	Per  time.Duration

	mu    sync.Mutex
	taken map[string][]time.Time
}

// Take admits a request and returns 0, or else returns how long it must wait.
func (w *Window) Take(key string) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	recent := w.taken[key]
	for len(recent) > 0 && time.Since(recent[0]) >= w.Per {
		recent = recent[1:]
	}
	if len(recent) >= w.Most {
		return max(w.Per-time.Since(recent[0]), time.Millisecond)
	}
	if w.taken == nil {
		w.taken = map[string][]time.Time{}
	}
	w.taken[key] = append(recent, time.Now())
	return 0
}
