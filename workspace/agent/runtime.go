// Package agent is the agent runtime. It owns every turn, so that a turn goes on
// while the worker that asked for it is replaced. Chats reach it through a
// Bridge, and the HTTP API through Sessions.
package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"time"
	"weak"

	"github.com/chanfleet/chanfleet/internal/attach"
	"github.com/chanfleet/chanfleet/internal/child"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/agent/interaction"
	"github.com/chanfleet/chanfleet/workspace/agent/launch"
	"github.com/chanfleet/chanfleet/workspace/agent/pool"
	"github.com/chanfleet/chanfleet/workspace/agent/sessionlog"
	"github.com/chanfleet/chanfleet/workspace/agent/tools"
	"github.com/chanfleet/chanfleet/workspace/git/checkpoint"
)

// MaxSessions bounds the sessions that are loaded. The longest idle makes room.
const MaxSessions = 10_000

// DefaultIdleAgents is the default of Config.IdleAgents.
const DefaultIdleAgents = 3

// Config is what a Runtime needs.
type Config struct {
	Home    home.Home
	Log     *slog.Logger
	Secrets *redact.Set
	// Workspaces are the roots of all that are registered. A sandbox protects their settings.
	Workspaces []string
	// Environment returns the whole environment of an agent in a workspace, with
	// agent.Env applied and secrets removed. It is asked again after each call of
	// Bridge, Warm and Retain; a changed answer means a new process.
	Environment func(root string, agent config.Agent) []string
	// Work, if set, is called before a turn's prompt is sent, and done before its result is out.
	Work func() (done func())
	// TurnEnded, if set, hears of each turn's end. It must not block.
	TurnEnded func(TurnInfo, *agentpb.Result)
	// IdleAgents is how many unused agent processes are kept. Zero means DefaultIdleAgents.
	IdleAgents int
	Timings    Timings
}

// Timings are the runtime's waits. A zero field takes the default in its comment.
type Timings struct {
	// Call (2 min) bounds an agent's start, and every call to it but a prompt.
	Call time.Duration
	// Hold (25 ms) is how long text and tool news wait for more.
	Hold time.Duration
	// Permission (10 min) is how long a request waits for an answer.
	Permission time.Duration
	// Quiet (2 s) is the silence after its words that ends a turn which the agent began.
	Quiet time.Duration
	// CancelGrace (5 s) is how long a turn may ignore a cancel.
	CancelGrace time.Duration
	// StopGrace (1 s) follows the closing of an agent's input, and again SIGTERM.
	StopGrace time.Duration
	// Idle (30 min) is how long an unused session or agent is kept.
	Idle time.Duration
	// ShortIdle (2 min) replaces Idle for the agents past Config.IdleAgents.
	ShortIdle time.Duration
	// LongIdle (24 h) replaces Idle for an agent that cannot load sessions, or has background work.
	LongIdle time.Duration
}

func (t Timings) withDefaults() Timings {
	return Timings{
		Call:        cmp.Or(t.Call, 2*time.Minute),
		Hold:        cmp.Or(t.Hold, 25*time.Millisecond),
		Permission:  cmp.Or(t.Permission, 10*time.Minute),
		Quiet:       cmp.Or(t.Quiet, 2*time.Second),
		CancelGrace: cmp.Or(t.CancelGrace, 5*time.Second),
		StopGrace:   cmp.Or(t.StopGrace, time.Second),
		Idle:        cmp.Or(t.Idle, 30*time.Minute),
		ShortIdle:   cmp.Or(t.ShortIdle, 2*time.Minute),
		LongIdle:    cmp.Or(t.LongIdle, 24*time.Hour),
	}
}

// Runtime runs the agents of all workspaces. Its methods are safe for concurrent use.
type Runtime struct {
	bootID      string
	sweep       func() error
	stopLending func()
	engine      *engine
	chats       *chatTurns
	sessions    *Sessions
}

// New returns a Runtime that has started nothing yet. The caller must close it.
func New(c Config) *Runtime {
	c.Timings = c.Timings.withDefaults()
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	c.Secrets = cmp.Or(c.Secrets, new(redact.Set))
	c.IdleAgents = cmp.Or(c.IdleAgents, DefaultIdleAgents)
	if c.Work == nil {
		c.Work = func() func() { return func() {} }
	}
	ledger := child.Ledger{Dir: filepath.Join(c.Home.Dir, "agents")}
	sweep := sync.OnceValue(ledger.Sweep)
	e := &engine{config: c, ids: interaction.NewIDs(), use: &lastUse{home: c.Home, marked: map[string]time.Time{}}, pool: pool.New(pool.Config{
		Environment: func(root string, agent config.Agent) []string { return tools.BypassProxy(c.Environment(root, agent)) },
		Secrets:     c.Secrets, Log: c.Log,
		Launcher: launch.Sandboxed{Local: launch.Local{Ledger: ledger, Grace: c.Timings.StopGrace}, Home: c.Home, Workspaces: c.Workspaces, Log: c.Log},
		Sweep:    sweep, Unheard: interaction.Withdraw,
		Call: c.Timings.Call, StopGrace: c.Timings.StopGrace,
		Idle: c.Timings.Idle, ShortIdle: c.Timings.ShortIdle, LongIdle: c.Timings.LongIdle, MaxIdle: c.IdleAgents, MaxSessions: MaxSessions,
	})}
	e.tools = tools.NewServer(c.Log, e.toolTurn)
	e.checkpoints = checkpoint.New(c.Home, c.Log)
	stopLending, err := attach.Serve(c.Home, e.pool.Lend)
	if err != nil {
		c.Log.Warn("`channel attach` will not wait for running turns", "error", err)
	}
	e.sessions.known = map[sessionKey]weak.Pointer[session]{}
	e.sessions.newLog = func() *sessionlog.Log { return sessionlog.New(c.Secrets, c.Timings.Hold) }
	chats := &chatTurns{channels: map[channelKey]map[string]chatTurn{}, announced: map[channelKey][]*agentpb.Turn{}}
	return &Runtime{bootID: rand.Text(), sweep: sweep, stopLending: stopLending, engine: e, chats: chats, sessions: newSessions(e)}
}

// BootID tells this runtime from every other. Turn IDs are known only under it.
func (r *Runtime) BootID() string { return r.bootID }

// Sessions is the engine of the HTTP session API.
func (r *Runtime) Sessions() *Sessions { return r.sessions }

// Sweep ends the agents that a killed predecessor left behind. Call it before
// serving; otherwise it happens before the first agent starts.
func (r *Runtime) Sweep() error { return r.sweep() }

// Retain takes all channels of a committed selection. It cancels the turns of every
// other channel and keeps their results, applies changed approval modes to the
// turns that go on, and retires the agents that nothing needs any more.
func (r *Runtime) Retain(channels []config.Channel) {
	modes := map[channelKey]config.ApprovalMode{}
	targets := r.sessions.targets()
	for _, channel := range channels {
		modes[channelKey{channel.Cwd, channel.Name}] = channel.ApprovalMode
		for _, workspace := range workspacesOf(channel) {
			targets = append(targets, pool.NewTarget(workspace.Dir, channel.Agent))
		}
	}
	for _, t := range r.engine.running.list() {
		if mode, kept := modes[channelKey{t.info.Owner, t.info.Channel}]; kept {
			t.setApprovalMode(mode)
		} else if t.info.Channel != "" {
			t.cancel(agentpb.CancelReason_CANCEL_REASON_STOPPED)
		}
	}
	r.engine.pool.Refresh()
	r.engine.pool.Retain(targets)
}

// TurnInfo describes a turn.
type TurnInfo struct {
	ID string
	// Owner is the root of the channel's workspace, and Root that of the one in
	// which the turn works.
	Owner, Root string
	// Channel, Chat and Sender are empty for a turn of the HTTP API.
	Channel, Chat, Sender string
	Session               string
	Started               time.Time
	// SenderName and Excerpt, the beginning of the message, are for people to read.
	SenderName, Excerpt string
	// Waiting says that an interaction is pending, and WaitsFor is how the oldest begins.
	Waiting  bool
	WaitsFor string
}

// Turns lists the running turns, oldest first.
func (r *Runtime) Turns() []TurnInfo {
	turns := r.engine.running.list()
	infos := make([]TurnInfo, len(turns))
	for i, t := range turns {
		infos[i] = t.info
		if pending := t.pending.List(); len(pending) > 0 {
			infos[i].Waiting, infos[i].WaitsFor = true, fmt.Sprintf("%.200s", cmp.Or(pending[0].GetDetail(), pending[0].GetTitle()))
		}
	}
	return infos
}

// StopTurn cancels a turn as /cancel does, and reports whether it was running.
func (r *Runtime) StopTurn(channel, id string) bool {
	for _, t := range r.engine.running.list() {
		if t.info.Channel == channel && t.info.ID == id {
			t.cancel(agentpb.CancelReason_CANCEL_REASON_COMMAND)
			return true
		}
	}
	return false
}

// Problem is why a workspace's agent last failed to start or to open a session.
type Problem = pool.Problem

// Problems lists the agents that are not working. An entry goes once its agent does.
func (r *Runtime) Problems() []Problem { return r.engine.pool.Problems() }

// InterruptTime is how long Interrupt and the drain after it may take. A turn that the
// agent began ends only after a silence, so it is longer than Timings.Quiet.
const InterruptTime = 4 * time.Second

// Interrupt ends the chats' turns and gives up the agents' background work, ahead of Close.
// If it returns true, the workers need another drain to deliver the text so far, and why it stops.
func (r *Runtime) Interrupt(ctx context.Context) bool {
	turns := slices.DeleteFunc(r.engine.running.list(), func(t *turn) bool { return t.info.Channel == "" })
	for _, t := range turns {
		t.cancel(agentpb.CancelReason_CANCEL_REASON_SHUTDOWN)
	}
	if len(turns) > 0 {
		r.engine.config.Log.Warn("turns are still running: their chats are offered /retry", "turns", len(turns))
	}
	if !r.engine.pool.AbandonBackground() {
		return len(turns) > 0
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second) // A channel may have no worker.
	defer cancel()
	_ = r.chats.changed.Until(ctx, r.chats.allClaimed)
	return true
}

// Drain refuses further prompts over HTTP, and waits until no turn runs or ctx
// ends. Workers hold back their own.
func (r *Runtime) Drain(ctx context.Context) error {
	r.sessions.drain()
	return r.engine.running.wait(ctx)
}

// Close ends all agents and waits for them. Running turns fail with
// FAILURE_KIND_AGENT_DIED, and results can still be read.
func (r *Runtime) Close() error {
	r.sessions.drain()
	err := r.engine.pool.Close()
	r.stopLending()
	_ = r.engine.running.wait(context.Background()) // No turn outlives its agent.
	r.engine.checkpoints.Close()
	r.sessions.closeAll()
	return errors.Join(err, r.engine.tools.Close())
}
