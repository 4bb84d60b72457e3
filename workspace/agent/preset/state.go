package preset

import (
	"cmp"
	"path/filepath"
)

// Getenv returns a variable of the agent's environment.
func (c Command) Getenv(name string) string { return lookup(c.Env, name) }

// State lists where the agent keeps its logins and sessions, which a sandbox leaves
// writable. Nothing is known of an agent that has no preset.
func (c Command) State() (folders, files []string) {
	at := func(variable, fallback string) string {
		return cmp.Or(c.Getenv(variable), filepath.Join(c.Getenv("HOME"), fallback))
	}
	switch c.Name {
	case "claude":
		return []string{at("CLAUDE_CONFIG_DIR", ".claude")}, []string{filepath.Join(c.Getenv("HOME"), ".claude.json")}
	case "codex":
		return []string{at("CODEX_HOME", ".codex")}, nil
	case "copilot":
		return []string{at("COPILOT_HOME", ".copilot")}, nil
	case "gemini":
		return []string{filepath.Join(at("GEMINI_CLI_HOME", ""), ".gemini")}, nil
	case "kimi":
		return []string{at("KIMI_SHARE_DIR", ".kimi")}, nil
	case "qwen":
		return []string{at("QWEN_HOME", ".qwen")}, nil
	case "goose", "opencode":
		for _, base := range []string{at("XDG_CONFIG_HOME", ".config"), at("XDG_DATA_HOME", ".local/share"), at("XDG_STATE_HOME", ".local/state")} {
			folders = append(folders, filepath.Join(base, c.Name))
		}
	}
	return folders, nil
}
