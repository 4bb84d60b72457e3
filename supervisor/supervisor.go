// Package supervisor runs one worker process: it spawns it through go-plugin,
// takes it through startup, watches its heartbeat and ends it. Whether and when
// to start another is the caller's decision, for which Policy is the rule.
package supervisor

import (
	"io"
	"log/slog"
	"os/exec"
	"time"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/proto/agentpb"
)

// Config is what all workers of a daemon share.
type Config struct {
	// Program returns the path of the worker's program, which must be of this Version.
	Program func() (string, error)
	Version string
	// Spawn starts the process; see Spawner.
	Spawn    func(*exec.Cmd) (Process, error)
	Timeouts Timeouts
	Secrets  *redact.Set
	Log      *slog.Logger
	// Stderr takes the worker's own log, one redacted line in each Write.
	Stderr    io.Writer
	LogFormat LogFormat
	LogLevel  slog.Level
}

// LogFormat is how log lines are written.
type LogFormat string

// The log formats.
const (
	LogText LogFormat = "text"
	LogJSON LogFormat = "json"
)

// Timeouts bounds each wait for a worker.
type Timeouts struct {
	// Startup bounds each step of startup, so it begins again at each adapter.
	Startup time.Duration
	// Heartbeat is how often a worker reports; one that is quiet for Silence is killed.
	Heartbeat, Silence time.Duration
	// Term follows SIGTERM and Kill follows SIGKILL.
	Term, Kill time.Duration
}

// DefaultTimeouts are those of a daemon.
func DefaultTimeouts() Timeouts {
	return Timeouts{
		Startup:   30 * time.Second,
		Heartbeat: 15 * time.Second,
		Silence:   45 * time.Second,
		Term:      10 * time.Second,
		Kill:      2 * time.Second,
	}
}

// Spec describes one worker.
type Spec struct {
	// Dir and Env are all that the process gets: it inherits no variable.
	Dir string
	Env []string

	// The rest is not needed by a worker that is only dialled.
	Channels []config.Channel
	BootID   string
	Bridge   agentpb.AgentsServer
	// OnChange follows each change of Status but a heartbeat. OnEvent takes a
	// lifecycle event as JSON. Neither may block.
	OnChange func()
	OnEvent  func([]byte)
}
