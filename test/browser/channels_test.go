//go:build browser

package browser

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/fake/telegram"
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
	p.seeNo("dialog", "")
	holds("// kept", `"agent": "practice"`, "123456789012345678901", `"plan"`, `"turnsPerHour": 20`)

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
