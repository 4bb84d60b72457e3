// Package pool keeps agent processes, and knows which session lives in which.
// Processes and sessions come when they are needed and go when they are idle;
// a Lease hides that from whoever prompts.
package pool

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/launch"
)

// Config is what a Pool needs. No field is optional.
type Config struct {
	Environment func(root string, agent config.Agent) []string
	Secrets     *redact.Set
	Log         *slog.Logger
	Launcher    launch.Launcher
	// Sweep ends what a killed predecessor left running. It is called before each start.
	Sweep func() error
	// Unheard answers a request for a session that nobody listens to.
	Unheard func(acp.Request)
	// Call bounds a start, and every call but a prompt.
	Call time.Duration
	// StopGrace is the wait after each step of a stop.
	StopGrace time.Duration
	// Idle is how long an unused session or process is kept. LongIdle replaces it
	// where forgetting would lose something.
	Idle, LongIdle time.Duration
	// MaxIdle is how many unused processes are kept for longer than ShortIdle.
	MaxIdle     int
	ShortIdle   time.Duration
	MaxSessions int
}

// Problem is why an agent last failed to start or to open a session.
type Problem struct {
	// Root is the workspace.
	Root string
	// Message names cause and remedy, for the operator.
	Message string
	At      time.Time
}

// Pool is safe for concurrent use.
type Pool struct {
	config   Config
	commands commands

	// mu also guards the changing fields of every process and session.
	mu       sync.Mutex
	current  map[fingerprint]*process // those that take new turns
	living   map[*process]struct{}
	sessions map[sessionKey]*session
	problems map[string]Problem // by Target.key
	toWarm   []Target
	warming  bool // a goroutine works through toWarm
	closed   bool
}

// New returns a Pool with no process.
func New(config Config) *Pool {
	return &Pool{
		config:   config,
		commands: commands{environment: config.Environment},

		current:  map[fingerprint]*process{},
		living:   map[*process]struct{}{},
		sessions: map[sessionKey]*session{},
		problems: map[string]Problem{},
	}
}

// Refresh makes the pool ask again for each target's environment.
func (p *Pool) Refresh() { p.commands.forget() }

// Retain retires every process that serves none of the targets.
func (p *Pool) Retain(targets []Target) {
	needed, known := map[fingerprint]bool{}, map[string]bool{}
	for _, target := range targets {
		known[target.key] = true
		if c, err := p.commands.resolve(target); err == nil {
			needed[c.fingerprint] = true
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for key, proc := range p.current {
		if !needed[key] {
			proc.retireLocked()
		}
	}
	p.toWarm = slices.DeleteFunc(p.toWarm, func(target Target) bool { return !known[target.key] })
	maps.DeleteFunc(p.problems, func(key string, _ Problem) bool { return !known[key] })
}

// Problems lists the agents that are not working, by workspace.
func (p *Pool) Problems() []Problem {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.SortedFunc(maps.Values(p.problems), func(a, b Problem) int {
		return strings.Compare(a.Root+a.Message, b.Root+b.Message)
	})
}

// Close ends every process, and waits until they are gone.
func (p *Pool) Close() error {
	p.mu.Lock()
	p.closed = true
	living := slices.Collect(maps.Keys(p.living))
	for _, proc := range living {
		proc.stopLocked()
	}
	for _, s := range p.sessions {
		s.idle.Stop()
	}
	p.mu.Unlock()

	var err error
	for _, proc := range living {
		<-proc.gone
		err = errors.Join(err, proc.stopErr)
	}
	return err
}

// shuttingDown is the problem of whatever a closing pool cuts short.
func shuttingDown() error {
	return acp.NewProblem(acp.Died, lang.M("The agent was stopped, because Chanfleet is shutting down."), "")
}

// enlist returns the target's process, ready or not, which is kept until unuse.
func (p *Pool) enlist(target Target) (*process, error) {
	c, err := p.commands.resolve(target)
	if err != nil {
		p.note(target, err)
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, shuttingDown()
	}
	proc := p.current[c.fingerprint]
	if proc == nil {
		proc = p.startLocked(target, c)
	}
	proc.users++
	return proc, nil
}

// use is enlist, and waits until the process is ready.
func (p *Pool) use(ctx context.Context, target Target) (*process, error) {
	proc, err := p.enlist(target)
	if err != nil {
		return nil, err
	}
	select {
	case <-proc.ready:
		err = proc.startErr
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		p.unuse(proc)
		return nil, err
	}
	return proc, nil
}

func (p *Pool) unuse(proc *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	proc.unuseLocked()
}

// note records whether the target's agent works. A problem is logged when it is new.
func (p *Pool) note(target Target, err error) {
	p.mu.Lock()
	if err == nil {
		delete(p.problems, target.key)
		p.mu.Unlock()
		return
	}
	known := p.problems[target.key].Message == err.Error()
	p.problems[target.key] = Problem{Root: target.Root, Message: err.Error(), At: time.Now()}
	p.mu.Unlock()
	if !known {
		p.config.Log.Error("the agent is not available", "workspace", target.Root, "error", err)
	}
}
