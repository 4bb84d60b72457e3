package pool

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/workspace/agent/preset"
)

// Target is an agent setting in a workspace.
type Target struct {
	Root  string
	agent config.Agent
	key   string
}

// NewTarget returns the target for the workspace with that canonical root.
func NewTarget(root string, agent config.Agent) Target {
	return Target{Root: root, agent: agent, key: fmt.Sprintf("%q %#v", root, agent)}
}

// Equal reports whether two targets are the same setting in the same workspace.
func (t Target) Equal(other Target) bool { return t.key == other.key }

// fingerprint is equal for commands that can share a process.
type fingerprint [sha256.Size]byte

type command struct {
	preset.Command
	fingerprint fingerprint
}

// commands remembers what targets resolve to, so that a turn searches no PATH.
type commands struct {
	environment func(root string, agent config.Agent) []string

	mu    sync.Mutex
	known map[string]*command
}

func (c *commands) resolve(target Target) (*command, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.known[target.key]; known != nil {
		return known, nil
	}
	found, err := preset.Resolve(target.agent, target.Root, c.environment(target.Root, target.agent))
	if err != nil {
		return nil, err
	}
	identity := fmt.Appendf(nil, "%q %q %q %q %#v", target.Root, found.Path, found.Args, slices.Sorted(slices.Values(found.Env)), target.agent.Sandbox)
	if c.known == nil {
		c.known = map[string]*command{}
	}
	c.known[target.key] = &command{found, sha256.Sum256(identity)}
	return c.known[target.key], nil
}

func (c *commands) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.known)
}
