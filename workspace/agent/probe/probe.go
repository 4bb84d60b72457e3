// Package probe finds out whether an agent setting works.
package probe

import (
	"context"
	"time"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/workspace/agent/launch"
	"github.com/chanfleet/chanfleet/workspace/agent/preset"
)

const timeout = time.Minute

// Agent starts an agent in a trusted workspace whose agents have env, to see whether
// it is installed and logged in. It prompts nothing.
func Agent(ctx context.Context, agent config.Agent, root string, env []string, secrets *redact.Set) (preset.Command, error) {
	command, err := preset.Resolve(agent, root, agent.Environ(env))
	if err != nil {
		return command, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	_, err = launch.Probe(ctx, command, root, secrets)
	return command, err
}
