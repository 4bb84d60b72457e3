package pool

import (
	"context"
	"errors"
	"time"

	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/launch"
)

// process is one agent, from before its start until it is gone.
type process struct {
	pool    *Pool
	target  Target
	command *command
	stop    context.CancelFunc

	ready    chan struct{}
	agent    *acp.Agent // set before ready is closed, unless startErr is
	startErr error
	gone     chan struct{}
	stopErr  error // set before gone is closed

	// Guarded by pool.mu.
	sessions   map[string]*session
	users      int
	background int // counts its sessions that have background work
	used       time.Time
	prompted   bool
	stopping   bool
	idle       *time.Timer
	trim       *time.Timer
}

func (p *Pool) startLocked(target Target, c *command) *process {
	ctx, stop := context.WithCancel(context.Background())
	proc := &process{
		pool: p, target: target, command: c, stop: stop,
		ready: make(chan struct{}), gone: make(chan struct{}), sessions: map[string]*session{},
	}
	proc.used = time.Now()
	proc.idle = time.AfterFunc(p.config.Idle, proc.stopIfIdle)
	proc.trim = time.AfterFunc(p.config.ShortIdle, p.trimIdle)
	p.current[c.fingerprint], p.living[proc] = proc, struct{}{}
	go proc.run(ctx)
	return proc
}

func (proc *process) run(ctx context.Context) {
	defer close(proc.gone)
	defer proc.stop()
	p := proc.pool
	log := p.config.Log.With("agent", proc.command.Name, "workspace", proc.target.Root)
	if err := p.config.Sweep(); err != nil {
		log.Warn("an agent of an earlier run may still be running", "error", err)
	}
	starting, cancel := context.WithTimeout(ctx, p.config.Call)
	agent, err := launch.Connect(starting, p.config.Launcher, launch.Spec{Command: proc.command.Command, Dir: proc.target.Root, Sandbox: proc.target.agent.Sandbox},
		acp.Client{Secrets: p.config.Secrets, Listener: proc, Log: log})
	cancel()
	if errors.Is(err, context.Canceled) {
		err = shuttingDown()
	} else {
		p.note(proc.target, err)
	}
	proc.agent, proc.startErr = agent, err
	if err != nil {
		p.Refresh() // The program may have moved.
		proc.end()
		close(proc.ready)
		return
	}
	close(proc.ready)
	log.Debug("agent started", "pid", agent.PID())

	select {
	case <-agent.Done():
		log.Error("the agent ended unexpectedly", "exit", agent.Exit(), "stderr", agent.StderrTail())
	case <-ctx.Done():
	}
	if proc.stopErr = agent.Stop(); proc.stopErr != nil {
		log.Error("the agent could not be stopped", "error", proc.stopErr)
	}
	proc.end()
}

// end forgets the process. One that crashed is replaced at once if it
// had worked; its idle successor has not, so crashes cannot loop.
func (proc *process) end() {
	p := proc.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	proc.idle.Stop()
	proc.trim.Stop()
	delete(p.living, proc)
	for _, s := range proc.sessions {
		s.detachLocked()
		s.died = s.died || !proc.stopping
	}
	proc.stopping = true
	if proc.isCurrentLocked() {
		delete(p.current, proc.command.fingerprint)
		if proc.prompted {
			p.startLocked(proc.target, proc.command)
		}
	}
}

func (proc *process) isCurrentLocked() bool {
	return proc.pool.current[proc.command.fingerprint] == proc
}

// retireLocked gives the process no new turn, and ends it after its last.
func (proc *process) retireLocked() {
	if proc.isCurrentLocked() {
		delete(proc.pool.current, proc.command.fingerprint)
	}
	if proc.users == 0 {
		proc.stopLocked()
	}
}

func (proc *process) stopLocked() {
	if proc.isCurrentLocked() {
		delete(proc.pool.current, proc.command.fingerprint)
	}
	proc.stopping = true
	proc.stop()
}

func (proc *process) unuseLocked() {
	proc.users--
	proc.used = time.Now()
	switch {
	case proc.users > 0 || proc.stopping:
	case proc.isCurrentLocked():
		proc.idle.Reset(proc.keepForLocked())
		proc.trim.Reset(proc.pool.config.ShortIdle)
	default:
		proc.stopLocked()
	}
}

// keepForLocked is longer if stopping the process would lose conversations or background work.
func (proc *process) keepForLocked() time.Duration {
	if proc.background > 0 || len(proc.sessions) > 0 && !proc.agent.Capabilities.Restores() {
		return proc.pool.config.LongIdle
	}
	return proc.pool.config.Idle
}

func (proc *process) stopIfIdle() {
	proc.pool.mu.Lock()
	defer proc.pool.mu.Unlock()
	// The timer may have fired just before a use that has set it again.
	if proc.users == 0 && time.Since(proc.used) >= proc.keepForLocked() {
		proc.stopLocked()
	}
}

// Update passes an update to whoever listens to its session. Nobody does during
// a load, or after the session has moved on to another process.
func (proc *process) Update(u acp.Update) {
	var listener acp.Listener
	proc.pool.mu.Lock()
	if s := proc.sessions[u.Session]; s != nil {
		listener = s.listener
		if u.Kind == acp.UpdateMode || u.Kind == acp.UpdateOptions {
			s.state = s.state.After(u)
		}
	}
	proc.pool.mu.Unlock()
	if listener != nil {
		listener.Update(u)
	}
}

// Request passes a request on as Update does.
func (proc *process) Request(request acp.Request) {
	hear := proc.pool.config.Unheard
	proc.pool.mu.Lock()
	if s := proc.sessions[request.Session]; s != nil && s.listener != nil {
		hear = s.listener.Request
	}
	proc.pool.mu.Unlock()
	hear(request)
}
