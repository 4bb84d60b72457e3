package settings

import (
	"os"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/workspace/agent/preset"
)

// agent converts a checked agent setting.
func (c *checker) agent(n *node, key string) config.Agent {
	agent := config.Agent{
		Preset:  n.get("preset").string(),
		Command: ExpandHome(n.get("command").string()),
		Args:    n.get("args").strings(),
		Env:     byKey(n.get("env"), (*node).string),
	}
	switch {
	case agent.Preset != "" && agent.Command != "":
		c.fail(n, key, `has both "preset" and "command"; keep one of the two`)
	case agent.Preset == "" && agent.Command == "" && agent.Args != nil:
		c.fail(n, key, `has "args" but no "command"; add it`)
	case agent.Preset != "" && !slices.Contains(PresetNames(), agent.Preset):
		c.fail(n, key, `must be %s, or {"command": "PATH", "args": []} for another agent`, choices(PresetNames()))
	}
	return agent
}

// PresetNames lists what an agent setting may name.
func PresetNames() []string {
	var names []string
	for _, preset := range preset.Presets() {
		names = append(names, preset.Name)
	}
	return names
}

// ExpandHome replaces a leading ~ with the user's home folder, if there is one.
func ExpandHome(path string) string {
	if path != "~" && !strings.HasPrefix(path, "~/") {
		return path
	}
	dir, err := os.UserHomeDir()
	if err != nil {
		return path
	}
	return dir + path[1:]
}
