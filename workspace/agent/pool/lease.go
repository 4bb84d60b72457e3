package pool

import (
	"cmp"
	"context"

	"github.com/chanfleet/chanfleet/workspace/agent/acp"
)

// Ref names a session, and says how to bring it back.
type Ref struct {
	Target
	// Dir is the folder that it works in.
	Dir string
	ID  string
	// Servers, if set, makes the session's MCP servers for an agent. Only opening and loading need them.
	Servers func(acp.Implementation) []acp.MCPServer
}

func (r Ref) serversFor(agent *acp.Agent) []acp.MCPServer {
	if r.Servers == nil || !agent.Capabilities.MCP.HTTP {
		return nil
	}
	return r.Servers(agent.Info)
}

// Lease is the sole right to use a session, until Release. It is for one
// goroutine. Calls to the agent take no context: a load that its caller walked away
// from would replay into the next turn.
type Lease struct {
	pool     *Pool
	ref      Ref
	session  *session
	process  *process // in use since Load
	prompted bool
}

// Open creates the session that ref describes, and returns its ID.
func (p *Pool) Open(ctx context.Context, ref Ref) (string, error) {
	target, dir := ref.Target, ref.Dir
	proc, err := p.use(ctx, target)
	if err != nil {
		return "", err
	}
	l := &Lease{pool: p, ref: ref, process: proc}
	defer l.Release()
	calling, cancel := l.callContext()
	defer cancel()
	id, state, err := proc.agent.Open(calling, dir, ref.serversFor(proc.agent)...)
	p.note(target, err)
	if err != nil {
		return "", l.Check(err)
	}
	if l.session, err = p.hold(ctx, sessionKey{target.Root, id}); err != nil {
		return "", err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	l.session.attachLocked(proc, dir)
	l.session.state, l.session.initial, l.session.died = state, state, false
	return id, nil
}

// Acquire waits until the session is free. It starts and loads nothing.
func (p *Pool) Acquire(ctx context.Context, ref Ref) (*Lease, error) {
	s, err := p.hold(ctx, sessionKey{ref.Root, ref.ID})
	if err != nil {
		return nil, err
	}
	return &Lease{pool: p, ref: ref, session: s}, nil
}

// Peek is like Acquire, but does not wait for a turn: if the session is or becomes
// prompted, it returns the state and no lease.
func (p *Pool) Peek(ctx context.Context, ref Ref) (*Lease, acp.State, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s, err := p.claimLocked(sessionKey{ref.Root, ref.ID})
	if err != nil {
		return nil, acp.State{}, err
	}
	if !p.waitLocked(ctx, s, s.prompted) {
		return nil, s.state, ctx.Err()
	}
	return &Lease{pool: p, ref: ref, session: s}, acp.State{}, nil
}

func (p *Pool) hold(ctx context.Context, key sessionKey) (*session, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s, err := p.claimLocked(key)
	if err == nil && !p.waitLocked(ctx, s, nil) {
		return nil, ctx.Err()
	}
	return s, err
}

// waitLocked turns a claim into a hold, or gives it up. It unlocks while it waits.
func (p *Pool) waitLocked(ctx context.Context, s *session, giveUp <-chan struct{}) (held bool) {
	p.mu.Unlock()
	select {
	case s.held <- struct{}{}:
		held = true
	case <-giveUp:
	case <-ctx.Done():
	}
	p.mu.Lock()
	if !held {
		p.unclaimLocked(s)
	}
	return held
}

// Release ends the lease.
func (l *Lease) Release() {
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	if l.prompted {
		l.session.prompted = make(chan struct{})
	}
	if l.session != nil {
		<-l.session.held
		l.pool.unclaimLocked(l.session)
	}
	if l.process != nil {
		l.process.unuseLocked()
	}
}

// TakeDeath reports, once, that the session's process has crashed.
func (l *Lease) TakeDeath() bool {
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	died := l.session.died
	l.session.died = false
	return died
}

// Load makes the session live in its target's current process, unless it is. Only
// the wait for that process to start ends with ctx. The listener then hears the session
// for as long as it stays loaded; with replay, it also hears its history. Call Load
// once, before the methods below.
func (l *Lease) Load(ctx context.Context, listener acp.Listener, replay bool) error {
	p, s := l.pool, l.session
	proc, err := p.use(ctx, l.ref.Target)
	if err != nil {
		return err
	}
	l.process = proc
	p.mu.Lock()
	live := s.process == proc && s.dir == l.ref.Dir
	if live {
		s.listener = listener
	}
	p.mu.Unlock()
	if live {
		return nil
	}

	p.unload(s)
	p.mu.Lock()
	s.attachLocked(proc, l.ref.Dir)
	if replay {
		s.listener = listener
	}
	p.mu.Unlock()
	calling, cancel := l.callContext()
	defer cancel()
	state, err := proc.agent.Restore(calling, l.ref.ID, l.ref.Dir, replay, l.ref.serversFor(proc.agent)...)
	proc.command.Reopened(l.ref.ID)
	if !acp.Is(err, acp.Lost) && !acp.Is(err, acp.NotLoaded) { // Those concern one session, not the agent.
		p.note(l.ref.Target, err)
	}
	err = l.Check(err)

	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil {
		s.detachLocked()
		return err
	}
	s.initial = acp.State{Modes: recall(state.Modes, s.state.Modes), Models: recall(state.Models, s.state.Models)}
	s.state, s.listener = s.initial, listener
	return nil
}

// recall fills in a menu that an agent offers for a new session, but not for a loaded one.
func recall(offered, before acp.Menu) acp.Menu {
	if len(offered.Choices) > 0 {
		return offered
	}
	before.Current = ""
	return before
}

// Agent is the agent in which the session lives.
func (l *Lease) Agent() *acp.Agent { return l.process.agent }

// State is what the session offers, and has chosen.
func (l *Lease) State() acp.State {
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	return l.session.state
}

// Choose sets the mode and the model, by their IDs. Empty means the one that the
// session began with.
func (l *Lease) Choose(mode, model string) error {
	l.pool.mu.Lock()
	state, initial := l.session.state, l.session.initial
	l.pool.mu.Unlock()
	err := l.set(cmp.Or(model, initial.Models.Current), state.Models, &l.session.state.Models, l.Agent().SetModel)
	if err != nil {
		return err
	}
	return l.set(cmp.Or(mode, initial.Modes.Current), l.State().Modes, &l.session.state.Modes, l.Agent().SetMode)
}

func (l *Lease) set(id string, menu acp.Menu, kept *acp.Menu, call func(context.Context, string, acp.Menu, string) error) error {
	if id == "" || id == menu.Current {
		return nil
	}
	ctx, cancel := l.callContext()
	defer cancel()
	if err := call(ctx, l.ref.ID, menu, id); err != nil {
		return l.Check(err)
	}
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	kept.Current = id
	return nil
}

// Begin marks the start of a turn, which lasts until Release. Call it at most once.
func (l *Lease) Begin() {
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()

	l.prompted, l.process.prompted = true, true
	close(l.session.prompted)
}

// Abandon stops listening to a process that no longer responds. New turns get a fresh one, and
// the channel is closed when this one has ended, after its other turns.
func (l *Lease) Abandon() <-chan struct{} {
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	if l.session != nil {
		l.session.listener = nil
	}
	l.process.retireLocked()
	return l.process.gone
}

// Check replaces the process or unloads the session if an error from the agent calls
// for that, and returns the error to report. A crash counts as reported from then on.
func (l *Lease) Check(err error) error {
	switch {
	case acp.Is(err, acp.LoggedOut):
		l.pool.note(l.ref.Target, err)
		l.Abandon() // A fresh process reads the credentials again.
	case acp.Is(err, acp.Unloaded):
		l.pool.mu.Lock()
		defer l.pool.mu.Unlock()
		if l.session != nil {
			l.session.detachLocked() // The next turn loads it.
		}
	case acp.Is(err, acp.Silent):
		l.Abandon()
	case acp.Is(err, acp.Died):
		<-l.process.gone
		l.pool.mu.Lock()
		defer l.pool.mu.Unlock()
		if l.session != nil {
			l.session.died = false
		}
		if l.pool.closed {
			return shuttingDown()
		}
	}
	return err
}

// Crashed waits until a process that has stopped listening is gone.
func (l *Lease) Crashed() { <-l.process.gone }

func (l *Lease) callContext() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), l.pool.config.Call)
}
