//go:build browser

package browser

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/rig"
)

func TestFleetFollowsSelectionAndFailures(t *testing.T) {
	f := newFleet(t)
	bot := f.Telegram("ops", nil)
	f.Channels["faulty"] = rig.Keys{"type": "web", "senderPolicy": "all", "cwd": f.Workspaces[0]}
	f.Start("--channel=ops")
	p := open(t, loginLink(f))
	p.see("h1", "Fleet") // With no web chat, this is the first view.
	p.see(".row", "connected")

	p.click("button", "Select channels")
	p.click("dialog label", "has a fault")
	p.click("dialog button", "Apply")
	p.see("dialog .notice", "senderPolicy")
	p.screenshot("selection")
	p.click("dialog [value=faulty]", "")
	p.click("dialog [value=web]", "")
	p.click("dialog button", "Apply")
	p.see(".figure", "2 / 2")

	before := f.Worker("web").PID
	p.click("button", "Reload")
	after := f.AwaitWorker("a new worker", func(w api.Worker) bool { return w.PID != before && len(w.Channels) == 2 })
	p.see(".card-foot", fmt.Sprint("Worker ", after.PID))

	bot.Inject(fake.Fault{Kind: fake.Revoked})
	p.see(".row[data-key=ops] .fault", "token was rejected")
	f.Must(os.WriteFile(f.Home.Settings(), []byte(`{"channels": `), 0o600))
	p.see(".notice", "settings.json")
	p.screenshot("fleet-failing")

	f.Save()
	p.click("button", "Select channels")
	p.click("dialog label", "None")
	p.click("dialog button", "Apply")
	p.see(".page-head", "No channel is selected")
	p.visit("Chat")
	p.see(".empty", "No web chat is running")
	p.click(".empty button", "Start web")
	p.see(".chat-head", "connected")
}

func TestAgentsEditWaitsForAReload(t *testing.T) {
	f := newFleet(t)
	p := start(t, f)
	p.say("@@wait(gate)")
	f.Agent.Await("gate")
	writeSettings(f, `{"channels": {"extra": {"type": "web"}}}`)
	p.visit("Fleet")
	p.see(".notice", "may be the agent’s")
	f.Agent.Open("gate")
	p.click(".notice button", "Reload and apply")
	p.seeNo(".notice", "")
	p.visit("Channels")
	p.see(".row", "extra")
}

func TestFleetSaysThatAStoreWasDeleted(t *testing.T) {
	f := newFleet(t)
	p := start(t, f)
	p.say("@@say(before)")
	p.see(".log .agent", "before")
	// It is moved first, since the worker may be adding a file just now.
	moved := filepath.Join(f.Home.Dir, "moved")
	f.Must(os.Rename(f.Home.State(f.Workspaces[0]), moved))
	f.Must(os.RemoveAll(moved))
	p.say("@@say(after)")
	p.see("nav a[href$=fleet] .count", "1")
	p.visit("Fleet")
	p.see(".notice", "was deleted")
}

func writeSettings(f *rig.Fleet, text string) (path string) {
	path = filepath.Join(f.Workspaces[0], ".chanfleet", "settings.json")
	f.Must(os.MkdirAll(filepath.Dir(path), 0o700))
	f.Must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestStoppedChannelsKeepTheirRepliesAndPairingInView(t *testing.T) {
	f := newFleet(t)
	side := f.AddWorkspace("side")
	bot := f.Telegram("ops", rig.Keys{"cwd": side})
	person, stranger := bot.Person(1), f.Telegram("support", rig.Keys{"senderPolicy": "pairing", "cwd": side}).Person(1)
	p := start(t, f)
	stranger.Say("hello")
	lift := bot.Inject(fake.Fault{Kind: fake.Outage, Op: fake.Send})
	person.Say("@@say(late)")
	p.visit("Replies")
	p.see(".row", "tried again by itself")

	_, err := f.API.Set(f.Context(), api.Selection{Mode: api.SelectNames, Names: []string{"web"}})
	f.Must(err)
	lift()
	p.see(".row", "channel stopped")
	p.do(chromedp.Reload())
	p.see(".row", "when its channel is started")
	p.see("nav a[href$=replies] .count", "1")
	p.screenshot("replies-stopped")

	p.visit("Pairing")
	p.see(".card-head", "stopped")
	p.click("button", "Approve")
	p.see(".row", "Paired user")

	p.visit("Channels")
	p.click("button", "Start ops")
	person.Sees("late")
	p.seeNo("nav .count", "")
}

func TestStoppingATurn(t *testing.T) {
	f := newFleet(t)
	person := f.Telegram("ops", nil).Person(1)
	p := start(t, f)
	p.visit("Turns")
	p.see(".empty", "No turn is running")
	person.Say("tidy up @@ask(make%20clean)")
	p.see(".row", person.User.Name)
	p.see(".row", "tidy up")
	p.see(".row", "Waits for: make clean")
	p.screenshot("turns")
	p.click("button", "Stop")
	p.see(".empty", "No turn is running")
	person.Ask("@@say(free)", "free")
}

func TestADoubleClickStopsOneTurn(t *testing.T) {
	f := newFleet(t)
	bot := f.Telegram("ops", nil)
	p := start(t, f)
	p.visit("Turns")
	people := []*rig.Person{bot.Person(1), bot.Person(2)}
	for _, person := range people {
		person.Say("@@wait(gate)@@say(finished)")
		p.see(".row", string(person.User.ID))
	}
	stop := p.aim(".row:first-child button", "Stop")
	p.clickAt(stop, 1)
	p.until(matches(".row", "") + ".length === 1")
	p.clickAt(stop, 2)
	p.aim(".row button", "Stop") // A stop that the click began would be over by now.
	f.Agent.Open("gate")
	people[1].Sees("finished")
}

func TestRetryingAndDroppingReplies(t *testing.T) {
	f := newFleet(t)
	bot := f.Telegram("ops", nil)
	p := start(t, f)
	lift := bot.Inject(fake.Fault{Kind: fake.Forbidden, Op: fake.Send})
	kept, dropped := bot.Person(1), bot.Person(2)
	kept.Say("@@say(kept)")
	dropped.Say("@@say(dropped)")
	p.visit("Replies")
	p.until(matches(".row", "bot was blocked") + ".length === 2")
	p.see("nav a[href$=replies] .count", "2")
	p.see(".row", kept.User.Name)
	p.see(".row .excerpt", "kept")
	p.screenshot("replies")
	lift()

	buttons := func(of *rig.Person) string {
		return fmt.Sprintf(".row[data-key='%s'] button", eval[string](p, matches(".row", string(of.Place.Chat))+"[0].dataset.key"))
	}
	p.click(buttons(dropped), "Drop")
	p.click("dialog button", "Drop")
	p.click(buttons(kept), "Retry")
	kept.Sees("kept")
	p.see(".empty", "Everything is delivered")
	if got := dropped.Transcript(); got != "" {
		t.Errorf("a dropped reply was sent: %q", got)
	}
}

func TestADoubleClickRetriesOneReply(t *testing.T) {
	f := newFleet(t)
	bot := f.Telegram("ops", nil)
	p := start(t, f)
	p.visit("Replies")
	lift := bot.Inject(fake.Fault{Kind: fake.Forbidden, Op: fake.Send})
	people := []*rig.Person{bot.Person(1), bot.Person(2)}
	for i, person := range people {
		person.Say("@@say(refused)")
		p.until(fmt.Sprint(matches(".row", "bot was blocked"), ".length === ", i+1))
	}
	lift()
	p.until(`(real => window.fetch = (url, options) => (window.retries += url.endsWith('/retry'), real(url, options)))(fetch) && (window.retries = 0) === 0`)
	retry := p.aim(".row:first-child button", "Retry")
	p.clickAt(retry, 1)
	p.until(matches(".row", "") + ".length === 1")
	if next := p.aim(".row button", "Retry"); next != retry {
		t.Fatalf("the next Retry is at %v, and not under the pointer at %v", next, retry)
	}
	p.clickAt(retry, 2)
	if got := eval[int](p, "retries"); got != 1 {
		t.Fatalf("a double click retried %d replies", got)
	}
	people[0].Sees("refused")
	p.clickAt(retry, 1)
	people[1].Sees("refused")
}

func TestRetryDuringARateLimitClaimsNoDelivery(t *testing.T) {
	f := newFleet(t)
	bot := f.Telegram("ops", nil)
	p := start(t, f)
	bot.Inject(fake.Fault{Kind: fake.RateLimit, Op: fake.Send, Wait: time.Hour})
	bot.Person(1).Say("@@say(late)")
	p.visit("Replies")
	p.click(".row button", "Retry")
	p.see(".toast", "stays here until the platform takes it")
}
