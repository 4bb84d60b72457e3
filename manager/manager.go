// Package manager keeps the fleet of workers in step with the selection and the
// settings. Every change passes through one first-in, first-out lane, and either
// commits or is undone before its call returns. Reads never wait for the lane.
//
// A refusal is an *Error, with redacted text. A call whose context ends while
// it is queued is dropped; once begun, only a shutdown cuts it short.
package manager

import (
	"context"
	"log/slog"
	"time"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/internal/ipc"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/manager/fleetstate"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/supervisor"
	"github.com/chanfleet/chanfleet/workspace"
	"github.com/chanfleet/chanfleet/workspace/agent"
)

// Config is what a Manager works with.
type Config struct {
	Home home.Home
	// URL is where the daemon listens, for the lease's record.
	URL string
	// Selection must start for Run to go on. If nil, serve.channels is restored.
	Selection *fleetstate.Selection
	// Handover, if set, stands in for Selection after a restart.
	Handover  *Handover
	Registry  *workspace.Registry
	Agents    Agents
	NewWorker func(supervisor.Spec) Worker
	// CheckWorker, if set, says why no worker could start in a folder. It is asked
	// before a change stops any.
	CheckWorker func(dir string) error
	Restart     supervisor.Policy
	Timeouts    Timeouts
	Secrets     *redact.Set
	Log         *slog.Logger
}

// Timeouts bounds a Manager's waits.
type Timeouts struct {
	// Boot bounds the start of all workers, and Drain the turns at shutdown.
	Boot, Drain time.Duration
	// Replacement is how long a call waits for a worker that is on its way.
	Replacement time.Duration
}

// DefaultTimeouts are those of a daemon.
func DefaultTimeouts() Timeouts {
	return Timeouts{Boot: 2 * time.Minute, Drain: 10 * time.Second, Replacement: 10 * time.Second}
}

// Agents is the part of the agent runtime that follows the fleet.
type Agents interface {
	BootID() string
	Bridge([]config.Channel) agentpb.AgentsServer
	// Warm starts the agents that are likely to be needed, without waiting for them.
	Warm([]config.Channel)
	// Retain cancels the turns of every other channel.
	Retain([]config.Channel)
	Turns() []agent.TurnInfo
	// Interrupt ends what still runs, and reports whether the workers now have that to tell of.
	Interrupt(context.Context) bool
	Drain(context.Context) error
}

// Worker is a process, as supervisor.Worker documents it.
type Worker interface {
	Dial(context.Context) error
	Start(context.Context) error
	Stop() error
	Done() <-chan struct{}
	Status() supervisor.Status
	Watch(on bool)
	Client() ipc.Worker
}

// Manager is the fleet's one controller. Its methods are safe for concurrent use.
type Manager struct {
	config    *Config
	lane      *lane
	statusHub *statusHub
	fleet     *fleet // only for work in the lane
	booted    chan struct{}
	// storeWorker has an element while a worker runs for Store alone.
	storeWorker chan struct{}
}

// New returns a Manager whose changes wait for Run. It has read the settings.
func New(config Config) *Manager {
	m := &Manager{config: &config, lane: newLane(), statusHub: newStatusHub(), booted: make(chan struct{}), storeWorker: make(chan struct{}, 1)}
	m.fleet = newFleet(m.config, m.lane, m.statusHub)
	m.fleet.reread()
	return m
}

// Booted is closed once the boot has succeeded, or has failed and been passed over.
func (m *Manager) Booted() <-chan struct{} { return m.booted }

// Draining is closed once the shutdown has begun.
func (m *Manager) Draining() <-chan struct{} { return m.lane.closed }

// State returns the fleet as it is now.
func (m *Manager) State() fleetstate.State { return m.statusHub.view().state() }

// Changed is closed at the next change of State. Call it before State, so that no
// change falls between the two. Heartbeats do not count.
func (m *Manager) Changed() <-chan struct{} { return m.statusHub.changed.Next() }

// Channels returns the settings of the selected channels, webhook routes included.
// They change only when a change commits, and must not be modified.
func (m *Manager) Channels() []config.Channel { return channelsOf(m.statusHub.view().groups) }

// Channel returns one of Channels.
func (m *Manager) Channel(name string) (config.Channel, bool) {
	return m.statusHub.view().channel(name)
}

// Snapshot returns the settings, with the earlier content of a file that is newly
// missing or invalid. Unlike Channels, it may be ahead of the workers.
func (m *Manager) Snapshot() *workspace.Snapshot { return m.statusHub.view().snapshot }

// AgentEnv returns the environment of a workspace's agents: that of the workers
// which use the workspace, and for any other that of Snapshot.
func (m *Manager) AgentEnv(root string) []string { return m.statusHub.view().agentEnv(root) }

// Restarts counts the restarts after a crash since the boot, by workspace root.
// The map must not be modified.
func (m *Manager) Restarts() map[string]int { return m.statusHub.view().restarts }

// Events delivers every channel's lifecycle events, each a JSON object of
// chat.Event, across worker restarts. It is closed when ctx ends, or when its
// reader has fallen far behind.
func (m *Manager) Events(ctx context.Context) <-chan []byte { return m.statusHub.listen(ctx) }
