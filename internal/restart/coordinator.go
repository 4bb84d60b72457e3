package restart

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"sync"

	"github.com/chanfleet/chanfleet/internal/program"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/internal/version"
	"github.com/chanfleet/chanfleet/manager"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/workspace/agent"
)

var (
	errCalledOff = errors.New("it was called off")
	errNow       = errors.New("it is not to wait")
)

// Config is what a Coordinator works with.
type Config struct {
	Process *Process
	Fleet   *manager.Manager
	Agents  *agent.Runtime
	Secrets *redact.Set
	Log     *slog.Logger
}

// Coordinator takes a restart from its request to the moment when the daemon may
// stop. It is safe for concurrent use.
type Coordinator struct {
	config   Config
	requests chan context.Context
	// asking has those who request or call off a restart take turns.
	asking sync.Mutex

	mu      sync.Mutex
	phase   api.RestartPhase
	failure string
	// endWait is set while the phase is not idle.
	endWait context.CancelCauseFunc
	// seen is the installed serve when it last said its version.
	seen        fs.FileInfo
	seenVersion string
}

// NewCoordinator returns a Coordinator whose restarts wait for Run.
func NewCoordinator(config Config) *Coordinator {
	c := &Coordinator{config: config, requests: make(chan context.Context, 1), phase: api.RestartIdle}
	if from := config.Process.from; from != nil && from.Failure != "" {
		c.fail(errors.New(from.Failure))
	}
	return c
}

// Restart checks the installed version, and begins a restart that outlives the call.
// With now, that waits for no turn, nor does one that is under way already.
func (c *Coordinator) Restart(ctx context.Context, now bool) error {
	c.asking.Lock()
	defer c.asking.Unlock()
	if c.currentPhase() == api.RestartIdle {
		if _, err := c.prepare(ctx); err != nil {
			return api.Errorf(api.CodeRestartRefused, "nothing was restarted, because %v", err)
		}
		wait, endWait := context.WithCancelCause(context.WithoutCancel(ctx))
		c.mu.Lock()
		c.phase, c.failure, c.endWait = api.RestartWaiting, "", endWait
		c.mu.Unlock()
		c.requests <- wait
	}
	if now {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.endWait(errNow)
	}
	return nil
}

// CallOff gives up a restart that still waits for the chats' turns.
func (c *Coordinator) CallOff() error {
	c.asking.Lock()
	defer c.asking.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.phase != api.RestartWaiting {
		return api.Errorf(api.CodeRestartRefused, "no restart is waiting for turns, so there is none to call off")
	}
	c.endWait(errCalledOff)
	return nil
}

func (c *Coordinator) prepare(ctx context.Context) (*Successor, error) {
	fleet, err := c.config.Fleet.Handover(ctx)
	if err != nil {
		return nil, err
	}
	return c.config.Process.prepare(ctx, fleet)
}

// Run returns a successor once the daemon should stop for it, or nil when ctx ends.
func (c *Coordinator) Run(ctx context.Context) *Successor {
	for {
		select {
		case <-ctx.Done():
			return nil
		case wait := <-c.requests:
			next, err := c.finishTurns(ctx, wait)
			if ctx.Err() != nil {
				return nil
			} else if err == nil {
				return next
			}
			c.fail(errors.Join(err, c.config.Fleet.Resume(ctx)))
		}
	}
}

func (c *Coordinator) finishTurns(ctx, wait context.Context) (*Successor, error) {
	patience, end := context.WithCancel(wait)
	defer end()
	defer context.AfterFunc(ctx, end)()
	c.config.Log.Info("restarting once the running turns have ended", "turns", len(c.config.Agents.Turns()))
	_ = c.config.Fleet.Pause(patience) // It fails only when the wait is cut short.

	c.mu.Lock()
	c.phase = api.RestartStopping
	c.mu.Unlock()
	if errors.Is(context.Cause(wait), errCalledOff) {
		return nil, errCalledOff
	}
	// The programs and the settings may have changed during the wait.
	next, err := c.prepare(ctx)
	if err == nil {
		_ = c.config.Agents.Drain(patience) // This is for the API's turns, and cannot be undone.
	}
	return next, err
}

func (c *Coordinator) fail(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.phase, c.failure = api.RestartIdle, c.config.Secrets.String(cause.Error())
	c.config.Log.Warn("the restart did not happen, so this version goes on", "error", c.failure)
}

func (c *Coordinator) currentPhase() api.RestartPhase {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.phase
}

// State says how a restart is going, and what it would run.
func (c *Coordinator) State(ctx context.Context) api.Restart {
	state := api.Restart{
		BootID: c.config.Agents.BootID(), Version: version.String(), Installed: c.installed(ctx), Turns: len(c.config.Agents.Turns()),
	}
	c.mu.Lock()
	state.Phase, state.Error = c.phase, c.failure
	c.mu.Unlock()
	select {
	case <-c.config.Fleet.Booted():
	default:
		state.Phase = api.RestartStarting
	}
	return state
}

// installed returns the version on disk, unless that is the running build or is gone.
func (c *Coordinator) installed(ctx context.Context) string {
	p := c.config.Process
	now, err := os.Stat(p.installed)
	if err != nil || p.Programs.Runs(p.installed) {
		return ""
	}
	c.mu.Lock()
	seen, name := c.seen, c.seenVersion
	c.mu.Unlock()
	if seen != nil && program.Same(seen, now) {
		return name
	}
	if name, err = program.Version(context.WithoutCancel(ctx), p.installed); err != nil || name == "" {
		name = "unknown"
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.seen, c.seenVersion = now, name
	return name
}
