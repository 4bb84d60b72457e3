package supervisor

import (
	"context"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"github.com/chanfleet/chanfleet/internal/child"
)

// Process is a started program.
type Process struct {
	Stdout, Stderr io.ReadCloser
	Group
}

// Group controls a process group, as child.Process does.
type Group interface {
	PID() int
	Signal(syscall.Signal)
	// Wait blocks until the exit is confirmed.
	Wait() *os.ProcessState
	Stop(child.Grace) error
}

// Spawner returns a Config.Spawn that keeps its processes on record in ledger.
func Spawner(ledger child.Ledger) func(*exec.Cmd) (Process, error) {
	return func(cmd *exec.Cmd) (Process, error) {
		p, err := ledger.Start(cmd)
		if err != nil {
			return Process{}, err
		}
		return Process{p.Stdout, p.Stderr, p}, nil
	}
}

// pluginRunner shows go-plugin a process that has been started already. Its own
// runner would share our stdin, never send SIGTERM and hang on inherited pipes.
type pluginRunner struct{ process Process }

func (pluginRunner) Start(context.Context) error     { return nil }
func (pluginRunner) Diagnose(context.Context) string { return "" }
func (pluginRunner) Name() string                    { return "worker" }
func (r pluginRunner) ID() string                    { return strconv.Itoa(r.process.PID()) }
func (r pluginRunner) Stdout() io.ReadCloser         { return r.process.Stdout }

// Stderr is empty: go-plugin would pass lines on in pieces, which cannot be redacted.
func (pluginRunner) Stderr() io.ReadCloser { return io.NopCloser(strings.NewReader("")) }

func (r pluginRunner) Wait(context.Context) error {
	r.process.Wait()
	return nil
}

func (r pluginRunner) Kill(context.Context) error {
	r.process.Signal(syscall.SIGKILL)
	return nil
}

func (pluginRunner) PluginToHost(network, address string) (string, string, error) {
	return network, address, nil
}

func (pluginRunner) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}
