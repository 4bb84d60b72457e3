//go:build browser

package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/chanfleet/chanfleet/test/rig"
)

func TestLinkLogsInOnce(t *testing.T) {
	f := newFleet(t)
	f.Start()
	link := loginLink(f)
	p := open(t, link)
	p.see(".empty", "Talk to your agent")
	p.screenshot("chat-empty")
	if address := eval[string](p, "location.href"); strings.Contains(address, "code") {
		t.Errorf("the code stays in the address %s", address)
	}
	if foreign := eval[[]string](p, "performance.getEntriesByType('resource').map(r => r.name).filter(url => !url.startsWith(origin + '/'))"); len(foreign) > 0 {
		t.Errorf("the page loaded %q", foreign)
	}

	p.click("button", "Log out")
	p.see("h1", "Log in")
	p.do(chromedp.Navigate("about:blank"), chromedp.Navigate(link))
	p.see(".notice", "used or expired")
	p.screenshot("login")
}

func TestTokenLogsIn(t *testing.T) {
	f := newFleet(t)
	f.Start()
	p := open(t, f.URL)
	p.see("input:focus", "")
	p.press("wrong")
	p.enter(0)
	p.see(".notice", "not this daemon’s token")
	p.press(rig.Token)
	p.enter(0)
	p.see(".chat-head", "connected")
	p.do(chromedp.Reload())
	p.see(".chat-head", "connected")
}

func TestAnotherServerOnTheHostSeesNothingOfTheLogin(t *testing.T) {
	f := newFleet(t)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "<p>credentials: [%s]", r.Header.Get("Cookie")+r.Header.Get("Authorization"))
	}))
	t.Cleanup(other.Close)
	p := start(t, f)
	if status := eval[int](p, "fetch('/capabilities').then(r => r.status)"); status != http.StatusUnauthorized {
		t.Errorf("a request with only what the browser adds by itself got %d", status)
	}
	p.do(chromedp.Navigate(other.URL))
	p.see("p", "credentials: []")
	if stored := eval[int](p, "localStorage.length + sessionStorage.length + document.cookie.length"); stored != 0 {
		t.Error("the other server's page can read something")
	}

	p.do(chromedp.Navigate(f.URL))
	p.see(".chat-head", "connected")
	session := eval[string](p, "localStorage.getItem('session')")
	p.click("button", "Log out")
	p.see("h1", "Log in")
	if status, _ := f.HTTP(http.MethodGet, "/capabilities", "", "Authorization", "Bearer "+session); status != http.StatusUnauthorized {
		t.Errorf("after the logout, its session got %d", status)
	}
}

func TestLoggingOutWhileOfflineSaysThatItFailed(t *testing.T) {
	f := newFleet(t)
	p := start(t, f)
	f.Stop()
	p.see(".offline", "Reconnecting")
	p.click("button", "Log out")
	p.see(".toast", "still logged in")
}

func TestALoginOutlastsADaemonRestart(t *testing.T) {
	f := newFleet(t)
	p := start(t, f)
	f.Stop()
	bootOnTheSamePort(t, f)
	p.do(chromedp.Reload())
	p.see(".chat-head", "connected")
}

func TestMessageOutlastsADaemonRestart(t *testing.T) {
	f := newFleet(t)
	p := start(t, f)
	f.Stop()
	p.see(".offline", "Reconnecting")
	p.say("@@say(back)")
	p.see(".tail .own", "Trying again")
	p.screenshot("offline")

	// The old tab must not be the one that sends it.
	p.do(chromedp.Navigate("about:blank"))
	bootOnTheSamePort(t, f)
	openTab(p.ctx, t, loginLink(f)).see(".log .agent", "back")

	p.do(chromedp.Navigate(f.URL))
	p.say("@@say(next)")
	p.see(".log .agent", "next")
	if got := len(f.Agent.Prompts("@@say(back)")); got != 1 {
		t.Errorf("the message ran %d times", got)
	}
}

func TestANewTokenEndsALoginAndTakesNoKeystroke(t *testing.T) {
	f := newFleet(t)
	p := start(t, f)
	p.fill(".composer textarea", "half a sen")
	f.Stop()
	f.Env = append(f.Env, "CHANFLEET_TOKEN=another-"+rig.Token)
	bootOnTheSamePort(t, f)
	p.see("h1", "Log in")
	p.wantCount("input:focus", "", 0)
	p.see(".notice", "session has ended")
	p.fill("[name=token]", "another-"+rig.Token)
	p.enter(0)
	p.until("document.querySelector('textarea')?.value === 'half a sen'")
}
