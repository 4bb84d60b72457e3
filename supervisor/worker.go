package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/go-plugin"

	"github.com/chanfleet/chanfleet/internal/child"
	"github.com/chanfleet/chanfleet/internal/ipc"
	"github.com/chanfleet/chanfleet/internal/pluginhost"
	"github.com/chanfleet/chanfleet/internal/program"
)

// Worker is one life of a worker process. One goroutine calls Dial or Start, once,
// and then Stop, also if that failed. The other methods are for anyone.
type Worker struct {
	config *Config
	spec   Spec
	done   chan struct{}

	// Set by Dial.
	executable string
	process    Process
	client     ipc.Client

	mu     sync.Mutex
	status Status
	// killedFor is why we ended the process unasked.
	killedFor string
	watch     bool
	// watchChanged wakes the goroutine that passes watch on.
	watchChanged chan struct{}
}

// New prepares a worker.
func New(config *Config, spec Spec) *Worker {
	w := &Worker{config: config, spec: spec, done: make(chan struct{}), watchChanged: make(chan struct{}, 1)}
	for _, channel := range spec.Channels {
		w.status.Adapters = append(w.status.Adapters, Adapter{Channel: channel.Name})
	}
	return w
}

// Dial starts the process and connects to it, but runs no channel. The calls that
// need only the store then work.
func (w *Worker) Dial(ctx context.Context) error {
	sockets, err := pluginhost.NewSockets()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, w.config.Timeouts.Startup, w.timedOut("answer"))
	defer cancel()
	spare := func() bool { return false }
	var host *plugin.Client
	host = pluginhost.NewClient(w.pluginConfig(), sockets, func(env []string) (pluginhost.Process, io.ReadCloser, error) {
		if err := w.spawn(env); err != nil {
			return nil, nil, err
		}
		go w.reap(host, sockets)
		// go-plugin's handshake takes no context, and the worker has no work to finish yet.
		spare = context.AfterFunc(ctx, func() { w.process.Signal(syscall.SIGKILL) })
		return w.process, w.process.Stdout, nil
	})
	w.client, err = pluginhost.Dispense[ipc.Client](host, ipc.PluginName)
	switch {
	case w.process.Group == nil:
		sockets.Remove()
		return err
	case !spare():
		return context.Cause(ctx)
	case err != nil:
		cause, _, _ := strings.Cut(w.config.Secrets.Bounded(err.Error(), maxMessage), "\n")
		return w.explain(ctx, fmt.Errorf("%s gave no handshake (%s); if it is of another version, %s", w.executable, cause, program.Reinstall))
	}
	return nil
}

func (w *Worker) pluginConfig() plugin.ClientConfig {
	return plugin.ClientConfig{
		HandshakeConfig: ipc.Handshake,
		Plugins:         plugin.PluginSet{ipc.PluginName: ipc.Plugin{}},
		StartTimeout:    2 * w.config.Timeouts.Startup, // Ours comes first.
		SyncStdout:      w.config.output(),
		SyncStderr:      w.config.output(),
	}
}

// Check finds what would keep a worker from starting in dir, without starting one.
func (c *Config) Check(dir string) error {
	if _, err := c.locate(dir); err != nil {
		return err
	}
	sockets, err := pluginhost.NewSockets()
	if err == nil {
		sockets.Remove()
	}
	return err
}

// locate returns the program to start in dir.
func (c *Config) locate(dir string) (string, error) {
	if _, err := os.Stat(dir); dir != "" && errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("the workspace's folder %s is gone: put it back, or follow it with `channel move`", dir)
	}
	return c.Program()
}

func (w *Worker) spawn(pluginEnv []string) (err error) {
	if w.executable, err = w.config.locate(w.spec.Dir); err != nil {
		return err
	}
	cmd := exec.Command(w.executable)
	for _, channel := range w.spec.Channels {
		cmd.Args = append(cmd.Args, "--channel="+channel.Name) // One word, so a name may begin with a minus.
	}
	cmd.Dir = w.spec.Dir
	cmd.Env = append(slices.DeleteFunc(slices.Clone(w.spec.Env), steersPlugin), pluginEnv...)
	process, err := w.config.Spawn(cmd)
	if err != nil {
		return fmt.Errorf("start the worker in %s: %w", cmd.Dir, err)
	}
	w.process = process
	w.update(func(s *Status) { s.PID, s.StartedAt = process.PID(), time.Now() })
	return nil
}

// steersPlugin reports a variable with which a .env file could break the handshake.
func steersPlugin(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return name == "PLUGIN_CLIENT_CERT" || name == "PLUGIN_MULTIPLEX_GRPC" || name == plugin.EnvUnixSocketGroup
}

// reap forwards the log until the process has exited, and then cleans up.
func (w *Worker) reap(host *plugin.Client, sockets pluginhost.Sockets) {
	cause := w.config.output().Drain(w.process.Stderr)
	exit := exitOf(w.process.Wait())
	sockets.Remove()
	w.update(func(s *Status) {
		switch {
		case w.killedFor != "":
			exit.Reason = w.killedFor
		case exit.Code > 0 && cause != "":
			exit.Reason += ": " + w.config.plain(cause, maxMessage)
		}
		s.Exit = exit
	})
	close(w.done)
	host.Kill() // Only frees go-plugin's resources; on a live process it can hang.
}

// explain adds the story of the process's exit to that of a broken connection.
func (w *Worker) explain(ctx context.Context, err error) error {
	select {
	case <-w.done:
		return fmt.Errorf("%s; %w", w.Status().Exit.Reason, err)
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(w.config.Timeouts.Kill):
	}
	return err
}

func (w *Worker) timedOut(what string) error {
	return fmt.Errorf("the worker did not %s within %s", what, w.config.Timeouts.Startup)
}

// Stop sends SIGTERM and then SIGKILL. It returns nil once the exit is confirmed,
// and otherwise child.ErrUnconfirmed; then it may be called again.
func (w *Worker) Stop() error {
	if w.process.Group == nil {
		return nil
	}
	if err := w.process.Stop(child.Grace{Term: w.config.Timeouts.Term, Kill: w.config.Timeouts.Kill}); err != nil {
		return err
	}
	// Done follows once the log is drained, which a stalled reader of ours can delay.
	select {
	case <-w.done:
	case <-time.After(w.config.Timeouts.Kill):
	}
	return nil
}

// Done is closed once a process that was started is confirmed to have exited.
func (w *Worker) Done() <-chan struct{} { return w.done }

// Client calls the worker. It is valid once Dial or Start has succeeded.
func (w *Worker) Client() ipc.Worker { return w.client }

// Status returns the present state.
func (w *Worker) Status() Status {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.status
}

func (w *Worker) update(change func(*Status)) {
	w.mu.Lock()
	change(&w.status)
	w.mu.Unlock()
	if w.spec.OnChange != nil {
		w.spec.OnChange()
	}
}
