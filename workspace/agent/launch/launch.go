// Package launch starts an agent's process, and gives ACP a transport to it.
package launch

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"time"

	"github.com/chanfleet/chanfleet/internal/child"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/preset"
)

// Spec is an agent to start.
type Spec struct {
	Command preset.Command
	// Dir is the workspace's root.
	Dir string
	// Sandbox is for a launcher that has one.
	Sandbox config.Sandbox
}

// Launcher starts agents. Its error is an *acp.Problem.
type Launcher interface {
	Start(Spec) (acp.Transport, error)
}

// Local starts an agent as a child of this process, in a process group of its own.
type Local struct {
	Ledger child.Ledger
	// Grace is the wait after each step of a stop. The default is 1 s.
	Grace time.Duration
}

// Start implements Launcher.
func (l Local) Start(spec Spec) (acp.Transport, error) { return l.start(spec, l.Ledger.Start) }

func (l Local) start(spec Spec, spawn func(*exec.Cmd) (*child.Process, error)) (acp.Transport, error) {
	if _, err := os.Stat(spec.Dir); err != nil {
		return acp.Transport{}, acp.NewProblem(acp.Missing, lang.M("The workspace's folder is gone. It has to be put back before the agent can start."), err.Error())
	}
	cmd := exec.Command(spec.Command.Path, spec.Command.Args...)
	// A nil environment would mean all of ours, secrets included.
	cmd.Dir, cmd.Env = spec.Dir, append([]string{}, spec.Command.Env...)
	process, err := spawn(cmd)
	if err != nil {
		return acp.Transport{}, acp.NewProblem(acp.Missing, lang.M("The agent %s cannot be started. `channel doctor` shows why.", spec.Command.Name), err.Error())
	}
	grace := cmp.Or(l.Grace, time.Second)
	return acp.Transport{
		Stdin: process.Stdin, Stdout: process.Stdout, Stderr: process.Stderr, PID: process.PID(),
		// Agents end their running commands when their input closes, but not on a signal.
		Stop: func() error { return process.Stop(child.Grace{Stdin: grace, Term: grace}) },
		Exit: func() string { return process.Wait().String() },
	}, nil
}

// Connect starts an agent and greets it. After an error, nothing is left running.
func Connect(ctx context.Context, launcher Launcher, spec Spec, client acp.Client) (*acp.Agent, error) {
	transport, err := launcher.Start(spec)
	if err != nil {
		return nil, err
	}
	return acp.Connect(ctx, transport, spec.Command.Profile(), client)
}
