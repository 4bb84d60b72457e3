package pool

import (
	"context"
	"time"

	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
)

type sessionKey struct{ root, id string }

// session is where an agent's session lives, if anywhere.
type session struct {
	key sessionKey
	// held has an element while someone holds the session.
	held chan struct{}

	// Guarded by Pool.mu.
	claims         int      // the holder, and those who wait
	process        *process // nil unless it is loaded
	dir            string
	prompted       chan struct{} // closed while its holder has a turn running
	state          acp.State
	initial        acp.State
	listener       acp.Listener
	died           bool // its process crashed, and nobody has been told
	loads          int  // counts the times that it was attached
	background     bool // it has work that outlasts its turns
	backgroundLost func()
	unwanted       bool // to be forgotten after the last claim
	used           time.Time
	idle           *time.Timer
}

// claimLocked registers an interest in a session, which unclaimLocked ends.
func (p *Pool) claimLocked(key sessionKey) (*session, error) {
	s := p.sessions[key]
	if s == nil {
		if len(p.sessions) >= p.config.MaxSessions && !p.evictOldestLocked() {
			return nil, acp.NewProblem(acp.Refused, lang.M("All %d agent sessions are in use. Try again in a moment.", p.config.MaxSessions), "")
		}
		s = &session{key: key, held: make(chan struct{}, 1), prompted: make(chan struct{})}
		s.idle = time.AfterFunc(p.config.Idle, func() { p.expire(s) })
		p.sessions[key] = s
	}
	s.claims++
	s.unwanted = false
	return s, nil
}

func (p *Pool) unclaimLocked(s *session) {
	s.claims--
	s.used = time.Now()
	switch {
	case s.claims > 0:
	case p.closed || s.process == nil && (s.unwanted || !s.died):
		s.idle.Stop()
		delete(p.sessions, s.key)
	case s.unwanted:
		p.evictLocked(s)
	default:
		s.idle.Reset(p.keepForLocked(s))
	}
}

// keepForLocked is longer if a crash is still to be reported, or something would be lost.
func (p *Pool) keepForLocked(s *session) time.Duration {
	switch {
	case s.died || s.background:
		return p.config.LongIdle
	case s.process == nil || s.process.agent.Capabilities.Restores():
		return p.config.Idle
	}
	return p.config.LongIdle
}

// Forget frees a session once nobody holds it. It can still be loaded again.
func (p *Pool) Forget(root, id string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.sessions[sessionKey{root, id}]; s != nil {
		if s.unwanted = true; s.claims == 0 {
			p.evictLocked(s)
		}
	}
}

func (p *Pool) expire(s *session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.claims > 0 || p.closed || p.sessions[s.key] != s {
		return
	}
	if left := p.keepForLocked(s) - time.Since(s.used); left > 0 {
		s.idle.Reset(left)
		return
	}
	p.evictLocked(s)
}

func (p *Pool) evictOldestLocked() bool {
	var oldest *session
	for _, s := range p.sessions {
		if s.claims == 0 && (oldest == nil || s.used.Before(oldest.used)) {
			oldest = s
		}
	}
	if oldest != nil {
		p.evictLocked(oldest)
	}
	return oldest != nil
}

// evictLocked unloads a session that has no claim. It holds the session
// meanwhile, so that a new load comes after the agent has let go.
func (p *Pool) evictLocked(s *session) {
	s.claims++
	s.unwanted = true
	s.held <- struct{}{}
	go func() {
		p.unload(s)
		p.mu.Lock()
		defer p.mu.Unlock()
		<-s.held
		p.unclaimLocked(s)
	}()
}

// unload takes a held session out of its process.
func (p *Pool) unload(s *session) {
	p.mu.Lock()
	proc := s.process
	stopping := proc != nil && proc.stopping
	s.detachLocked()
	p.mu.Unlock()
	if stopping {
		<-proc.gone
	} else if proc != nil {
		ctx, cancel := context.WithTimeout(context.Background(), 2*p.config.StopGrace)
		defer cancel()
		proc.agent.Leave(ctx, s.key.id) // Even if it fails, nothing of it is heard or allowed any more.
	}
}

func (s *session) attachLocked(proc *process, dir string) {
	s.detachLocked()
	s.process, s.dir = proc, dir
	s.loads++
	proc.sessions[s.key.id] = s
}

// detachLocked reports the background work that this ends, unless the session is being
// forgotten. After LongIdle the work counts as done, since most agents never say that it is.
func (s *session) detachLocked() {
	if s.process != nil {
		if p := s.process.pool; s.background && !s.unwanted && !p.closed && time.Since(s.used) < p.config.LongIdle {
			go s.backgroundLost()
		}
		s.setBackgroundLocked(false)
		delete(s.process.sessions, s.key.id)
	}
	s.process, s.listener = nil, nil
}
