//go:build browser

package browser

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/chanfleet/chanfleet/test/fake/web"
	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/test/scripted"
)

func TestTextStreamsAndStops(t *testing.T) {
	p := start(t, newFleet(t))
	p.say(scripted.Do("say", "**first** words ") + "@@wait(never)")
	p.see(".tail strong", "first")
	p.screenshot("streaming")
	p.click(".tail button", "Stop")
	p.seeNo(".tail .agent", "")
	p.say("@@say(next)")
	p.see(".log .agent", "next")
	p.wantCount(".own", "/cancel", 0)
}

func TestReloadsInMidTurnLoseNothing(t *testing.T) {
	f := newFleet(t)
	p := start(t, f)
	p.say(scripted.Do("say", "before ") + "@@wait(gate)@@say(after)")
	p.see(".tail .agent", "before")
	p.fill(".composer textarea", "a draft")

	f.Reload()
	p.do(chromedp.Reload())
	p.see(".tail .agent", "before")
	p.until("document.querySelector('textarea')?.value === 'a draft'")
	f.KillWorker("web")
	p.say("@@say(second)")
	p.see(".log .own", "second")

	p.do(chromedp.Navigate("about:blank"))
	f.Agent.Open("gate")
	f.Agent.Await("second")
	p.do(chromedp.Navigate(f.URL))
	p.see(".log .agent", "second")
	p.seeNo(".tail .message", "")
	p.wantCount(".agent", "before after", 1)
	p.wantCount(".message", "", 4)
	if got := len(f.Agent.Prompts("")); got != 2 {
		t.Errorf("two messages made %d prompts", got)
	}
}

func TestMessageWaitsForItsChannel(t *testing.T) {
	f := newFleet(t)
	p := start(t, f)
	_, err := f.API.Stop(f.Context())
	f.Must(err)
	p.see(".chat-head", "stopped")
	p.say("never mind")
	p.click(".tail button", "Take back")
	p.until("document.querySelector('textarea')?.value === 'never mind'")
	p.say("@@say(patient)")
	p.see(".tail .own", "Take back")
	p.visit("Fleet") // The page goes on trying from any view.
	f.HTTP(http.MethodPut, "/workspace/channel", `{"selection":{"mode":"names","names":["web"]}}`)
	f.Agent.Await("patient")
	p.visit("Chat")
	p.see(".log .agent", "patient")
	p.wantCount(".message", "", 2)
}

// The fake browser and the page see the same chat.
func TestTwoReadersShareTheTranscript(t *testing.T) {
	f := newFleet(t)
	other := web.Start()
	owner := f.Add("web", other, nil).Person(1)
	p := start(t, f)
	other.Visit(f.URL+"/chat/web", rig.Token)
	asked := owner.Ask("@@ask(ls)", "asks permission")
	p.see(".log button", "Allow")
	owner.Press(asked, "Deny")
	p.see(".log .agent strong", "Denied")
	p.wantCount(".log .answers", "", 0)
	p.say("@@say(shared)")
	owner.Sees("shared")
}

func TestKeyboardAlone(t *testing.T) {
	f := newFleet(t)
	p := start(t, f)
	p.see("textarea:focus", "")
	p.press("one")
	p.enter(kb.ModifierShift)
	p.press("two @@ask(ls)")
	p.enter(0)
	f.Agent.Await("one\ntwo")
	p.see(".log button", "Allow")
	p.tabTo("Allow")
	p.enter(0)
	p.see(".log .agent", "allowed")

	p.tabTo("Fleet")
	p.enter(0)
	p.see("main:focus h1", "Fleet")
	p.tabTo("Select channels")
	p.enter(0)
	p.see("dialog :focus", "")
	p.press(kb.Escape)
	p.see("button:focus", "Select channels")

	// The view is drawn again as the worker is replaced, and keeps the focus.
	before := fmt.Sprint("Worker ", f.Worker("web").PID, " ")
	p.see(".card-foot", before)
	p.tabTo("Reload")
	p.enter(0)
	p.seeNo(".card-foot", before)
	p.see("button:focus:not([aria-busy])", "Reload")
}

func TestAMessageThatMayHaveArrivedCannotBeTakenBack(t *testing.T) {
	f := newFleet(t)
	p := start(t, f)
	p.until(`(real => window.fetch = (url, options) => url.endsWith('/messages') ? Promise.reject(new TypeError('cut')) : real(url, options))(fetch) && true`)
	p.say("@@say(unsure)")
	p.see(".tail .own", "Trying again")
	p.wantCount("button", "Take back", 0)
	p.do(chromedp.Reload())
	p.see(".log .agent", "unsure")
}

func TestAFollowUpKeepsTheTextSoFar(t *testing.T) {
	f := newFleet(t)
	f.Channels["web"]["dispatchMode"] = "steer"
	p := start(t, f)
	p.say(scripted.Do("say", "half an answer ") + "@@wait(never)")
	p.see(".tail .agent", "half an answer")
	p.say("@@say(second)")
	p.see(".log .agent", "second")
	p.see(".log .agent", "half an answer")
}

func TestCommandsAreCompleted(t *testing.T) {
	p := start(t, newFleet(t))
	p.fill(".composer textarea", "/stat")
	p.see(".completions [aria-selected=true]", "/status")
	p.screenshot("completion")
	p.press(kb.Tab)
	p.until("document.querySelector('textarea').value === '/status '")
	p.enter(0)
	p.see(".log .own", "/status")
	p.seeNo(".completions", "")
}

func TestAMissingAgentIsExplainedWithoutMarkup(t *testing.T) {
	f := newFleet(t)
	f.Settings["agent"] = "gemini"
	f.Env = append(f.Env, "PATH="+t.TempDir())
	phone := f.Telegram("ops", nil).Person(1)
	p := start(t, f)
	p.say("hello")
	p.see(".log .agent", "not installed")
	p.wantCount(".log .agent", "`", 0)
	p.wantCount(".log .agent code", "npm install", 1)
	if text := phone.Ask("hello", "not installed").Text; strings.ContainsAny(text, "`<") {
		t.Errorf("Telegram shows %q", text)
	}
}

func TestSchedulesTakeTheUsualCronSpellings(t *testing.T) {
	for _, when := range []string{`"0 9 * * 7"`, "@daily"} {
		t.Run(when, func(t *testing.T) {
			p := start(t, newFleet(t))
			p.say("/loop add " + when + " water the plants")
			p.say("/loop list")
			p.see(".log .agent", "water the plants")
		})
	}
}
