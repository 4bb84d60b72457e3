// Package preset has all that is particular to one agent: how to start it, how to keep
// it asking, and the marks by which it says what ACP has no words for.
package preset

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
)

const (
	// Practice is the preset of the built-in agent that has no model.
	Practice = "practice"
	// PracticeArg is the argument on which a binary that runs agents must call practice.Run.
	PracticeArg = "practice-agent"
)

// Preset is an agent that settings can name with one word.
type Preset struct {
	Name    string
	Command string
	Args    []string
	// Env is added to the environment, unless that has the variable already.
	Env []string
	// Install is the command that installs it.
	Install string
	// Login completes the sentence "To log in, …".
	Login lang.Text
}

// Presets lists the presets, in the order in which PATH is searched.
func Presets() []Preset {
	return []Preset{{
		Name: "qwen", Command: "qwen", Args: []string{"--acp"},
		Install: "npm install -g @qwen-code/qwen-code", Login: lang.Text("run `qwen` and enter `/auth`"),
	}, {
		Name: "claude", Command: "claude-agent-acp",
		Install: "npm install -g @agentclientprotocol/claude-agent-acp", Login: lang.Text("run `claude-agent-acp --cli` and enter `/login`"),
	}, {
		Name: "codex", Command: "codex-acp",
		Install: "npm install -g @agentclientprotocol/codex-acp", Login: lang.Text("run `codex-acp cli login`"),
	}, {
		Name: "gemini", Command: "gemini", Args: []string{"--acp"},
		Install: "npm install -g @google/gemini-cli", Login: lang.Text("run `gemini` and enter `/auth`"),
	}, {
		Name: "opencode", Command: "opencode", Args: []string{"acp"},
		Env:     []string{"OPENCODE_PERMISSION=" + openCodeRules},
		Install: "npm install -g opencode-ai", Login: lang.Text("run `opencode auth login`"),
	}, {
		Name: "goose", Command: "goose", Args: []string{"acp"}, Env: []string{"GOOSE_MODE=approve"},
		Install: "brew install block-goose-cli", Login: lang.Text("run `goose configure`"),
	}, {
		Name: "copilot", Command: "copilot", Args: []string{"--acp", "--stdio", "--allow-tool=chanfleet"},
		Install: "npm install -g @github/copilot", Login: lang.Text("run `copilot login`"),
	}, {
		Name: "kimi", Command: "kimi", Args: []string{"acp"},
		Install: "uv tool install kimi-cli", Login: lang.Text("run `kimi` and enter `/login`"),
	}, {
		Name: Practice, Args: []string{PracticeArg},
	}}
}

// openCodeRules ask about every tool but the harmless ones; the last match counts.
// Subagents are off, because their requests never reach the client and the turn hangs.
const openCodeRules = `{"*":"ask","read":{"*":"allow","*.env":"ask","*.env.*":"ask"},` +
	`"glob":"allow","grep":"allow","list":"allow","lsp":"allow","skill":"allow","todowrite":"allow","chanfleet_*":"allow","task":"deny"}`

// Command is an agent that is ready to start.
type Command struct {
	// Name is the preset's, or the program's without its folder.
	Name string
	Path string
	Args []string
	Env  []string
	// Login is as in Preset.
	Login string
}

// Resolve finds the program for an agent setting. Env is the agent's whole
// environment, whose PATH is searched; a relative command is relative to root.
// The error is an *acp.Problem.
func Resolve(agent config.Agent, root string, env []string) (Command, error) {
	preset, err := choose(agent, root, env)
	if err != nil {
		return Command{}, err
	}
	path, err := find(preset, root, env)
	if err != nil {
		install := lang.M("follow its own instructions, or correct agent.command in the settings")
		if preset.Install != "" {
			install = lang.M("run `%s`", preset.Install)
		}
		return Command{}, acp.NewProblem(acp.Missing,
			lang.M("The agent %s is not installed, or not on the daemon's PATH. To install it, %s.", preset.Name, install), err.Error())
	}
	env = slices.Clone(env)
	for _, variable := range preset.Env {
		if name, _, _ := strings.Cut(variable, "="); lookup(env, name) == "" {
			env = append(env, variable)
		}
	}
	return Command{
		Name: preset.Name, Path: path, Args: slices.Concat(preset.Args, agent.Args), Env: env,
		Login: string(cmp.Or(preset.Login, lang.Text("start it once in a terminal"))),
	}, nil
}

// choose returns the setting as a preset. A command of a preset's name is that
// agent, and must be made to ask in the same way.
func choose(agent config.Agent, root string, env []string) (Preset, error) {
	presets := Presets()
	if agent.Command != "" {
		custom := Preset{Name: filepath.Base(agent.Command)}
		if i := slices.IndexFunc(presets, func(p Preset) bool { return p.Command == custom.Name }); i >= 0 {
			custom = presets[i]
		}
		custom.Command, custom.Args = agent.Command, nil
		return custom, nil
	}
	var names []string
	for _, preset := range presets {
		if preset.Name == agent.Preset {
			return preset, nil
		}
		if agent.Preset == "" && preset.Name != Practice {
			if _, err := find(preset, root, env); err == nil {
				return preset, nil
			}
		}
		names = append(names, preset.Name)
	}
	message := lang.M("No coding agent is installed on the daemon's PATH. To install Qwen Code, run `%s`.", presets[0].Install)
	if agent.Preset != "" {
		message = lang.M("There is no agent preset %q.", agent.Preset)
	}
	return Preset{}, acp.NewProblem(acp.Missing, lang.M(
		`%s In the settings, "agent" can be a command or one of: %s.`, message, strings.Join(names, ", ")), "")
}

func find(preset Preset, root string, env []string) (string, error) {
	switch {
	case preset.Command == "":
		return os.Executable()
	case filepath.IsAbs(preset.Command):
		return exec.LookPath(preset.Command)
	case strings.Contains(preset.Command, "/"):
		return exec.LookPath(filepath.Join(root, preset.Command))
	}
	search := cmp.Or(lookup(env, "PATH"), os.Getenv("PATH"))
	for _, dir := range filepath.SplitList(search) {
		// A relative entry would run whatever the workspace holds under that name.
		if path, err := exec.LookPath(filepath.Join(dir, preset.Command)); err == nil && filepath.IsAbs(dir) {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not in %s", preset.Command, search)
}

// lookup returns a variable's value. As in os/exec, the last one counts.
func lookup(env []string, name string) string {
	for _, variable := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}
