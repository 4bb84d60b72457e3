//go:build browser

package browser

import (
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

func TestMessageOutlastsADaemonRestart(t *testing.T) {
	f := newFleet(t)
	p := start(t, f)
	f.Stop()
	p.see(".offline", "Reconnecting")
	p.say("@@say(back)")
	p.see(".tail .own", "Trying again")
	p.screenshot("offline")

	bootOnTheSamePort(t, f)
	p.see(".notice", "session has ended")
	p.fill("[name=token]", rig.Token)
	p.enter(0)
	p.see(".log .agent", "back")
	if got := len(f.Agent.Prompts("@@say(back)")); got != 1 {
		t.Errorf("the message ran %d times", got)
	}
}
