package agent

import (
	"runtime"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/interaction"
	"github.com/chanfleet/chanfleet/workspace/agent/pool"
	"github.com/chanfleet/chanfleet/workspace/agent/sessionlog"
)

// session is one of an agent's sessions, whether a chat or the HTTP API uses it. It is
// the session's only listener, and writes what it hears into the session's log.
type session struct {
	log *sessionlog.Log
	// turn is the one whose prompt is out, if any.
	turn atomic.Pointer[turn]
	// later takes what the agent does between a chat's turns.
	later afterTurn
	// hinted is true once the model has been told of the chat tools.
	hinted atomic.Bool
}

// Update implements acp.Listener.
func (s *session) Update(u acp.Update) {
	s.later.noteBackground(u.Mark.Kind)
	if t := s.turn.Load(); (t == nil || !t.update(u)) && !s.later.update(u) && u.Raw != "" {
		s.log.Add(sessionlog.Entry{Raw: u.Raw})
	}
}

// Request implements acp.Listener.
func (s *session) Request(call acp.Request) {
	if t := s.turn.Load(); (t == nil || !t.request(call)) && !s.later.request(call) {
		interaction.Withdraw(call)
	}
}

type sessionKey struct{ root, id string }

// sessionIndex finds a session for as long as anything uses it: the pool while it is
// loaded, a turn until it is released, or the HTTP API while it is open.
type sessionIndex struct {
	newLog func() *sessionlog.Log

	mu    sync.Mutex
	known map[sessionKey]weak.Pointer[session]
}

func (x *sessionIndex) get(ref pool.Ref) *session {
	key := sessionKey{ref.Root, ref.ID}
	x.mu.Lock()
	defer x.mu.Unlock()
	s := x.known[key].Value()
	if s == nil {
		s = &session{log: x.newLog()}
		x.known[key] = weak.Make(s)
		runtime.AddCleanup(s, x.forget, key)
	}
	return s
}

func (x *sessionIndex) forget(key sessionKey) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.known[key].Value() == nil {
		delete(x.known, key)
	}
}
