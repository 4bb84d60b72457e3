//go:build install

package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/internal/cli/service"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/test/scripted"
)

const (
	module = "github.com/chanfleet/chanfleet"
	tag    = "v0.0.1"
)

// release copies the working tree into a new repository with one tagged commit,
// and clears what the caller's make and git would pass down.
func release(t *testing.T) (repo string) {
	repo = t.TempDir()
	for name := range strings.SplitSeq(run(t, checkout, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"), "\x00") {
		if text, err := os.ReadFile(filepath.Join(checkout, name)); err == nil { // A deleted file is listed too.
			write(t, filepath.Join(repo, name), string(text))
		}
	}
	config := filepath.Join(t.TempDir(), "gitconfig")
	write(t, config, "[user]\nname = test\nemail = test@example.com\n[url \"file://"+repo+"\"]\ninsteadOf = https://"+module+"\n")
	t.Setenv("GIT_CONFIG_GLOBAL", config)
	t.Setenv("GIT_ALLOW_PROTOCOL", "file")
	t.Setenv("GOFLAGS", "-buildvcs=true")
	t.Setenv("CGO_ENABLED", "0")
	t.Setenv("MAKEFLAGS", "")
	t.Setenv("RACE", "")
	run(t, repo, "sh", "-ec", "git init -q; git add .; git commit -qm Release; git tag "+tag)
	return repo
}

// works removes the checkout, and runs the main job with the programs in bin.
func works(t *testing.T, repo, bin string) {
	must(t, os.RemoveAll(repo))
	t.Setenv("CHANFLEET_TEST_BIN", bin)
	for _, name := range []string{"serve", "channel-worker", "channel"} {
		if version := run(t, bin, rig.Binary(name), "--version"); !strings.HasSuffix(version, " "+tag) {
			t.Errorf("%s has the version %q, want %s", name, version, tag)
		}
	}
	f := rig.New(t)
	person := f.Telegram("ops", nil).Person(1)
	f.Start("--channel=all")
	person.Ask("@@say(installed)", "installed")
	if out, err := f.Command("channel", "reload").CombinedOutput(); err != nil {
		t.Errorf("channel reload ended with %v:\n%s", err, out)
	}
	person.Ask("@@say(reloaded)", "reloaded")
	f.Stop()
}

func TestMakeRun(t *testing.T) {
	repo, agent := release(t), scripted.New(t)
	t.Setenv("PATH", asQwen(t, agent)+":"+os.Getenv("PATH"))
	trial := startTrial(t, exec.Command("make", "-C", repo, "run"))
	trial.ask("@@say(two)@@say(pieces)", "twopieces")
	trial.interrupt()
}

func TestMakeInstall(t *testing.T) {
	repo, prefix := release(t), t.TempDir()
	run(t, repo, "make", "install", "PREFIX="+prefix)
	works(t, repo, filepath.Join(prefix, "bin"))
}

// TestSystemdReadsTheUnitAsMeant has systemd's own parser dump a unit with awkward paths.
func TestSystemdReadsTheUnitAsMeant(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("systemd is for Linux")
	}
	user := t.TempDir()
	t.Setenv("HOME", user)
	t.Setenv("XDG_CONFIG_HOME", "")
	manager, err := service.Native(home.Home{Dir: filepath.Join(user, ".chanfleet")})
	must(t, err)
	const odd = "/srv/50%h of 项目"
	for path, text := range manager.Files(service.Definition{Command: []string{rig.Binary("serve"), "--workspace=" + odd}, Dir: odd}) {
		write(t, path, text)
	}
	verify := func(level string) string {
		return run(t, user, "env", "XDG_RUNTIME_DIR="+t.TempDir(), "DBUS_SESSION_BUS_ADDRESS=", "SYSTEMD_LOG_LEVEL="+level, "systemd-analyze", "--user", "verify", manager.File())
	}
	if warnings := verify("warning"); strings.Contains(warnings, "chanfleet.service") { // A wrong key is only a warning.
		t.Error(warnings)
	}
	dump := verify("debug")
	for _, want := range []string{"WorkingDirectory: " + odd, `serve "--workspace=` + odd + `"`, "KillMode: mixed", "EnvironmentFile: " + user + "/.chanfleet/service.env"} {
		if !strings.Contains(dump, want) {
			t.Errorf("systemd did not read %q:\n%s", want, dump)
		}
	}
}

func TestMakeDist(t *testing.T) {
	repo, unpacked := release(t), t.TempDir()
	name := "chanfleet-" + runtime.GOOS + "-" + runtime.GOARCH
	run(t, repo, "make", "dist", "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)
	run(t, unpacked, "tar", "-xzf", filepath.Join(repo, "dist", name+".tar.gz"))
	read(t, filepath.Join(unpacked, name, "deploy/helm/chanfleet/Chart.yaml"))
	works(t, repo, filepath.Join(unpacked, name))
}

// TestGoInstall keeps its release out of the user's module cache, which only
// serves it the dependencies. With -trimpath, those need not be compiled again.
func TestGoInstall(t *testing.T) {
	repo, bin := release(t), t.TempDir()
	run(t, repo, "go", "mod", "download")
	run(t, bin, "env",
		"GOPROXY=file://"+run(t, repo, "go", "env", "GOMODCACHE")+"/cache/download", "GONOPROXY="+module, "GOSUMDB=off",
		"GOMODCACHE="+t.TempDir(), "GOFLAGS=-modcacherw -trimpath", "GOBIN="+bin,
		"go", "install", module+"/cmd/...@latest")
	works(t, repo, bin)
}
