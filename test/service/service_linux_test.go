package service_test

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/chanfleet/chanfleet/test/rig"
)

// desktop is a user with a service manager, and with an agent on their PATH that is
// logged in by a variable of their shell's.
type desktop struct {
	*rig.Fleet
	manager userManager
	path    string
}

func newDesktop(t *testing.T) desktop {
	runtime := t.TempDir()
	d := desktop{rig.New(t), userManager(filepath.Join(runtime, "systemd")), t.TempDir()}
	d.Must(os.Mkdir(string(d.manager), 0o700))
	agent := d.Agent.Config()
	d.script("systemctl", `exec '`+agent.Command+`' `+systemctlArg+` "$@"`)
	d.script("loginctl", "exit 1")
	d.script("qwen", `test -n "$OPENAI_API_KEY$CORP_LOGIN" || out=-logged-out`+"\nexec '"+agent.Command+"' '"+strings.Join(agent.Args, "' '")+"' $out")
	// The real systemctl is not on this PATH.
	d.Env = append(d.Env, "PATH="+d.path, "XDG_RUNTIME_DIR="+runtime)
	d.Settings = rig.Keys{"trustedFolders": d.Workspaces}
	t.Cleanup(d.manager.stop)
	return d
}

func (d desktop) script(name, body string) {
	d.Must(os.WriteFile(filepath.Join(d.path, name), []byte("#!/bin/sh\n"+body+"\n"), 0o700))
}

func (d desktop) units() []string {
	units, _ := filepath.Glob(filepath.Join(filepath.Dir(d.Home.Dir), ".config/systemd/user/*"))
	return units
}

func TestServiceFromInstallToUninstall(t *testing.T) {
	d := newDesktop(t)
	f, odd := d.Fleet, d.AddWorkspace(`50% "of" $it`)
	ops, docs := f.Telegram("ops", nil), f.Telegram("docs", rig.Keys{"cwd": odd})
	f.Env = append(f.Env, "OPS_BOT="+f.Channels["ops"]["token"].(string), "CORP_LOGIN=a \"b\" $c \\", "UNRELATED=left-behind")
	f.Channels["ops"]["token"], f.Settings["trustedFolders"] = "$OPS_BOT", f.Workspaces
	f.Save()
	install := []string{"service", "install", "--env=CORP_LOGIN", "--", "--port=0"}
	begin(f, "service", "status").ends(1, "no service is installed")
	begin(f, install...).ends(1, "no channel would start", `"serve": {"channels"`)
	f.Settings["serve"] = rig.Keys{"channels": []string{"ops", "docs"}}
	f.Save()
	begin(f, "service", "install", "--", "--port=0").ends(1, "works in this shell, but would not in the service", "--env NAME")
	begin(f, append(install, "--no-such-flag")...).ends(1, "no-such-flag")
	if len(d.units()) > 0 {
		t.Fatal("a refused service was installed")
	}

	begin(f, install...).ends(0, "is logged in", "It is running", "enable-linger", "connected")
	docs.Person(1).Ask("@@say(from docs)", "from docs")
	if env := ops.Person(1).Ask("@@env", "CORP_LOGIN").Text; !strings.Contains(env, `CORP_LOGIN=a "b" $c`) || strings.Contains(env, "UNRELATED") {
		t.Errorf("the agent has %s", env)
	}
	if unit := contents(f, d.units()[0])[d.units()[0]]; strings.Contains(unit, ops.Secrets()[0]) {
		t.Error("the unit holds the bot's token")
	}
	pid := d.manager.pid()
	begin(f, install...).ends(0, "running like that already")
	begin(f, "restart").ends(0, "has restarted")
	begin(f, "service", "status").ends(0, "It is running", "journalctl")
	if d.manager.pid() != pid {
		t.Error("the manager lost sight of serve")
	}

	p := ops.Person(2)
	hold(f, p, "last")
	uninstall := begin(f, "service", "uninstall")
	f.Agent.Open("last")
	uninstall.ends(0, "is removed")
	p.Sees("last")
	if _, err := os.Stat(filepath.Join(f.Home.Dir, "service.env")); err == nil || len(d.units()) > 0 || rig.Alive(pid) {
		t.Error("something of the service is left")
	}
}

func TestDoctorSeesTheAgentAsTheDaemonDoes(t *testing.T) {
	d := newDesktop(t)
	f, shell := d.Fleet, append(slices.Clone(d.Env), "OPENAI_API_KEY=from-the-profile")
	f.Telegram("bot", rig.Keys{"agent": "qwen"})
	f.Env = append(f.Env, "PATH="+t.TempDir())
	f.Start()
	f.Env = shell
	begin(f, "doctor").ends(1, "in the running service: The agent qwen is not installed")
	begin(f, "service", "install").ends(1, "already run outside the service")
	f.Stop()
	begin(f, "doctor").ends(0, "starts from this shell")
	f.Start()
	begin(f, "doctor").ends(0, "starts in the running service")
}

func TestWizardOffersTheService(t *testing.T) {
	d := newDesktop(t)
	f := d.Fleet
	f.Save()
	f.Env = append(f.Env, "OPENAI_API_KEY=from-the-profile")
	// The wizard's service would take the usual port, which is not this test's.
	bin := t.TempDir()
	f.Must(os.WriteFile(filepath.Join(bin, "serve"), []byte("#!/bin/sh\nexec '"+rig.Binary("serve")+`' "$@" --port=0`), 0o700))
	f.Must(os.Symlink(rig.Binary("channel"), filepath.Join(bin, "channel")))
	bot := f.Telegram("bot", nil)
	owner := bot.Person(1)
	add := f.Command("channel", "add", "--type=telegram", "--owner="+string(owner.User.ID),
		"--set=token="+bot.Settings()["token"].(string), "--set=baseUrl="+bot.Settings()["baseUrl"].(string))
	add.Args[0] = filepath.Join(bin, "channel")
	terminal, err := pty.Start(add)
	f.Must(err)
	defer terminal.Close()
	_, err = terminal.WriteString("bot\ny\n")
	f.Must(err)
	shown, _ := io.ReadAll(terminal) // It ends with an error, when the program does.
	if err := add.Wait(); err != nil || !strings.Contains(string(shown), "It is running") {
		t.Fatalf("%v:\n%s", err, shown)
	}
	owner.Ask("@@say(as a service)", "as a service")
}

// servingDesktop has a bot that starts with the service.
func servingDesktop(t *testing.T, keys rig.Keys) (desktop, *rig.Person) {
	d := newDesktop(t)
	p := d.Telegram("ops", keys).Person(1)
	d.Settings["serve"] = rig.Keys{"channels": []string{"ops"}}
	d.Env = append(d.Env, "OPENAI_API_KEY=from-the-profile")
	d.Save()
	return d, p
}

func TestInstallThatWasInterruptedIsDoneAgain(t *testing.T) {
	d, p := servingDesktop(t, nil)
	f, install := d.Fleet, []string{"service", "install", "--", "--port=0"}
	begin(f, install...).ends(0, "It is running")
	hold(f, p, "turn")

	f.Env = append(f.Env, "OPENAI_MODEL=newer")
	interrupted := f.Command("channel", install...)
	output, err := interrupted.StdoutPipe()
	f.Must(err)
	f.Must(interrupted.Start())
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if strings.HasPrefix(lines.Text(), "Waiting for running turns") {
			f.Must(interrupted.Process.Signal(os.Interrupt))
		}
	}
	if interrupted.Wait() == nil {
		t.Fatal("the install was not interrupted")
	}
	f.Agent.Open("turn")
	p.Sees("turn")

	begin(f, install...).ends(0, "starts by itself from now on")
	p.Ask("@@env", "OPENAI_MODEL=newer")
}

func TestServiceGetsTheVariableThatSecretEnvNames(t *testing.T) {
	source := rig.Keys{"secretEnv": "CI_HOOK", "targets": rig.Keys{"ops": rig.Keys{"chatId": "1"}}}
	d, _ := servingDesktop(t, rig.Keys{"webhooks": rig.Keys{"sources": rig.Keys{"ci": source}}})
	d.Env = append(d.Env, "CI_HOOK=the-secret-of-the-hook")
	begin(d.Fleet, "service", "install", "--", "--port=0").ends(0, "CI_HOOK", "It is running")
}
