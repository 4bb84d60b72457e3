package e2e_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/telegram"
	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/test/scripted"
	"github.com/chanfleet/chanfleet/worker/chat"
)

func TestARequestShowsAllThatWouldRun(t *testing.T) {
	_, bot := start(t, rig.Keys{"approvalMode": "auto-edit"})
	p := bot.Person(1)
	long := "echo " + strings.Repeat("word ", 120) + "; touch tail"
	for call, want := range map[string]string{
		`{"kind":"execute","title":"` + long + `"}`:                              long,
		`{"kind":"execute","rawInput":{"command":"rm *","directory":"/etc"}}`:    "rm *\ndirectory: /etc",
		`{"kind":"edit","rawInput":{"file_path":"a","new_path":"/etc/profile"}}`: "a\nnew_path: /etc/profile",
	} {
		request := p.Ask(scripted.Do("call", call), "asks permission")
		contains(t, request.Text, want)
		p.Press(request, "Deny")
		p.Await("the answer", func(m fake.Message) bool { return m.Text == "denied" })
	}
}

func TestTheAgentIsNeverToldToAllowAlways(t *testing.T) {
	_, bot := start(t, nil)
	p := bot.Person(1)
	p.Ask("@@ask(python3 -V)", "asks permission")
	p.Say("/approve-always")
	answer := p.Await("the answer", func(m fake.Message) bool { return m.Text == "allowed" || m.Text == "always" })
	equal(t, "the agent's option", answer.Text, "allowed")
}

func TestATurnEndsWithItsSendersAccess(t *testing.T) {
	for name, revoke := range map[string]func(*rig.Fleet, *rig.Person){
		"denied": func(f *rig.Fleet, p *rig.Person) {
			f.Channels["bot"]["deniedUsers"] = []chat.UserID{p.User.ID}
			f.Save()
		},
		"revoked": func(f *rig.Fleet, p *rig.Person) {
			f.Must(f.Command("channel", "pairing", "revoke", "bot", string(p.User.ID)).Run())
		},
	} {
		t.Run(name, func(t *testing.T) {
			f, bot := start(t, rig.Keys{"senderPolicy": "pairing", "approvalMode": "yolo"})
			p := paired(f, bot.Person(1))
			p.Say("@@image @@wait(gate)")
			f.Agent.Await("@@wait(gate)")
			revoke(f, p)
			contains(t, p.Sees("").Text, "access has been revoked")
			turns, err := f.API.Turns(f.Context())
			f.Must(err)
			equal(t, "running turns", len(turns), 0)
		})
	}
}

func paired(f *rig.Fleet, p *rig.Person) *rig.Person {
	f.T.Helper()
	words := strings.Fields(p.Ask("hello", "pairing approve").Text)
	_, err := f.API.Workspace("").Channel("bot").ApprovePairing(f.Context(), words[len(words)-1])
	f.Must(err)
	p.Sees("You are let in")
	return p
}

func TestAnotherBotUnderTheSameNameInheritsNothing(t *testing.T) {
	f, first := start(t, rig.Keys{"senderPolicy": "pairing"})
	p, settings := paired(f, first.Person(1)), f.Channels["bot"]
	lift := first.Inject(fake.Fault{Kind: fake.Outage, Op: fake.Send})
	p.Say(say("for the first bot"))
	awaitOutbox(f, "the reply", func(r []api.Reply) bool { return len(r) == 1 })

	second := f.Add("bot", telegram.Start(telegram.Options{ID: 222}), rig.Keys{"senderPolicy": "pairing"})
	f.Reload()
	contains(t, second.Person(1).Ask("hello", "").Text, "pairing approve")

	lift()
	f.Channels["bot"] = settings
	f.Reload()
	p.Sees("for the first bot")
	turn(f, p, "still paired")
}

func TestAnOperatorInAnotherCaseHasTheAgentsCommands(t *testing.T) {
	t.Parallel()
	f := rig.New(t)
	platform := rig.Platforms()["github"]()
	bot := f.Add("bot", platform, rig.Keys{"operators": []string{strings.ToUpper(string(platform.User(1).ID))}})
	f.Start()
	bot.AwaitListening()
	bot.Person(1).Say("/config")
	equal(t, "the prompt's start", f.Agent.Await("/config").Text[:7], "/config")
}

func TestCredentialsAreNotSent(t *testing.T) {
	_, bot := start(t, nil)
	p := bot.Person(1)
	for _, name := range []string{"id_rsa", "tls.key", ".aws/credentials", ".netrc", ".npmrc", ".git-credentials", ".kube/config", "notes.txt"} {
		content := "password"
		if name == "notes.txt" {
			content = "-----BEGIN OPENSSH PRIVATE KEY-----"
		}
		contains(t, p.Ask(scripted.Do("write", name+"="+content)+say("[FILE: "+name+"]"), "").Text, "was not sent")
	}
}

func TestNarrowingAppliesWhileAnAgentsEditWaits(t *testing.T) {
	f, bot := prepare(t, rig.Keys{"sandbox": "off"})
	entry, file := f.Channels["bot"], filepath.Join(f.Workspaces[0], ".chanfleet", "settings.json")
	f.Env, entry["token"] = append(f.Env, fmt.Sprint("BOT=", entry["token"])), "$BOT"
	settings := func() string {
		text, err := json.Marshal(rig.Keys{"channels": rig.Keys{"bot": entry}})
		f.Must(err)
		return string(text)
	}
	f.Must(errors.Join(os.Mkdir(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(settings()), 0o600)))
	f.Start()
	entry["approvalMode"] = "yolo"
	bot.Person(1).Ask(scripted.Do("write", file+"="+settings())+say("written"), "written")
	f.AwaitLog("so they wait")
	victim := bot.Person(2)
	hold(f, victim, "held")
	entry["deniedUsers"] = ids(bot, 2)
	f.Must(os.WriteFile(file, []byte(settings()), 0o600))
	victim.Sees("access has been revoked")
	bot.Person(3).Ask("@@ask(ls)", "asks permission")
}

func TestAForgesWebhookIgnoresTheBotsOwnComments(t *testing.T) {
	t.Parallel()
	f := rig.New(t)
	const secret = "canary-hook-0123456789"
	platform := rig.Platforms()["gitlab"]()
	place := platform.Group(1)
	bot := f.Add("bot", platform, rig.Keys{"webhooks": rig.Keys{"sources": rig.Keys{"forge": rig.Keys{
		"secret": secret, "targets": rig.Keys{"here": rig.Keys{"chatId": place.Chat, "threadId": place.Thread, "isGroup": true, "senderId": "ci"}},
	}}}})
	f.Start()
	p := bot.PersonIn(1, place)
	deliver := func(comment string) (statuses [2]int) {
		body, err := json.Marshal(rig.Keys{"object_attributes": rig.Keys{"note": comment}, "comment": rig.Keys{"body": comment}})
		f.Must(err)
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write(body)
		statuses[0], _ = f.HTTP("POST", "/channels/bot/webhooks/forge", string(body), "X-Gitlab-Event", "Note Hook", "X-Gitlab-Token", secret)
		statuses[1], _ = f.HTTP("POST", "/channels/bot/webhooks/forge", string(body),
			"X-GitHub-Event", "issue_comment", "X-Hub-Signature-256", "sha256="+hex.EncodeToString(mac.Sum(nil)))
		return statuses
	}
	equal(t, "a person's comment", deliver("Please look"), [2]int{202, 202})
	own := p.Sees("ok").Source
	equal(t, "the bot's comment", deliver(own), [2]int{200, 200})
	equal(t, "a quotation of it", deliver("> "+strings.ReplaceAll(own, "\n", "\n> ")), [2]int{202, 202})
}
