package cli

import (
	"syscall"
	"testing"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/rig"
)

func TestStandaloneSharesStoreAndLeaseWithServe(t *testing.T) {
	s := newShell(t)
	ops := s.bot("ops", nil)
	s.Channels["page"] = rig.Keys{"type": "web"}
	s.Save()
	ann := ops.Person(1)

	service := s.standalone()
	service.screen().has("web chat.*channel=page")
	ann.Ask("@@say(turn-) @@count", "turn-1")
	s.until(`ops +connected +0 +idle`, "status").has("`channel start` is running")
	s.ok("list").has(`ops +telegram +running`, `page +web +stopped`)
	s.fails("start").has("already runs this home's channels")
	s.run(1, s.Command("serve", "--port=0", "--channel=ops")).has("`channel start` .* already runs")
	s.fails("set", "ops").has("this needs serve")
	s.fails("reload").has("keeps the settings")
	s.fails("remove", "ops").has("run `channel stop` first")
	s.ok("stop").has("Stopped")
	if s.leased() {
		t.Error("stop returned before the lease was free")
	}
	service.exits(0)

	s.Boot("--channel=ops")
	ann.Ask("@@say(turn-) @@count", "turn-2")
	s.fails("start", "ops").has(`serve \(pid \d+\) already runs`)
	s.Stop()
	s.fails("start", "page").has("run `serve` instead")
}

func TestStandaloneDrainsOnCtrlC(t *testing.T) {
	s := newShell(t)
	ann := s.bot("ops", nil).Person(1)
	s.Save()
	service := s.standalone("ops")
	ann.Say("@@wait(go) @@say(finished)")
	s.Agent.Await("finished")
	ann.Say("@@say(queued)")
	s.ok("status").has("1 running, 1 queued")

	service.press(ctrlC).shows("shutting down")
	s.Agent.Open("go")
	service.exits(0)
	ann.Sees("finished")

	// What was queued runs once, before the stop or after the next start.
	service = s.standalone()
	ann.Sees("queued")
	service.signal(syscall.SIGTERM)
	service.exits(0)
	if runs := len(s.Agent.Prompts("queued")); runs != 1 {
		t.Errorf("the queued message ran %d times", runs)
	}
}

func TestStandaloneFailsFastUnlessAChannelConnects(t *testing.T) {
	s := newShell(t)
	s.bot("dead", nil).Inject(fake.Fault{Kind: fake.Revoked})
	s.bot("unset", rig.Keys{"token": "$NO_SUCH_BOT"})
	s.Save()
	s.fails("start").has(`settings.json:\d+: channels.unset.token: .*NO_SUCH_BOT`)
	s.fails("start", "dead").has("no channel could connect", "dead: .*Unauthorized")
	if s.leased() {
		t.Error("the lease is still held")
	}

	delete(s.Channels, "unset")
	ops := s.bot("ops", nil)
	s.Save()
	s.standalone()
	ops.Person(1).Ask("@@say(alive)", "alive")
	s.ok("status").has(`dead +error .*Unauthorized`, `ops +connected`)
}

func TestStandaloneNeedsTrustAndKeepsSecretsFromTheAgent(t *testing.T) {
	s := newShell(t)
	site := s.AddWorkspace("site")
	docs := s.bot("docs", rig.Keys{"cwd": site, "token": "$DOCS_BOT"})
	s.Save()
	s.write(site+"/.env", "DOCS_BOT="+docs.Settings()["token"].(string)+"\nFLAVOUR=mint\n")
	s.fails("start", "docs").has("not trusted; run `channel trust " + site)
	s.ok("trust", site).has("Trusted " + site)

	s.standalone("docs") // From another folder than its own.
	text{t, docs.Person(1).Ask("@@env", "FLAVOUR=mint").Text}.lacks("DOCS_BOT")
	if cwd := s.Agent.Await("@@env").Cwd; cwd != site {
		t.Errorf("the agent works in %s", cwd)
	}
}
