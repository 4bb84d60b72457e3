package launch_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/launch"
	"github.com/chanfleet/chanfleet/workspace/agent/preset"
)

func sandboxed(tb testing.TB, level config.SandboxLevel, program string) (launch.Sandboxed, launch.Spec) {
	tb.Helper()
	if err := launch.CheckSandbox(); err != nil {
		tb.Skip(err)
	}
	user := tb.TempDir()
	tb.Setenv("HOME", user)
	return launch.Sandboxed{Home: home.Home{Dir: filepath.Join(user, ".chanfleet")}}, launch.Spec{
		Command: preset.Command{Name: "agent", Path: program, Env: []string{"HOME=" + user}}, Dir: tb.TempDir(), Sandbox: config.Sandbox{Level: level},
	}
}

func TestAProgramThatCannotRunInTheSandboxIsReported(t *testing.T) {
	launcher, spec := sandboxed(t, config.SandboxBasic, os.DevNull)
	if _, err := launcher.Start(spec); !acp.Is(err, acp.Missing) {
		t.Errorf("got %v", err)
	}
}

// BenchmarkStart is what a sandbox adds to the start of an agent's process. A turn adds nothing.
func BenchmarkStart(b *testing.B) {
	for _, level := range []config.SandboxLevel{config.SandboxOff, config.SandboxBasic, config.SandboxWorkspace} {
		b.Run(string(level), func(b *testing.B) {
			launcher, spec := sandboxed(b, level, "/bin/true")
			for b.Loop() {
				agent, err := launcher.Start(spec)
				if err != nil {
					b.Fatal(err)
				}
				if exit := agent.Exit(); exit != "exit status 0" {
					b.Fatal(exit)
				}
				_, _ = agent.Stdout.Close(), agent.Stderr.Close()
			}
		})
	}
}
