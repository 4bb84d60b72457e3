package service_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/renameio/v2"

	"github.com/chanfleet/chanfleet/test/rig"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == systemctlArg {
		os.Exit(systemctl(os.Args[2:]))
	}
	rig.Main(m)
}

var programs = []string{"serve", "channel-worker", "channel"}

// installation is a folder of programs that a test may install others over.
type installation struct {
	*rig.Fleet
	bin string
}

// install has the rig run the programs from a folder of this test's own.
func install(t *testing.T) installation {
	in := installation{rig.New(t), t.TempDir()}
	in.replaceFrom(rig.Binary(""))
	t.Setenv("CHANFLEET_TEST_BIN", in.bin)
	return in
}

func (in installation) replace(name string, content []byte) {
	in.Must(renameio.WriteFile(filepath.Join(in.bin, name), content, 0o755, renameio.WithTempDir(in.bin)))
}

func (in installation) replaceFrom(dir string) {
	for _, name := range programs {
		if content, err := os.ReadFile(filepath.Join(dir, name)); err == nil {
			in.replace(name, content)
		}
	}
}

// command is a run of `channel`.
type command struct {
	t      testing.TB
	cmd    *exec.Cmd
	output strings.Builder
}

func begin(f *rig.Fleet, args ...string) *command {
	c := &command{t: f.T, cmd: f.Command("channel", args...)}
	c.cmd.Stdout, c.cmd.Stderr = &c.output, &c.output
	f.Must(c.cmd.Start())
	f.T.Cleanup(func() { _ = c.cmd.Process.Kill() })
	return c
}

// ends waits for an exit code, and checks that the output has each of want.
func (c *command) ends(code int, want ...string) string {
	c.t.Helper()
	_ = c.cmd.Wait()
	output := c.output.String()
	if got := c.cmd.ProcessState.ExitCode(); got != code {
		c.t.Fatalf("%q ended with %d, not %d:\n%s", c.cmd.Args, got, code, output)
	}
	for _, text := range want {
		if !strings.Contains(output, text) {
			c.t.Fatalf("%q did not say %q:\n%s", c.cmd.Args, text, output)
		}
	}
	return output
}

// hold starts a turn that answers with the gate's name once the gate is opened.
func hold(f *rig.Fleet, p *rig.Person, gate string) {
	p.Say("@@wait(" + gate + ") @@say(" + gate + ")")
	f.Agent.Await("@@wait(" + gate + ")")
}
