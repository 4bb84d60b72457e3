package cli

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/wecom"
	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/worker/store"
)

func TestDoctorPassesASoundSetupAndTakesNoMessage(t *testing.T) {
	s := newShell(t)
	s.fails("doctor").has("FAIL +settings +no channel is configured")
	proxy := fake.StartProxy()
	defer proxy.Close()
	ops := s.bot("ops", rig.Keys{"senderPolicy": "pairing", "proxy": proxy.URL()})
	s.Save()
	s.ok("doctor").has(
		"ok +programs", "warn +lease +free", "ok +settings +telegram, from "+s.Home.Settings(), "ok +ownership .*repo", "ok +trust",
		"ok +proxy", "ok +credentials +connected as @", "ok +agent .*logged in",
	)
	if polls, bypassed := ops.Calls(fake.Receive), proxy.Bypassed(ops); polls > 0 || len(bypassed) > 0 {
		t.Errorf("%d polls, and %v went round the proxy", polls, bypassed)
	}
}

func TestDoctorNamesEachFaultAndItsRemedy(t *testing.T) {
	s := newShell(t, "-logged-out")
	s.bot("revoked", rig.Keys{"senderPolicy": nil, "dispatchMod": "steer"}).Inject(fake.Fault{Kind: fake.Revoked})
	s.bot("unset", rig.Keys{"token": "$NO_SUCH_BOT"})
	shy := s.bot("shy", rig.Keys{"cwd": s.AddWorkspace("site")})
	s.bot("lost", rig.Keys{"cwd": filepath.Join(s.Workspaces[0], "gone")})
	refusing := httptest.NewServer(http.NotFoundHandler())
	defer refusing.Close()
	s.bot("walled", rig.Keys{"proxy": refusing.URL, "agent": rig.Keys{"command": "no-such-agent"}})
	s.Settings["serve"] = rig.Keys{"channels": []string{"revoked", "typo"}}
	s.Save()
	s.write(filepath.Join(s.Home.State(s.Workspaces[0]), store.FileName), "this is no database, although it is named as one")
	s.Must(os.Chmod(s.Home.Dir, 0o755))

	s.fails("doctor").has(
		"warn +home .*chmod 700", "warn +settings .*dispatchMod.*dispatchMode", "FAIL +store .*damaged.*backup",
		"warn +access +nobody is let in", `FAIL +credentials .*Unauthorized.*\n +Send /newbot`, "FAIL +agent .*[lL]og in",
		"FAIL +settings .*NO_SUCH_BOT", "FAIL +trust .*channel trust", "FAIL +ownership .*gone",
		`FAIL +settings .*serve.channels names "typo"`, "warn +access +anyone", "FAIL +agent .*no-such-agent is not installed", `\d+ of \d+ checks failed`,
	)
	s.fails("doctor", "shy").has("Channel shy").lacks("Channel unset")
	if shy.Calls(fake.Connect) > 0 {
		t.Error("an untrusted channel was connected")
	}
}

func TestDoctorMissesTheWorker(t *testing.T) {
	s := newShell(t)
	s.Channels["page"] = rig.Keys{"type": "web"}
	s.Save()
	dir := t.TempDir()
	for _, name := range []string{"channel", "serve"} {
		s.Must(os.Link(rig.Binary(name), filepath.Join(dir, name)))
	}
	cmd := s.Command("channel", "doctor", "--json")
	cmd.Path = filepath.Join(dir, "channel")
	cmd.Args[0] = cmd.Path
	s.run(1, cmd).has(`"severity":"error","check":"programs","message":"there is no working channel-worker beside`)
}

func TestDoctorLeavesARunningBotAlone(t *testing.T) {
	s := newShell(t)
	corp := s.watch(s.Add("corp", wecom.Start(wecom.Options{}), nil))
	s.Channels["twin"] = s.Channels["corp"]
	examine := func(holder string) {
		corp.Person(1).Ask("@@say(here)", "here")
		connections := len(corp.Peers())
		s.ok("doctor").has("ok +lease +held by "+holder, "ok +store", "ok +credentials +the running service is connected", `warn +credentials .*"corp" may be the same bot`, `"twin" is the same bot`)
		if len(corp.Peers()) != connections {
			t.Errorf("doctor connected beside %s", holder)
		}
	}
	s.Start("--channel=corp")
	examine("serve")
	s.Stop()
	s.standalone("corp")
	examine("`channel start`")
}

func TestCommandsThatReadLeaveAnOlderStoreAsItIs(t *testing.T) {
	s := newShell(t)
	s.bot("bot", nil)
	s.Save()
	file, sample := filepath.Join(s.Home.State(s.Workspaces[0]), "store.db"), s.read("../e2e/testdata/format-1.db")
	s.write(file, sample)
	s.ok("trust")
	s.ok("doctor").has("undelivered replies")
	s.ok("outbox").has("waiting")
	s.ok("contacts", "--days=365")
	if s.read(file) != sample {
		t.Error("the store has changed")
	}
}
