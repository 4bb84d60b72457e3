//go:build browser

package browser

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/telegram"
	"github.com/chanfleet/chanfleet/test/rig"
)

func TestFleetFollowsSelectionAndFailures(t *testing.T) {
	f := newFleet(t)
	bot := f.Telegram("ops", nil)
	f.Start("--channel=ops")
	p := open(t, loginLink(f))
	p.see("h1", "Fleet") // With no web chat, this is the first view.
	p.see(".row", "connected")

	p.click("button", "Select channels")
	p.fill("[name=others]", "missing")
	p.click("dialog button", "Apply")
	p.see("dialog .notice", "missing")
	p.screenshot("selection")
	p.fill("[name=others]", "web")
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

func writeSettings(f *rig.Fleet, text string) (path string) {
	path = filepath.Join(f.Workspaces[0], ".chanfleet", "settings.json")
	f.Must(os.MkdirAll(filepath.Dir(path), 0o700))
	f.Must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestChannelForms(t *testing.T) {
	f := newFleet(t)
	platform := telegram.Start(telegram.Options{})
	t.Cleanup(platform.Close)
	f.Hide(platform.Secrets()...)
	path := writeSettings(f, `{"channels": {
		// kept
		"old": {"type": "web", "agent": "practice", "deniedUsers": [123456789012345678901]}}}`)
	holds := func(parts ...string) {
		t.Helper()
		text, err := os.ReadFile(path)
		f.Must(err)
		for _, part := range parts {
			if !strings.Contains(string(text), part) || strings.Contains(string(text), platform.Token) {
				t.Errorf("want %s and no secret in:\n%s", part, text)
			}
		}
	}
	p := start(t, f)
	p.visit("Channels")

	p.click("button", "Add channel")
	p.fill("[name=name]", "old")
	p.choose("[name=type]", "telegram")
	p.fill("[name=token]", platform.Token)
	p.fill("[name=allowedUsers]", string(platform.User(1).ID))
	p.fill("[name=baseUrl]", "nonsense")
	p.screenshot("channel-form")
	p.click("dialog button", "Save")
	p.see("dialog .notice", "named old already")
	p.fill("[name=name]", "ops")
	p.click("dialog button", "Save")
	p.see("dialog .notice", "baseUrl")
	p.fill("[name=baseUrl]", platform.URL())
	p.click("dialog label", "Start with the daemon")
	p.click("dialog button", "Save")
	p.see(".row", "starts with the daemon")

	p.click("button", "Edit ops")
	p.click("summary", "More settings")
	p.fill("[name=instructions]", "Be brief.")
	p.fill("[name='budget.turnsPerHour']", "20")
	p.screenshot("channel-form-more")
	p.click("dialog button", "Save")
	p.click("button", "Start ops")
	p.see(".row[data-key=ops]", "connected")
	p.screenshot("channels")
	platform.Say(platform.Address(1, "hello")) // The edit has kept the token.
	f.Agent.Await("Be brief.")
	f.Eventually("the turn to end", func() bool { return len(platform.Messages(platform.Direct(1))) > 0 })

	p.click("button", "Edit old")
	p.choose("[name=approvalMode]", "plan")
	p.click("dialog button", "Save")
	p.see(".toast", "old is saved")
	holds("// kept", `"agent": "practice"`, "123456789012345678901", `"plan"`, `"turnsPerHour": 20`)

	p.click("button", "Stop ops")
	p.see(".row[data-key=ops]", "stopped")
	p.click("button", "Remove ops")
	p.click("dialog button", "Remove")
	p.seeNo(".row", "ops")
}

func TestPairing(t *testing.T) {
	f := newFleet(t)
	stranger := f.Telegram("ops", rig.Keys{"senderPolicy": "pairing"}).Person(1)
	stranger.User.Name = `<img id=hostile src=x>`
	p := start(t, f)
	stranger.Say("hello")
	p.see("nav a[href$=pairing] .count", "1")
	p.visit("Pairing")
	p.see(".row", "img id=hostile src=x")
	p.wantCount("#hostile", "", 0)
	stranger.Sees(eval[string](p, "document.querySelector('.pairing-code').innerText"))
	p.screenshot("pairing")
	p.click("button", "Approve")
	p.see(".row", "Paired user")
	stranger.Ask("@@say(welcome)", "welcome")
	p.click("button", "Revoke")
	p.seeNo(".row", "")
}

func TestStoppingATurn(t *testing.T) {
	f := newFleet(t)
	person := f.Telegram("ops", nil).Person(1)
	p := start(t, f)
	p.visit("Turns")
	p.see(".empty", "No turn is running")
	person.Say("@@wait(never)")
	p.see(".row", string(person.User.ID))
	p.screenshot("turns")
	p.click("button", "Stop")
	p.see(".empty", "No turn is running")
	person.Ask("@@say(free)", "free")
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
