package local

import (
	"context"
	"log/slog"
	"time"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/workspace/agent"
	"github.com/chanfleet/chanfleet/workspace/agent/launch"
	"github.com/chanfleet/chanfleet/workspace/agent/preset"
)

const probeTimeout = time.Minute

func (s *Setup) agentEnv(root string, agent config.Agent) []string {
	return agent.Environ(s.Settings.AgentEnv(root))
}

// Agents returns a runtime on these settings. The caller closes it.
func (s *Setup) Agents(log *slog.Logger, secrets *redact.Set) *agent.Runtime {
	return agent.New(agent.Config{Home: s.Home, Workspaces: s.Registry.Roots(), Log: log, Secrets: secrets, Busy: s.Registry.Busy, Environment: s.agentEnv})
}

// ResolveAgent finds the program that an agent setting means in a workspace.
func (s *Setup) ResolveAgent(root string, agent config.Agent) (preset.Command, error) {
	return preset.Resolve(agent, root, s.agentEnv(root, agent))
}

// ProbeAgent starts an agent in a workspace, which must be trusted, to see whether
// it is logged in. It prompts nothing.
func ProbeAgent(ctx context.Context, command preset.Command, root string, secrets *redact.Set) (launch.Report, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	return launch.Probe(ctx, command, root, secrets)
}
