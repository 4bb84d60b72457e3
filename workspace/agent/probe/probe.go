// Package probe finds out whether an agent setting works.
package probe

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/launch"
	"github.com/chanfleet/chanfleet/workspace/agent/preset"
)

// Timeout bounds a probe.
const Timeout = time.Minute

// Agent starts an agent as a turn would, sandbox and all, in a trusted workspace whose
// agents have env. It shows whether the agent is installed and logged in, and prompts nothing.
func Agent(ctx context.Context, agent config.Agent, root string, env []string, secrets *redact.Set) (preset.Command, error) {
	command, err := preset.Resolve(agent, root, agent.Environ(env))
	if err != nil {
		return command, err
	}
	h, err := home.Locate()
	if err != nil {
		return command, err
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	launcher := launch.Sandboxed{Home: h, Workspaces: []string{root}, Log: slog.New(slog.DiscardHandler)}
	running, err := launch.Connect(ctx, launcher, launch.Spec{Command: command, Dir: root, Sandbox: agent.Sandbox}, acp.Client{Secrets: secrets})
	if err != nil {
		return command, err
	}
	if _, _, err = running.Open(ctx, root); err == nil {
		err = running.CheckLogin(ctx)
	}
	return command, cmp.Or(err, running.Stop())
}
