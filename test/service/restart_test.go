package service_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/rig"
)

const nextVersion = "v99.0.0"

func buildNextVersion(t *testing.T) string {
	const module = "github.com/chanfleet/chanfleet/"
	dir := t.TempDir()
	cmd := exec.Command("go", "build", "-buildvcs=false", "-tags=grpcnotrace", "-o", dir+"/",
		"-ldflags=-s -w -X "+module+"internal/version.stamp="+nextVersion, module+"cmd/serve", module+"cmd/channel-worker")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if said, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	return dir
}

func restartState(f *rig.Fleet) api.Restart {
	state, err := f.API.RestartState(f.Context())
	f.Must(err)
	return state
}

// beginRestart returns once the worker starts no further turn, which shows in a
// message that waits although its chat is idle.
func beginRestart(f *rig.Fleet, bot *rig.Bot) *command {
	restart, stranger := begin(f, "restart"), 100
	f.Eventually("the restart to wait", func() bool { return restartState(f).Phase == api.RestartWaiting })
	f.Eventually("the worker to pause", func() bool {
		stranger++
		bot.Person(stranger).Say("anyone there?")
		state, err := f.API.State(f.Context())
		f.Must(err)
		queue := state.Workers[0].Adapters[0].Queue
		return queue != nil && queue.Queued > 0
	})
	return restart
}

func TestUpgradeWhileATurnRuns(t *testing.T) {
	next := buildNextVersion(t)
	in := install(t)
	f, bot := in.Fleet, in.Telegram("bot", nil)
	in.Telegram("other", nil)
	f.Start("--channel=other", "--token="+rig.Token)
	begin(f, "set", "bot").ends(0)
	first, second := bot.Person(1), bot.Person(2)
	first.Ask("@@count", "1")
	hold(f, first, "long")

	in.replaceFrom(next)
	begin(f, "status").ends(0, nextVersion, "channel restart")
	f.Reload()
	f.KillWorker("bot")
	second.Ask("@@say(still the old)", "still the old")

	restart := beginRestart(f, bot)
	second.Say("@@say(meanwhile)")
	f.KillWorker("bot")
	first.Ask("/status", "working")
	f.Agent.Open("long")
	restart.ends(0, "Waiting for running turns", "runs version "+nextVersion)
	first.Sees("long")
	second.Sees("meanwhile")
	first.Ask("@@count", "3")

	status, err := f.API.Status(f.Context())
	f.Must(err)
	if status.Daemon.PID != f.PID() || status.Daemon.Version != nextVersion || len(status.Issues) > 0 {
		t.Errorf("after the restart of pid %d: %+v", f.PID(), status)
	}
	if got := f.Worker("bot").RequestedChannels; len(got) != 1 {
		t.Errorf("the selection became %q", got)
	}
	if len(f.Agent.Prompts("(long)")) != 1 || len(f.Agent.Prompts("(meanwhile)")) != 1 || strings.Contains(first.Transcript()+second.Transcript(), "/retry") {
		t.Errorf("a turn was cut or repeated:\n%s%s", first.Transcript(), second.Transcript())
	}
	f.Eventually("the old programs to go", func() bool {
		left, _ := filepath.Glob(filepath.Join(f.Home.Dir, "programs", "*"))
		return len(left) == 0
	})
	f.Stop()
}

func TestOldVersionGoesOnIfTheNewCannotStart(t *testing.T) {
	sound := rig.Binary("")
	in := install(t)
	f, bot := in.Fleet, in.Telegram("bot", nil)
	p := bot.Person(1)
	f.Start()
	goesOn := func(restart *command, why string) {
		t.Helper()
		restart.ends(1, why)
		p.Ask("@@say(alive)", "alive")
		f.Reload()
	}

	in.replace("serve", []byte("#!/bin/sh\nexit 0\n"))
	goesOn(begin(f, "restart"), "is damaged")

	in.replaceFrom(sound)
	in.replace("channel-worker", []byte("#!/bin/sh\necho channel-worker v0\n"))
	goesOn(begin(f, "restart"), `is version "v0"`)

	// It breaks while the restart waits.
	in.replaceFrom(sound)
	hold(f, p, "held")
	restart := beginRestart(f, bot)
	f.Must(os.Remove(filepath.Join(in.bin, "channel-worker")))
	f.Agent.Open("held")
	goesOn(restart, "channel-worker is missing")

	// It passes its check, and fails when it is for real.
	in.replace("channel-worker", []byte("#!/bin/sh\ncase $1 in --channel*) exit 3;; esac\nexec "+filepath.Join(sound, "channel-worker")+` "$@"`))
	goesOn(begin(f, "restart"), "exited with code 3")
	begin(f, "status").ends(0, "the last restart did not happen")

	in.replaceFrom(sound)
	f.Must(os.WriteFile(f.Home.Settings(), []byte("{"), 0o600))
	begin(f, "restart").ends(1, "settings.json")
	f.Save()
	begin(f, "restart").ends(0, "has restarted")
	p.Ask("@@say(new)", "new")
}

func TestRestartIsCalledOffOrHurried(t *testing.T) {
	f := rig.New(t)
	bot := f.Telegram("bot", nil)
	f.Start()
	begin(f, "restart", "--cancel").ends(1, "none to call off")
	hold(f, bot.Person(1), "endless")
	restart := beginRestart(f, bot)
	waiting := bot.Person(2)
	waiting.Say("@@say(waited)")
	begin(f, "restart", "--cancel").ends(0)
	restart.ends(1, "called off")
	waiting.Sees("waited")

	cut := bot.Person(1)
	restart = beginRestart(f, bot)
	begin(f, "restart", "--now").ends(0, "has restarted")
	restart.ends(0)
	cut.Sees("interrupted by a restart")
}

func TestRestoredBotConnectsAfterAnOutageAtBoot(t *testing.T) {
	f := rig.New(t)
	bot := f.Telegram("bot", nil)
	f.Settings["serve"] = rig.Keys{"channels": []string{"bot"}}
	lift := bot.Inject(fake.Fault{Kind: fake.Outage})
	f.Start("--log-level=info")
	begin(f, "status").ends(0, "error")
	lift()
	bot.Person(1).Ask("@@say(back)", "back")
}
