//go:build browser

package browser

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/fake/telegram"
	"github.com/chanfleet/chanfleet/test/rig"
)

const wrongToken = "1:wrong-token"

// editing is the Channels view, beside a Telegram bot "ops" that lets in user 1 alone.
type editing struct {
	*page
	fleet *rig.Fleet
	bot   *rig.Bot
	token string
}

// startEditing runs the named channels, of "web" and "ops".
func startEditing(t *testing.T, channels ...string) editing {
	f := newFleet(t)
	bot := f.Telegram("ops", rig.Keys{"senderPolicy": "allowlist"})
	f.Channels["ops"]["allowedUsers"] = []string{string(bot.User(1).ID)}
	var args []string
	for _, name := range channels {
		args = append(args, "--channel="+name)
	}
	f.Start(args...)
	p := open(t, loginLink(f))
	p.visit("Channels")
	return editing{p, f, bot, bot.Settings()["token"].(string)}
}

// saved is the settings with no white space, and whether the wrong token is among the secrets.
func (e editing) saved() string {
	settings, err := os.ReadFile(e.fleet.Home.Settings())
	e.must(err)
	secrets, _ := os.ReadFile(e.fleet.Home.Secrets()) // There is none at first.
	return fmt.Sprint(strings.Join(strings.Fields(string(settings)), ""), bytes.Contains(secrets, []byte(wrongToken)))
}

func (e editing) wantSaved(part string) {
	e.t.Helper()
	if saved := e.saved(); !strings.Contains(saved, part) {
		e.t.Errorf("want %s in %s", part, saved)
	}
}

// save presses Save, and returns the dialog's refusal or the toast.
func (e editing) save() string {
	e.t.Helper()
	const outcome = "document.querySelector('dialog .notice, .toast')"
	e.until(outcome + "?.remove() ?? true")
	e.click("dialog button", "Save")
	e.until(outcome + " !== null")
	return eval[string](e.page, outcome+".innerText")
}

func (e editing) wantSave(outcome string) {
	e.t.Helper()
	if got := e.save(); !strings.Contains(got, outcome) {
		e.t.Errorf("Save says %q, want %q", got, outcome)
	}
}

func (e editing) allowByHand(id string) {
	e.fleet.Channels["ops"]["allowedUsers"] = []string{id}
	e.fleet.Save()
}

func TestAWrongTokenIsRefusedAndChangesNothing(t *testing.T) {
	for name, running := range map[string][]string{"alone": {"ops"}, "beside a connected bot": {"ops", "web"}, "stopped": {"web"}} {
		t.Run(name, func(t *testing.T) {
			e := startEditing(t, running...)
			before := e.saved()
			e.click("button", "Edit ops")
			e.fill("[name=token]", wrongToken)
			e.wantSave("token was rejected")
			if after := e.saved(); after != before {
				t.Fatalf("the refused save left %s", after)
			}
			e.click("dialog button", "Cancel")
			if name == "stopped" {
				e.click("button", "Start ops")
			}
			e.see(".row[data-key=ops]", "connected")
			e.bot.Person(1).Ask("@@say(still here)", "still here")
		})
	}
}

func TestANewBotIsSavedOnlyWithATokenThatWorks(t *testing.T) {
	e := startEditing(t, "web")
	platform := telegram.Start(telegram.Options{})
	t.Cleanup(platform.Close)
	e.click("button", "Add channel")
	e.fill("[name=name]", "new")
	e.choose("[name=type]", "telegram")
	e.fill("[name=baseUrl]", platform.URL())
	e.fill("[name=token]", wrongToken)
	e.wantSave("token was rejected")
	e.fill("[name=token]", platform.Token)
	e.wantSave("new is saved")
}

func TestASecondTrySavesWhatTheFormShows(t *testing.T) {
	e := startEditing(t, "ops")
	e.click("button", "Edit ops")
	e.choose("[name=senderPolicy]", "open")
	e.fill("[name=token]", wrongToken)
	e.wantSave("token was rejected")
	e.choose("[name=senderPolicy]", "allowlist")
	e.fill("[name=token]", e.token)
	e.wantSave("ops is saved")
	e.wantSaved(`"senderPolicy":"allowlist"`)
}

func TestARefusedTokenLeavesNoBanner(t *testing.T) {
	e := startEditing(t, "ops")
	e.click("button", "Edit ops")
	e.fill("[name=token]", wrongToken)
	e.wantSave("token was rejected")
	e.click("dialog button", "Cancel")
	e.visit("Fleet")
	e.see(".row[data-key=ops]", "connected")
	e.seeNo(".notice", "")
}

func TestEditingAListKeepsTheCommentsOfItsEntries(t *testing.T) {
	f := newFleet(t)
	path := writeSettings(f, `{"channels": {"ops": {"type": "telegram", "token": "1:unused", "allowedUsers": [
		7, // on call
		8, // left
		9, // release manager
	]}}}`)
	f.Start("--channel=web")
	e := editing{page: open(t, loginLink(f))}
	e.visit("Channels")
	e.click("button", "Edit ops")
	e.fill("[name=allowedUsers]", "7\n9\n10")
	e.wantSave("ops is saved")
	text, err := os.ReadFile(path)
	f.Must(err)
	if got := strings.Join(strings.Fields(string(text)), " "); !strings.Contains(got, `[ 7, // on call 9, // release manager "10"`) {
		t.Errorf("the file holds %s", got)
	}
}

func TestAnEditMadeMeanwhileIsNotOverwritten(t *testing.T) {
	e := startEditing(t, "web")
	e.click("button", "Edit ops")
	e.fill("[name=allowedUsers]", "44")
	e.allowByHand("8")
	e.wantSave("allowedUsers of ops meanwhile")
	e.wantSaved(`"allowedUsers":["8"]`)
}

func TestIDsMayHaveCommasBetweenThem(t *testing.T) {
	e := startEditing(t, "web")
	e.click("button", "Edit ops")
	e.fill("[name=allowedUsers]", "42, 43\n7")
	e.wantSave("ops is saved")
	e.wantSaved(`["42","43","7"]`)
}

func TestATelegramUsernameIsNoID(t *testing.T) {
	e := startEditing(t, "web")
	e.click("button", "Edit ops")
	e.fill("[name=allowedUsers]", "@name")
	e.wantSave("starts with @")
}

func TestRemoveAsksAgainIfTheChannelHasChanged(t *testing.T) {
	e := startEditing(t, "web")
	e.click("button", "Remove ops")
	e.see("dialog", "deleted from")
	e.allowByHand("9")
	e.click("dialog button", "Remove")
	e.see("dialog .notice", "")
	e.click("dialog button", "Remove")
	e.seeNo(".row[data-key=ops]", "")
}

func TestASaveThatOutlastsItsDialogSaysHowItEnded(t *testing.T) {
	for field, c := range map[string]struct{ value, outcome string }{"allowedUsers": {"44", "ops is saved"}, "token": {wrongToken, "token was rejected"}} {
		t.Run(field, func(t *testing.T) {
			e := startEditing(t, "web")
			e.until(`(real => window.fetch = (url, options) => options.method === 'PUT'
				? new Promise(go => { window.release = go; document.body.dataset.held = true; }).then(() => real(url, options)) : real(url, options))(fetch) && true`)
			e.click("button", "Edit ops")
			e.fill("[name="+field+"]", c.value)
			e.click("dialog button", "Save")
			e.until("document.body.dataset.held")
			e.click("dialog button", "Cancel")
			e.until("!document.querySelector('dialog')")
			e.until("release() ?? true")
			e.see(".toast", c.outcome)
		})
	}
}
