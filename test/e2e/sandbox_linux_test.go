package e2e_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/test/scripted"
	"github.com/chanfleet/chanfleet/workspace/agent/launch"
)

// sandboxed prepares a fleet whose temporary folder, and so its sockets, are the test's own.
func sandboxed(t *testing.T, keys rig.Keys) (f *rig.Fleet, bot *rig.Bot, temp string) {
	t.Helper()
	if err := launch.CheckSandbox(); err != nil {
		t.Skip(err)
	}
	temp = shortTemp(t)
	f, bot = prepare(t, keys)
	f.Env = append(f.Env, "TMPDIR="+temp)
	return f, bot, temp
}

func plant(f *rig.Fleet, path, text string) string {
	f.T.Helper()
	f.Must(os.MkdirAll(filepath.Dir(path), 0o700))
	f.Must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

// tries has the agent run each script, and checks which of them succeed.
func tries(t *testing.T, p *rig.Person, works bool, scripts ...string) {
	t.Helper()
	for _, script := range scripts {
		answer := p.Ask(scripted.Do("sh", "("+script+") >/dev/null && echo status yes || echo status no"), "status ").Text
		if strings.Contains(answer, "status yes") != works {
			t.Errorf("%s: want success to be %t, got %q", script, works, answer)
		}
	}
}

func TestTheBasicSandboxKeepsTheAgentFromChanfleetsFiles(t *testing.T) {
	f, bot, temp := sandboxed(t, nil)
	user, other := filepath.Dir(f.Home.Dir), f.AddWorkspace("other")
	secrets := plant(f, filepath.Join(user, "dotfiles", "secrets.env"), "A=1\n")
	f.Must(os.Symlink(secrets, f.Home.Secrets()))
	received := plant(f, filepath.Join(f.Home.Received(f.Workspaces[0]), "photo"), "x")
	othersReceived := plant(f, filepath.Join(f.Home.Received(other), "photo"), "x")
	qwen, othersEnv := plant(f, filepath.Join(f.Home.Qwen, "settings.json"), "{}"), plant(f, filepath.Join(other, ".env"), "")
	f.Start()
	p := bot.Person(1)
	tries(t, p, true, "touch a .env "+user+"/b "+other+"/c", "cat "+received, "mkdir .chanfleet/worktrees/w",
		"git init -q . && git clean -fdq", fmt.Sprintf(`test "$(id -u)" = %d`, os.Geteuid()))
	f.Reload() // The new worker's sockets are younger than the agent.
	sockets, _ := filepath.Glob(filepath.Join(temp, "*", "*.sockets", "*"))
	if len(sockets) == 0 {
		t.Fatal("found no worker's socket")
	}
	daemon := "/proc/$(cut -d' ' -f4 /proc/$PPID/stat)"
	tries(t, p, true, "grep -q serve "+daemon+"/comm")
	tries(t, p, false,
		"cat "+f.Home.Settings(), "cat "+secrets, "cat "+othersReceived, "touch "+f.Home.Dir+"/new", "rm "+received, "test -e "+sockets[0],
		"echo {} >.chanfleet/settings.json", "echo {} >"+other+"/.chanfleet/settings.json", "echo {} >"+qwen, "echo A=1 >"+othersEnv,
		"mv .chanfleet moved", "mv "+other+" "+other+"2", "mv "+f.Home.Qwen+" "+user+"/moved", "mv "+user+" "+user+"2",
		"ln -s "+f.Home.Settings()+" link && cat link", "ln "+secrets+" hard",
		"cat "+daemon+"/root"+f.Home.Settings(), "cat "+daemon+"/environ",
		"umount -l "+f.Home.Dir, "unshare -Urm umount -l "+f.Home.Dir, "unshare -Urm mount -o remount,bind,rw .chanfleet")
	if own := "unshare -Urmpf --mount-proc true"; exec.Command("sh", "-c", own).Run() == nil {
		tries(t, p, true, own) // As an agent's own sandbox does.
	}
}

func TestTheWorkspaceSandboxConfinesWritesAndHidesCredentials(t *testing.T) {
	// The rig's own folders are in the temporary one, which stays writable.
	here, _ := os.Getwd()
	user, err := os.MkdirTemp(here, ".user") //nolint:usetesting // It must be outside the temporary folder.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(user) })
	f, bot, temp := sandboxed(t, rig.Keys{"sandbox": "workspace"})
	f.Channels["bot"]["sandboxPaths"] = []string{"~/data", "~/.aws", f.Agent.Dir}
	key, cloud := plant(f, user+"/.ssh/id", "x"), plant(f, user+"/.aws/credentials", "x")
	plant(f, user+"/data/a", "x")
	keyAgent, err := net.Listen("unix", temp+"/keys")
	f.Must(err)
	defer keyAgent.Close()
	// An earlier turn could have left this link where a cache is expected.
	f.Must(os.Symlink(user, temp+"/cache"))
	f.Env = append(f.Env, "HOME="+user, "SSH_AUTH_SOCK="+temp+"/keys", "GOCACHE="+temp+"/cache")
	f.Must(exec.Command("git", "init", "-q", f.Workspaces[0]).Run())
	f.Start()
	p := bot.Person(1)
	tries(t, p, true, "touch a $TMPDIR/b ~/.cache/c ~/data/d", "cat "+cloud, "git add a && git -c user.name=a -c user.email=a@example.com commit -qm a")
	tries(t, p, false, "cat "+key, "test -S $SSH_AUTH_SOCK", "cat "+f.Home.Settings(), "git config a.b c", "touch .git/hooks/pre-commit", "mv .git moved")
	if !strings.HasPrefix(user, "/tmp/") && !strings.HasPrefix(user, "/var/tmp/") {
		tries(t, p, false, "touch ~/.profile", "touch $GOCACHE/.profile")
	}
}

func TestAPlanChannelCannotChangeTheWorkspaceThatAnotherCan(t *testing.T) {
	f, bot, _ := sandboxed(t, rig.Keys{"approvalMode": "plan"})
	free := f.Telegram("free", rig.Keys{"sandbox": "off"})
	plant(f, filepath.Join(f.Workspaces[0], "a"), "x")
	f.Start()
	tries(t, bot.Person(1), true, "cat a", "touch $TMPDIR/b")
	tries(t, bot.Person(1), false, "touch b", "rm a", "touch .chanfleet/worktrees/c")
	tries(t, free.Person(1), true, "touch b", "cat "+f.Home.Settings())
}

func TestASystemWithNoSandboxSaysSo(t *testing.T) {
	if launch.CheckSandbox() == nil {
		t.Parallel()
		// The limit is that of the new namespace alone.
		const noMore = "echo 0 >/proc/sys/user/max_user_namespaces"
		if out, err := exec.Command("unshare", "-Ur", "sh", "-c", noMore).CombinedOutput(); err != nil {
			t.Skipf("%v: %s", err, out)
		}
		again := exec.Command("unshare", "-Ur", "sh", "-c", noMore+` && exec "$@"`, "sh", os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		again.Env = append(os.Environ(), "TMPDIR="+shortTemp(t))
		if out, err := again.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS") {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	f, bot := prepare(t, nil)
	strict := f.Telegram("strict", rig.Keys{"sandbox": "workspace"})
	f.Env = append(f.Env, "TMPDIR="+os.TempDir())
	f.Start()
	turn(f, bot.Person(1), "unconfined")
	strict.Person(1).Ask("confined or not at all", "cannot provide its sandbox")
	ran(f, "confined or not at all", 0)
	contains(t, channelOutput(f, "status"), "Sandbox: this system cannot sandbox agents")
}

func shortTemp(t *testing.T) string {
	t.Helper()
	temp, err := os.MkdirTemp("/tmp", "s") //nolint:usetesting // A socket's path must be short.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(temp) })
	return temp
}
