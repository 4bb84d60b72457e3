//go:build browser

package browser

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/telegram"
	"github.com/chanfleet/chanfleet/test/rig"
)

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
	p.fill("[name=name]", "web") // It is in the user-level file.
	p.click("dialog button", "Save")
	p.see("dialog .notice", "named web already")

	p.fill("[name=name]", "ops")
	p.click("dialog button", "Save")
	p.see("dialog .notice", "baseUrl")
	p.fill("[name=baseUrl]", platform.URL())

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
	p.seeNo("dialog", "")
	holds("// kept", `"agent": "practice"`, "123456789012345678901", `"plan"`, `"turnsPerHour": 20`, `"approvals": "operators"`)

	p.click("button", "Stop ops")
	p.see(".row[data-key=ops]", "stopped")
	p.click("button", "Remove ops")
	p.click("dialog button", "Remove")
	p.seeNo(".row", "ops")
}

func TestUserLevelChannelsAreEditedAndQwensAreNot(t *testing.T) {
	f := newFleet(t)
	person := f.Telegram("ops", nil).Person(1)
	qwenFile := filepath.Join(f.Home.Qwen, "settings.json")
	f.Must(os.MkdirAll(f.Home.Qwen, 0o700))
	f.Must(os.WriteFile(qwenFile, []byte(`{"channels": {"theirs": {"type": "web", "instrctions": ""}}}`), 0o600))
	f.Start("--channel=web")
	p := open(t, loginLink(f))
	p.visit("Channels")
	p.see(".row[data-key=theirs]", "never writes Qwen Code’s files. Edit it in "+qwenFile)
	p.see(".notice", "instrctions")
	p.wantCount(".row[data-key=theirs] button", "", 1)
	p.click("button", "Start theirs")
	p.see(".row[data-key=theirs]", "connected")

	p.click("button", "Edit ops")
	p.click("summary", "More settings")
	p.fill("[name=instructions]", "Be brief.")
	p.click("dialog button", "Save")
	p.click("button", "Start ops")
	p.see(".row[data-key=ops]", "connected")
	p.screenshot("channels-of-all-files")
	person.Ask("@@say(edited)", "edited")
	f.Agent.Await("Be brief.")

	p.click("button", "Remove ops")
	p.see("dialog", f.Home.Settings())
	p.click("dialog button", "Remove")
	p.seeNo(".row[data-key=ops]", "")
	p.see(".row[data-key=web]", "connected")
}

func TestStoppingAChannelWarnsOfItsTurns(t *testing.T) {
	f := newFleet(t)
	person := f.Telegram("ops", nil).Person(1)
	p := start(t, f)
	person.Say("@@wait(never)")
	person.Await("the preview", rig.IsPreview)
	p.visit("Channels")
	p.click("button", "Stop ops")
	p.see("dialog", "cancels 1 running turn")
	p.click("dialog button", "Stop")
	p.see(".row[data-key=ops]", "stopped")
	f.Eventually("the preview to go", func() bool { return !strings.Contains(person.Transcript(), "Working") })
}

func TestAnErrorSaysItsCauseOnceAndKeepsTheChannelsName(t *testing.T) {
	f := newFleet(t)
	f.Telegram("ops", rig.Keys{"cwd": f.AddWorkspace("side"), "token": "1:wrong-token"})
	f.Start("--channel=web")
	p := open(t, loginLink(f))
	p.visit("Channels")
	p.click("button", "Start ops")
	p.see(".toast", "token was rejected")
	if text := eval[string](p, "document.querySelector('.toast p').innerText"); !strings.HasPrefix(text, "ops ") || strings.Count(text, "rejected") != 1 {
		t.Errorf("the error reads %q", text)
	}
}

func TestANameThatNoAddressCanHoldIsRefusedAsAName(t *testing.T) {
	p := start(t, newFleet(t))
	p.visit("Channels")
	p.click("button", "Add channel")
	p.fill("[name=name]", "..")
	p.choose("[name=type]", "web")
	p.click("dialog button", "Save")
	p.see("dialog .notice", "name must not be")
}

func TestAConnectionThatIsCutIsExplained(t *testing.T) {
	f := newFleet(t)
	f.Telegram("ops", rig.Keys{"cwd": f.AddWorkspace("side")}).Inject(fake.Fault{Kind: fake.LoseAnswer})
	f.Start("--channel=web")
	p := open(t, loginLink(f))
	p.visit("Channels")
	p.click("button", "Start ops")
	p.see(".toast", "closed the connection; check the network")
}

func TestBackClosesADialogAndKeepsTheView(t *testing.T) {
	p := start(t, newFleet(t))
	p.visit("Channels")
	p.click("button", "Add channel")
	p.see("dialog", "Add a channel")
	p.until("history.back() ?? true")
	p.seeNo("dialog", "")
	p.see("h1", "Channels")
}
