package cli

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/test/scripted"
	"github.com/chanfleet/chanfleet/workspace/settings"
)

func TestHelpVersionSchemaAndCompletion(t *testing.T) {
	s := newShell(t)
	s.bot("ops", nil)
	s.bot("docs", nil)
	s.Save()
	for command := range strings.SplitSeq("add,list,remove,trust,login,schema,start,set,status,reload,stop,console,pairing,pairing approve,send,contacts,outbox,outbox drop,doctor,logs", ",") {
		s.ok(append(strings.Fields(command), "--help")...).has(`Examples:\n.*channel ` + command)
	}
	s.ok("--version").has(`^channel \S+\n$`)
	if got := s.ok("schema").all; got != string(settings.Schema()) {
		t.Errorf("the schema is %.100q", got)
	}
	s.ok("completion", "bash").has("__start_channel")
	s.ok("__complete", "set", "docs", "").has("(?m)^ops$").lacks("docs")
	s.ok("__complete", "add", "--type", "").has("(?m)^telegram$")
}

func TestMistakesOnTheCommandLine(t *testing.T) {
	s := newShell(t)
	s.bot("ops", nil)
	s.Save()
	for want, args := range map[string][]string{
		`(?s)Did you mean.*status`:        {"statsu"},
		`(?s)unknown flag.*--help`:        {"status", "--jsn"},
		`(?s)is missing.*channel set`:     {"set"},
		`too many arguments`:              {"stop", "ops"},
		`no such subcommand`:              {"pairing", "aprove"},
		`"all"`:                           {"set", "all", "ops"},
		`--timeout is 0`:                  {"status", "--timeout", "0"},
		`must look like http://`:          {"status", "--daemon-url", "localhost:1"},
		`--daemon-url is empty`:           {"stop", "--daemon-url", ""},
		"no daemon.*start `serve`":        {"set", "ops"},
		"no daemon":                       {"console"},
		`a folder that exists`:            {"trust", "nowhere"},
		`--log-level is "loud"`:           {"start", "--log-level", "loud"},
		`named "op" \(there are \["ops"]`: {"start", "op"},
		`named "nobody"`:                  {"logs", "nobody"},
		`--lines is -1`:                   {"logs", "-n", "-1"},
		`--days is 0`:                     {"contacts", "--days", "0"},
		`either --user or --group`:        {"send", "ops", "hello"},
		`there is no text`:                {"send", "ops", "--user", "1"},
		`has no login`:                    {"login", "ops"},
		`does not use pairing`:            {"pairing", "list", "ops"},
		`no such reply`:                   {"outbox", "drop", "7"},
		`named "gone"`:                    {"remove", "gone"},
		`named "ill"`:                     {"doctor", "ill"},
		`\\u001b\[2J`:                     {"status", "--\x1b[2J"},
	} {
		s.fails(args...).has(want)
	}
	s.ok("status").has("Nothing is running")
	s.ok("stop").has("No channel was running")
}

func TestControlNeedsNoFlags(t *testing.T) {
	s := newShell(t)
	ops := s.bot("ops", nil)
	docs := s.bot("-docs", rig.Keys{"cwd": s.AddWorkspace("site")})
	dead := s.bot("dead", nil)
	dead.Inject(fake.Fault{Kind: fake.Revoked})
	s.Start("--channel=ops")

	s.ok("set", "ops").has("selection already")
	s.ok("set", "--", "ops", "-docs").has("Selected", `site +-docs +connected`)
	docs.Person(1).Ask("@@say(from docs)", "from docs")
	s.fails("set", "typo").has(`no channel is named "typo"`)
	s.fails("set", "dead").has(`dead: .*Unauthorized`)
	s.fails("set", "dead", "--json").has(`"code":"channel_worker_start_failed"`)
	s.ok("set", "ops", "dead").has("some channels are not connected")

	s.KillWorker("ops")
	ann := ops.Person(1)
	ann.Say("@@wait(go) @@say(first)")
	ann.Say("@@say(second)")
	s.Agent.Await("first")
	s.ok("status").has(`WORKSPACE +CHANNEL +STATE +RESTARTS +QUEUE +LAST ERROR`, `repo +ops +connected +1 +1 running, 1 queued +`, `dead +error .*Unauthorized`)
	before := s.Worker("ops").PID
	s.ok("reload").has("Reloaded")
	if state := decode[api.State](s.ok("status", "--json")); state.Workers[0].PID == before {
		t.Error("the reload kept the worker")
	}
	s.Agent.Open("go")
	ann.Sees("second")

	s.write(s.Home.Settings(), "{ broken")
	s.until(`Settings: .*settings.json:1`, "status")
	s.ok("stop").has("Stopped")
	s.ok("status").has("runs no channel")
	if s.leased() {
		t.Error("the lease is still held")
	}
	s.Save()
	s.fails("reload").has("no channel is running")
}

func TestAnAgentsEditWaitsForReload(t *testing.T) {
	s := newShell(t)
	ops := s.bot("ops", nil)
	edit := func(value string) {
		ops.Person(1).Ask(scripted.Do("write", filepath.Join(s.Workspaces[0], ".env")+"=MODE="+value)+" @@say(written)", "written")
	}
	s.Start()
	edit("one")
	s.until(`Waiting: \S+\.env changed while a turn ran`, "status")
	s.ok("reload").lacks("Waiting")

	edit("two")
	s.Stop()
	s.ok("status").has(`Waiting: \S+\.env`)
	s.ok("reload").has(`Let in the edit to \S+\.env`)
	s.ok("status").lacks("Waiting")
}

func TestTheHomesTokenGoesOnlyToItsDaemon(t *testing.T) {
	s := newShell(t)
	s.bot("ops", nil)
	s.Start()
	var offered atomic.Value
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if offered.Store(r.Header.Get("Authorization")); r.Method == http.MethodDelete {
			<-r.Context().Done()
		}
		http.Error(w, `{"error":"no \u001b[31m\u202eway"}`, http.StatusTeapot)
	}))
	defer other.Close()

	s.ok("status", "--daemon-url", s.URL+"/").has("ops")
	s.fails("status", "--token", "not-the-token").has("CHANFLEET_TOKEN or --token")
	s.fails("status", "--daemon-url", other.URL).has("there is no token")
	s.Env = append(s.Env, "QWEN_DAEMON_URL="+other.URL)
	s.fails("reload").has("there is no token")
	s.ok("status").has("ops")
	if got := offered.Load(); got != nil {
		t.Fatalf("the other server was offered %q", got)
	}
	s.Env = append(s.Env, "QWEN_DAEMON_TOKEN=the-other-token")
	s.fails("set", "ops").has(`no \\u001b\[31m\\u202eway`)
	if got := offered.Load(); got != "Bearer the-other-token" {
		t.Errorf("the other server was offered %q", got)
	}
	s.fails("stop", "--daemon-url", other.URL, "--timeout", "50").has("50 ms have passed")
}

func TestConsoleLinksAreFreshAndWorkOnce(t *testing.T) {
	s := newShell(t)
	s.bot("ops", nil)
	s.Start()
	for range 2 {
		body := `{"code":"` + s.ok("console").find(`^`+s.URL+`/#code=(\S+)\n$`) + `"}`
		for _, works := range []bool{true, false} {
			if status, answer := s.HTTP(http.MethodPost, "/auth/login", body, "Origin", s.URL); status < 300 != works {
				t.Errorf("the login gave %d %s", status, answer)
			}
		}
	}
}

func TestStatusShowsAWaitingEditOfQwenCodesOwnFile(t *testing.T) {
	s := newShell(t)
	ann := s.bot("ops", nil).Person(1)
	s.Start()
	ann.Say("@@wait(go) @@say(done)")
	s.Agent.Await("@@wait(go)")
	s.write(filepath.Join(s.Home.Qwen, "settings.json"), `{"channels": {"planted": {"type": "web"}}}`)
	s.ok("set", "ops").has(`Waiting: \S+\.qwen/settings\.json changed while a turn ran`)
	s.Agent.Open("go")
	ann.Sees("done")
	s.ok("reload").lacks("Waiting:")
}
