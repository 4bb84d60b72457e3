package local

import (
	"log/slog"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/workspace/agent"
	"github.com/chanfleet/chanfleet/workspace/agent/preset"
)

func (s *Setup) agentEnv(root string, agent config.Agent) []string {
	return agent.Environ(s.Settings.AgentEnv(root))
}

// Agents returns a runtime on these settings. The caller closes it.
func (s *Setup) Agents(log *slog.Logger, secrets *redact.Set) *agent.Runtime {
	return agent.New(agent.Config{Home: s.Home, Workspaces: s.Registry.Roots(), Log: log, Secrets: secrets, Work: s.Registry.Work, Environment: s.agentEnv})
}

// ResolveAgent finds the program that an agent setting means in a workspace.
func (s *Setup) ResolveAgent(root string, agent config.Agent) (preset.Command, error) {
	return preset.Resolve(agent, root, s.agentEnv(root, agent))
}
