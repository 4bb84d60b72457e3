package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/keyed"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/interaction"
	"github.com/chanfleet/chanfleet/workspace/agent/pool"
)

// The limits of the HTTP session API.
const (
	MaxOpenSessions  = 256
	MaxQueuedPrompts = 32
	maxClients       = 1024 // for each session; the oldest is forgotten
)

// The errors of the HTTP session API. What goes wrong with an agent is an *acp.Problem.
var (
	ErrNotFound        = errors.New("no such session")
	ErrTooManySessions = fmt.Errorf("%d sessions are open already; close one first", MaxOpenSessions)
	ErrQueueFull       = fmt.Errorf("%d prompts are waiting in this session already; wait for one to end", MaxQueuedPrompts)
	ErrInvalidPrompt   = errors.New(`the prompt must be a list of content blocks, such as [{"type":"text","text":"Hello"}]`)
	ErrDraining        = errors.New("the daemon is shutting down")
	ErrNotPending      = interaction.ErrNotPending
	ErrInvalidOption   = interaction.ErrInvalidOption
)

// Spec says where and how a session of the HTTP API runs.
type Spec struct {
	// Root is the canonical root of a trusted workspace.
	Root         string
	Agent        config.Agent
	ApprovalMode config.ApprovalMode
	Model        string
	// Shared joins the workspace's one shared session, if that is open.
	Shared bool
}

// Sessions holds the sessions of the HTTP API. Its methods are safe for concurrent use.
type Sessions struct {
	engine   *engine
	draining atomic.Bool
	opening  keyed.Semaphore[string] // by the root or ID that is being opened

	mu     sync.Mutex
	open   map[string]*Session
	shared map[string]*Session // by root

	// coming has the targets of the sessions that are being created.
	coming []*pool.Target
}

func newSessions(e *engine) *Sessions {
	return &Sessions{engine: e, open: map[string]*Session{}, shared: map[string]*Session{}}
}

// Create opens a session. With attached, it is a shared one that was open already.
func (ss *Sessions) Create(ctx context.Context, spec Spec) (s *Session, attached bool, err error) {
	if spec.Shared {
		done, err := ss.opening.Acquire(ctx, spec.Root)
		if err != nil {
			return nil, false, err
		}
		defer done()
		ss.mu.Lock()
		s = ss.shared[spec.Root]
		ss.mu.Unlock()
		if s != nil {
			return s, true, nil
		}
	}
	if err := ss.admit(); err != nil {
		return nil, false, err
	}
	target := pool.NewTarget(spec.Root, spec.Agent)
	defer ss.expect(&target)()
	id, err := ss.engine.pool.Open(ctx, pool.Ref{Target: target, Dir: spec.Root})
	if err != nil {
		return nil, false, err
	}
	s, err = ss.bringUp(ctx, spec, id)
	return s, false, err
}

// Load returns the session if it is open (attached), and otherwise has the agent
// load it, with its history replayed into a new log. Spec.Shared is ignored.
func (ss *Sessions) Load(ctx context.Context, spec Spec, id string) (s *Session, attached bool, err error) {
	done, err := ss.opening.Acquire(ctx, id)
	if err != nil {
		return nil, false, err
	}
	defer done()
	if s, err := ss.Get(id); err == nil {
		return s, true, nil
	}
	if err := ss.admit(); err != nil {
		return nil, false, err
	}
	spec.Shared = false
	if s, err = ss.bringUp(ctx, spec, id); acp.Is(err, acp.Lost) {
		err = ErrNotFound
	}
	return s, false, err
}

func (ss *Sessions) admit() error {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	return ss.admitLocked()
}

func (ss *Sessions) admitLocked() error {
	if ss.draining.Load() {
		return ErrDraining
	}
	if len(ss.open) >= MaxOpenSessions {
		return ErrTooManySessions
	}
	return nil
}

// bringUp makes the agent's session ready, and lists it.
func (ss *Sessions) bringUp(ctx context.Context, spec Spec, id string) (_ *Session, err error) {
	s := newSession(ss, spec, id)
	defer func() {
		if err != nil {
			s.Log.Close("")
		}
	}()
	lease, err := ss.engine.pool.Acquire(ctx, s.setup.ref)
	if err != nil {
		return nil, err
	}
	defer lease.Release()
	if err := s.setup.ready(ctx, lease, s.session, true); err != nil {
		return nil, err
	}
	s.State = lease.State()

	ss.mu.Lock()
	defer ss.mu.Unlock()
	if err := ss.admitLocked(); err != nil {
		return nil, err
	}
	ss.open[id] = s
	if spec.Shared {
		ss.shared[spec.Root] = s
	}
	s.watchIdle()
	return s, nil
}

// Get returns an open session, or ErrNotFound.
func (ss *Sessions) Get(id string) (*Session, error) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	if s := ss.open[id]; s != nil {
		return s, nil
	}
	return nil, ErrNotFound
}

// List returns the open sessions, in no order.
func (ss *Sessions) List() []*Session {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	return slices.Collect(maps.Values(ss.open))
}

// Vote is Session.Vote for whichever session has the request.
func (ss *Sessions) Vote(requestID string, outcome acp.Outcome, client string) error {
	for _, s := range ss.List() {
		if err := s.Vote(requestID, outcome, client); !errors.Is(err, ErrNotPending) {
			return err
		}
	}
	return ErrNotPending
}

func (ss *Sessions) remove(s *Session) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	delete(ss.open, s.ID)
	if ss.shared[s.Root] == s {
		delete(ss.shared, s.Root)
	}
}

// expect counts a target as needed until done. An agent cannot load a session that
// was never prompted, so a new one must stay in the process that opened it.
func (ss *Sessions) expect(target *pool.Target) (done func()) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	ss.coming = append(ss.coming, target)
	return func() {
		ss.mu.Lock()
		defer ss.mu.Unlock()
		ss.coming = slices.DeleteFunc(ss.coming, func(t *pool.Target) bool { return t == target })
	}
}

func (ss *Sessions) targets() []pool.Target {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	var targets []pool.Target
	for _, target := range ss.coming {
		targets = append(targets, *target)
	}
	for _, s := range ss.open {
		targets = append(targets, s.setup.ref.Target)
	}
	return targets
}

func (ss *Sessions) drain() { ss.draining.Store(true) }

func (ss *Sessions) closeAll() {
	for _, s := range ss.List() {
		s.close(closed{Reason: "daemon_shutdown"})
	}
}
