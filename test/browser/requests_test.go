//go:build browser

package browser

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/chanfleet/chanfleet/test/rig"
)

func TestADoubleClickAnswersOneRequest(t *testing.T) {
	p := start(t, newFleet(t))
	p.say("@@ask(first-command)@@ask(second-command)")
	p.click(".open button.primary", "Allow")
	p.see(".open", "second-command")
	p.clickAt(p.aim(".open button.primary", "Allow"), 2)
	p.say("/deny")
	p.see(".log .agent p", "denied")
	p.seeEnded("second-command", "Denied")
	p.wantCount(".own", "/approve", 0)
}

func TestARequestThatHasJustArrivedTakesNoPress(t *testing.T) {
	p := start(t, newFleet(t))
	p.pressOnArrival(".open", "Allow")
	p.say("@@ask(unseen-command)")
	p.until("window.swallowed")
	p.click(".open button", "Deny")
	p.seeEnded("unseen-command", "Denied")
}

// seeEnded waits until a request's card has no buttons left, and begins with its outcome.
func (p *page) seeEnded(command, outcome string) {
	p.t.Helper()
	p.until(matches(".log .agent", command) + ".some(e => e.innerText.startsWith('" + outcome + "') && !e.querySelector('.choices'))")
}

func TestACardShowsHowItsRequestEndedOnEveryDevice(t *testing.T) {
	for name, c := range map[string]struct {
		end     func(*testing.T, *rig.Fleet, *page)
		outcome string
	}{
		"typed answer": {func(_ *testing.T, _ *rig.Fleet, p *page) { p.say("/approve") }, "Allowed"},
		"stop":         {func(_ *testing.T, _ *rig.Fleet, p *page) { p.click(".tail button", "Stop") }, "Withdrawn"},
		"restart": {func(t *testing.T, f *rig.Fleet, _ *page) {
			f.Kill()
			bootOnTheSamePort(t, f)
		}, "Withdrawn"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t)
			p := start(t, f)
			other := open(t, loginLink(f))
			p.say("@@ask(some-command)")
			other.see(".open", "some-command")
			c.end(t, f, p)
			p.seeEnded("some-command", c.outcome)
			other.seeEnded("some-command", c.outcome)
			other.do(chromedp.Reload())
			other.seeEnded("some-command", c.outcome)
		})
	}
}

func TestACardShowsThatNobodyAnswered(t *testing.T) {
	f := newFleet(t)
	f.Start("--channel=web", "--permission-response-timeout-ms=500")
	p := open(t, loginLink(f))
	p.say("@@ask(some-command)")
	p.seeEnded("some-command", "Denied. Nobody answered")
}

func TestTheTitleShowsAWaitingRequest(t *testing.T) {
	p := start(t, newFleet(t))
	p.say("@@ask(make)")
	p.until("document.title.startsWith('(1) Waiting')")
	p.click(".open button", "Deny")
	p.until("document.title === 'Chat · Chanfleet'")
}

func TestAWaitingRequestNotifies(t *testing.T) {
	f := newFleet(t)
	p := start(t, f)
	p.until(`(window.notes = []) && (document.hasFocus = () => false) && (window.Notification = class {
		static permission = 'granted';
		constructor(title, { body }) { notes.push(Object.assign(this, { body })); }
		close() { this.closed = true; }
	}) && true`)
	p.say("@@wait(gate)@@ask(make)")
	p.visit("Fleet")
	f.Agent.Open("gate")
	p.until("notes.length === 1 && notes[0].body.includes('make')")
	p.see("nav a[href$=chat] .count", "1")
	p.visit("Chat")
	p.click(".open button", "Deny")
	p.until("notes.length === 1 && notes[0].closed")
}

func TestARequestShowsALongDiffWholeAboveItsButtons(t *testing.T) {
	f := newFleet(t)
	f.Channels["web"]["instructions"] = edit(filepath.Join(f.Workspaces[0], "long.txt"), "", strings.Repeat("one of many lines\n", 10_000)+"the last line\n")
	p := start(t, f)
	p.say("go")
	p.aim(".open button", "Deny")
	p.until("(line => line?.textContent === '+the last line' && line.getBoundingClientRect().top > 0)([...document.querySelectorAll('.open .added')].at(-1))")
	p.wantCount(".file", "", 0)
}
