package install

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/test/scripted"
)

const checkout = "../.."

func TestMain(m *testing.M) { rig.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

// run runs a command in dir that must succeed, and returns what it printed.
func run(t *testing.T, dir string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s ended with %v:\n%s", command, err, out)
	}
	return strings.TrimSpace(string(out))
}

// asQwen returns a folder for PATH in which `qwen` is the scripted agent. Each start
// adds its environment to qwen.env there.
func asQwen(t *testing.T, agent *scripted.Agent) string {
	path, config := filepath.Join(t.TempDir(), "qwen"), agent.Config()
	write(t, path, fmt.Sprintf("#!/bin/sh\nexport -p >>\"$0.env\"\nexec '%s' '%s'\n", config.Command, strings.Join(config.Args, "' '")))
	must(t, os.Chmod(path, 0o700))
	return filepath.Dir(path)
}
