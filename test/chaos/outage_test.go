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
	"testing"

	"github.com/chanfleet/chanfleet/test/fake/telegram"
	"github.com/chanfleet/chanfleet/test/rig"
)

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
