package launch

import (
	"cmp"
	"fmt"
	"log/slog"
	"os/exec"

	"github.com/chanfleet/chanfleet/internal/child"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/launch/mountns"
)

// CheckSandbox says why this system has no sandbox, with the remedy. It is nil if it has one.
func CheckSandbox() error {
	if err := mountns.Check(); err != nil {
		return fmt.Errorf("this system cannot sandbox agents: %w", err)
	}
	return nil
}

// Sandboxed starts an agent as Local does, in the sandbox that its Spec asks for.
// docs/security.md says what each level allows.
type Sandboxed struct {
	Local Local
	Home  home.Home
	// Workspaces are the roots of all that are registered.
	Workspaces []string
	Log        *slog.Logger
}

// Start implements Launcher.
func (s Sandboxed) Start(spec Spec) (acp.Transport, error) {
	if !spec.Sandbox.On() {
		return s.Local.Start(spec)
	}
	if err := CheckSandbox(); err != nil {
		if spec.Sandbox.Level == config.SandboxWorkspace {
			return acp.Transport{}, acp.NewProblem(acp.Missing,
				lang.M("The agent was not started: this system cannot provide its sandbox, \"workspace\". `channel doctor` shows the remedy."), err.Error())
		}
		cmp.Or(s.Log, slog.Default()).Warn("the agent runs without a sandbox", "error", err)
		return s.Local.Start(spec)
	}
	return s.Local.start(spec, func(cmd *exec.Cmd) (*child.Process, error) {
		view, err := s.view(spec)
		if err != nil {
			return nil, fmt.Errorf("prepare the sandbox: %w", err)
		}
		return mountns.Start(s.Local.Ledger, cmd, view.Mounts())
	})
}

// SandboxNotice tells an operator what a missing sandbox means. It is empty if there is one.
func SandboxNotice() string {
	if err := CheckSandbox(); err != nil {
		return fmt.Sprintf(`%v. Until then an agent under "basic" runs unconfined, and one under "workspace" does not start.`, err)
	}
	return ""
}
