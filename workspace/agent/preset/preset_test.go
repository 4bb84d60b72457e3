package preset_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/test/scripted"
	"github.com/chanfleet/chanfleet/workspace/agent/preset"
)

func TestMain(m *testing.M) {
	scripted.Main()
	m.Run()
}

func TestResolve(t *testing.T) {
	root := t.TempDir()
	t.Chdir(root)
	for _, name := range []string{"gemini", "opencode"} {
		if err := os.WriteFile(filepath.Join(root, name), nil, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		agent      config.Agent
		path, want string
	}{
		{config.Agent{}, root, "gemini --acp"},
		{config.Agent{}, ".", "No coding agent is installed"},
		{config.Agent{Preset: "gemini", Args: []string{"-m", "x"}}, root, "gemini --acp -m x"},
		{config.Agent{Command: "./opencode", Args: []string{"acp"}}, "/nowhere", "opencode acp OPENCODE_PERMISSION="},
		{config.Agent{Preset: "claude"}, root, "npm install -g @agentclientprotocol/claude-agent-acp"},
		{config.Agent{Preset: "qwn"}, root, "one of: qwen, claude"},
		{config.Agent{Preset: preset.Practice}, root, " " + preset.PracticeArg},
	} {
		command, err := preset.Resolve(c.agent, root, []string{"PATH=" + c.path})
		var got string
		if err != nil {
			got = err.Error()
		} else {
			got = strings.Join(slices.Concat([]string{command.Path}, command.Args, command.Env[1:]), " ")
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%v on %s: got %q, want %q", c.agent, c.path, got, c.want)
		}
	}
}
