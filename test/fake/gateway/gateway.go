// Package gateway is a fake of the socket protocol that Discord and QQ share.
//
// A session numbers its events and replays those after the number that a resume
// names. An event counts as acknowledged once a heartbeat or resume has covered it.
// What is said while there is no session is lost, except before the first.
package gateway

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"strings"
	"sync"

	"github.com/chanfleet/chanfleet/test/fake"
)

// Close codes.
const (
	unknownOpcode        = 4001
	notAuthenticated     = 4003
	authenticationFailed = 4004
	alreadyAuthenticated = 4005
	invalidSeq           = 4007
	invalidIntents       = 4013
	disallowedIntents    = 4014
)

// heartbeatMillis is far below the platforms', so that tests see acknowledgements soon.
const heartbeatMillis = 1000

// Fields are the members of a JSON object.
type Fields map[string]any

// Dispatch is a named event, which only a session with its Intent gets.
type Dispatch struct {
	Intent int
	Name   string
	// ID is the frame's own, if it has one.
	ID   string
	Data any
}

// Rules are a platform's own.
type Rules struct {
	// Valid checks a token.
	Valid func(token string) bool
	// Granted are the intents that the bot may ask for.
	Granted int
	// Ready holds the members of that event, but for the session's ID.
	Ready func() Fields
	// Word puts an event on the wire, for a session with those intents.
	Word func(e fake.Event, intents int) Dispatch
}

// Gateway is an http.Handler for one bot's sockets.
type Gateway struct {
	core  *fake.Core
	rules Rules

	mu         sync.Mutex
	sessions   map[string]*session
	identifies int
}

type session struct {
	intents int
	log     []entry // the one numbered n is at n-1
	// through is the last fake.Event that the session has looked at.
	through int
}

type entry struct {
	Dispatch
	event int
}

// order is an event that is for the socket itself.
type order func(*connection)

// New returns a gateway that delivers the core's events.
func New(core *fake.Core, rules Rules) *Gateway {
	return &Gateway{core: core, rules: rules, sessions: map[string]*session{}}
}

// SocketURL is the URL of a socket at that path.
func (g *Gateway) SocketURL(path string) string {
	return "ws" + strings.TrimPrefix(g.core.URL(), "http") + path
}

// Identifies counts the sessions that were begun.
func (g *Gateway) Identifies() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.identifies
}

// ExpireSessions ends the time in which the sessions so far can be resumed.
func (g *Gateway) ExpireSessions() {
	g.mu.Lock()
	defer g.mu.Unlock()
	clear(g.sessions)
}

// Reconnect asks the bot to resume on a new socket. The old one gets nothing more.
func (g *Gateway) Reconnect() {
	g.core.Push(fake.Event{Native: order(func(c *connection) { c.socket.Write(Fields{"op": 7}) })})
}

// CloseWith ends the socket with a close code.
func (g *Gateway) CloseWith(code int) {
	g.core.Push(fake.Event{Native: order(func(c *connection) { c.socket.CloseWith(code) })})
}

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	fault := g.core.Check(fake.Receive, "").Kind
	if fault != 0 && fault != fake.Revoked {
		http.Error(w, "upstream connect error", http.StatusServiceUnavailable)
		return
	}
	g.core.ServeSocket(w, r, func(socket *fake.Socket) {
		c := &connection{Gateway: g, socket: socket, revoked: fault == fake.Revoked}
		socket.Write(Fields{"op": 10, "d": Fields{"heartbeat_interval": heartbeatMillis}})
		for {
			var frame struct {
				Op   int             `json:"op"`
				Data json.RawMessage `json:"d"`
			}
			if !socket.Read(&frame) {
				return
			}
			if code := c.answer(frame.Op, frame.Data); code != 0 {
				socket.CloseWith(code)
				return
			}
		}
	})
}

// begin starts a session with its READY.
func (g *Gateway) begin(intents int) *session {
	g.mu.Lock()
	defer g.mu.Unlock()
	id, ready := rand.Text(), g.rules.Ready()
	ready["session_id"] = id
	s := &session{intents: intents, log: []entry{{Dispatch: Dispatch{Name: "READY", Data: ready}}}}
	if g.identifies++; g.identifies > 1 {
		s.through = len(g.core.Since(0))
		g.core.AckThrough(s.through)
	}
	g.sessions[id] = s
	return s
}

// record adds an event to a session's log, once, if the session is to get it.
func (g *Gateway) record(s *session, e fake.Event) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if e.Seq <= s.through {
		return
	}
	s.through = e.Seq
	if _, forSocket := e.Native.(order); !forSocket {
		if d := g.rules.Word(e, s.intents); d.Intent&s.intents != 0 {
			s.log = append(s.log, entry{d, e.Seq})
			return
		}
	}
	g.core.Ack(e.Seq)
}
