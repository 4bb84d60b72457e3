package chaos_test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/test/fake/telegram"
	"github.com/chanfleet/chanfleet/test/rig"
)

func TestTurnFinishesWhenSIGTERMFindsNoWorker(t *testing.T) {
	f := rig.New(t)
	ann := f.Telegram("ops", nil).Person(1)
	f.Start()
	ann.Say("@@wait(go) @@say(finished)")
	f.Agent.Await("finished")
	f.KillWorker("ops")
	f.Must(syscall.Kill(f.Worker("ops").PID, syscall.SIGKILL)) // The second restart is not at once.
	f.AwaitWorker("the second crash", func(w api.Worker) bool { return w.RestartCount > 1 || w.RestartCount == 1 && w.PID == 0 })

	f.Agent.Open("go")
	f.Stop()
	if got := ann.Transcript(); strings.TrimSpace(got) != "finished" {
		t.Errorf("the chat shows %q", got)
	}
}

// A dead route takes requests and answers none, so each send looks as if it may have arrived.
func TestReplyOutlastsADeadRoute(t *testing.T) {
	platform := telegram.Start(telegram.Options{})
	target, _ := url.Parse(platform.URL())
	relay := httputil.NewSingleHostReverseProxy(target)
	relay.ErrorLog = log.New(io.Discard, "", 0)
	var dead atomic.Bool
	var swallowed atomic.Int32
	route := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if dead.Load() {
			_, _ = io.Copy(io.Discard, r.Body)
			swallowed.Add(1)
			panic(http.ErrAbortHandler)
		}
		relay.ServeHTTP(w, r)
	}))
	t.Cleanup(route.Close)
	f := rig.New(t)
	ann := f.Add("ops", platform, rig.Keys{"baseUrl": route.URL}).Person(1)
	f.Start()
	ann.Say("@@wait(go) @@say(finished)")

	dead.Store(true)
	route.CloseClientConnections()
	f.Agent.Open("go")
	f.AwaitLog("a reply is not delivered")
	swallowed.Store(0)
	f.Eventually("the outage to outlast a resend", func() bool { return swallowed.Load() >= 3 })
	dead.Store(false)

	ann.Ask("@@say(next)", "next")
	if got := strings.Join(strings.Fields(ann.Transcript()), " "); got != "finished next" {
		t.Errorf("the chat shows %q", got)
	}
}

func TestMessageOutlastsAnAgentThatDiesBeforeItsPrompt(t *testing.T) {
	f := rig.New(t, "-load-gate", "load")
	ann := f.Telegram("ops", nil).Person(1)
	f.Start()
	ann.Ask("@@crash", "/retry")
	ann.Say("@@say(finished)")
	f.Must(syscall.Kill(f.Agent.AwaitCalls("session/load", 1)[0].PID, syscall.SIGKILL))
	f.Agent.AwaitCalls("initialize", 3)
	f.Agent.Open("load")

	ann.Sees("finished")
	if got := ann.Transcript(); strings.Count(got, "/retry") != 1 {
		t.Errorf("the chat shows %q", got)
	}
}
