package e2e_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/worker/store"
)

const hookSecret = "canary-hook-0123456789"

// withWebhook starts a channel whose source "ci" writes to group 1 as user 2, with
// user 1 as operator.
func withWebhook(t *testing.T, keys rig.Keys) (*rig.Fleet, *rig.Bot) {
	t.Helper()
	f, bot := prepare(t, keys)
	f.Hide(hookSecret)
	f.Channels["bot"]["operators"] = ids(bot, 1)
	f.Channels["bot"]["webhooks"] = rig.Keys{"sources": rig.Keys{"ci": rig.Keys{
		"secret": hookSecret, "targets": rig.Keys{"ops": rig.Keys{"chatId": bot.Group(1).Chat, "isGroup": true, "senderId": bot.User(2).ID}},
	}}}
	f.Start()
	return f, bot
}

func hook(f *rig.Fleet, title string, header ...string) int {
	f.T.Helper()
	body, err := json.Marshal(map[string]string{"eventType": "push", "targetRef": "ops", "title": title})
	f.Must(err)
	status, _ := f.HTTP(http.MethodPost, "/channels/bot/webhooks/ci", string(body),
		append([]string{"Authorization", "", "x-qwen-webhook-secret", hookSecret}, header...)...)
	return status
}

func TestWebhookAsksAnOperatorAndWorksBesideTasks(t *testing.T) {
	f, bot := withWebhook(t, rig.Keys{"multiSession": true, "dispatchMode": "steer"})
	operator, member := bot.PersonIn(1, bot.Group(1)), bot.PersonIn(2, bot.Group(1))
	equal(t, "wrong secret", hook(f, "forged", "x-qwen-webhook-secret", "wrong"), http.StatusUnauthorized)
	equal(t, "status", hook(f, "@@ask(deploy)"), http.StatusAccepted)
	member.Sees("For the webhook ci")
	member.Ask("/session new mine", "Started")
	own := turn(f, member, "chatting")
	member.Ask("/approve", "Only the turn's sender or an operator")
	operator.Ask("/approve", "allowed")
	prompt := f.Agent.Await("deploy")
	contains(t, prompt.Text, "unattended", "untrusted", "Title: ")
	equal(t, "same session", prompt.Session == own.Session, false)
	ran(f, "forged", 0)
}

func TestAcceptedWebhooksSurviveACrashAndAFullQueueRefuses(t *testing.T) {
	f, bot := withWebhook(t, nil)
	p := bot.PersonIn(1, bot.Group(1))
	equal(t, "status", hook(f, "@@wait(gate)"), http.StatusAccepted)
	for i := range 15 {
		equal(t, "status", hook(f, say(fmt.Sprintf("task-%d.", i)), "Idempotency-Key", fmt.Sprint(i)), http.StatusAccepted)
	}
	equal(t, "a repeat", hook(f, say("task-0."), "Idempotency-Key", "0"), http.StatusAccepted)
	equal(t, "the 17th", hook(f, say("late"), "Idempotency-Key", "late"), http.StatusServiceUnavailable)
	f.KillWorker("bot")
	f.Agent.Open("gate")
	p.Sees("task-14.")
	equal(t, "the 17th again", hook(f, say("late"), "Idempotency-Key", "late"), http.StatusAccepted)
	p.Sees("late")
	ran(f, "Title", 17)
}

func TestForgesDeliverDirectly(t *testing.T) {
	f, _ := withWebhook(t, nil)
	post := func(body string, header ...string) {
		t.Helper()
		for range 2 {
			status, answer := f.HTTP(http.MethodPost, "/channels/bot/webhooks/ci", body, append(header, "Authorization", "")...)
			equal(t, answer, status, http.StatusAccepted)
		}
	}
	issue := `{"action":"opened","issue":{"number":7,"title":"from GitHub"},"repository":{"full_name":"acme/shop"}}`
	mac := hmac.New(sha256.New, []byte(hookSecret))
	mac.Write([]byte(issue))
	post(issue, "X-GitHub-Event", "issues", "X-GitHub-Delivery", "d1", "X-Hub-Signature-256", "sha256="+hex.EncodeToString(mac.Sum(nil)))
	post(`{"object_kind":"issue","object_attributes":{"iid":8,"title":"from GitLab"}}`,
		"X-Gitlab-Event", "Issue Hook", "X-Gitlab-Event-UUID", "d2", "X-Gitlab-Token", hookSecret)
	hook(f, "last")
	f.Agent.Await("last")
	ran(f, "from GitHub", 1)
	ran(f, "from GitLab", 1)
}

func TestWebhookRoutesChangeOnlyOnCommit(t *testing.T) {
	f, bot := withWebhook(t, nil)
	f.Channels["bot"]["webhooks"], f.Channels["bot"]["token"] = rig.Keys{}, "999:revoked"
	f.Save()
	if _, err := f.API.Reload(f.Context()); err == nil {
		t.Fatal("a reload with a revoked token worked")
	}
	p := bot.PersonIn(1, bot.Group(1))
	equal(t, "status", hook(f, say("old route")), http.StatusAccepted)
	p.Sees("old route")
}

func TestNotifyAndObservedContacts(t *testing.T) {
	f, bot := prepare(t, nil)
	f.Channels["bot"]["deniedUsers"] = ids(bot, 2)
	f.Start()
	bot.Person(2).Say("denied")
	p, inTopic := bot.Person(1), bot.PersonIn(3, bot.Thread(1, 8))
	turn(f, p, "direct")
	turn(f, inTopic, "topic")
	contacts, err := f.API.Workspace("").Contacts(f.Context(), time.Hour)
	f.Must(err)
	listed := fmt.Sprint(contacts)
	contains(t, listed, p.User.Name, string(inTopic.Place.Chat), inTopic.User.Name)
	lacks(t, listed, bot.User(2).Name)

	target := api.DeliveryTarget{ChannelName: "bot", Type: "chat", ID: string(inTopic.Place.Chat), ThreadID: string(inTopic.Place.Thread)}
	sent, err := f.API.Workspace("").Notify(f.Context(), target, "**news**")
	f.Must(err)
	equal(t, "delivered", sent.Delivered, true)
	equal(t, "message", inTopic.Sees("news").Source, "<b>news</b>")
	bot.Inject(fake.Fault{Kind: fake.Forbidden, Op: fake.Send})
	_, err = f.API.Workspace("").Notify(f.Context(), target, "refused")
	contains(t, fmt.Sprint(err), "refused")
}

func TestManagementRoutesAddAChannelAndKeepComments(t *testing.T) {
	f, bot := prepare(t, nil)
	keys := f.Channels["bot"]
	delete(f.Channels, "bot")
	path := filepath.Join(f.Workspaces[0], ".chanfleet", "settings.json")
	f.Must(os.Mkdir(filepath.Dir(path), 0o700))
	f.Must(os.WriteFile(path, []byte("{\n  // Ask before changing this.\n  \"channels\": {},\n}\n"), 0o600))
	f.Start()

	secret, err := json.Marshal(rig.Keys{"token": rig.Keys{"operation": "replace", "value": keys["token"]}})
	f.Must(err)
	delete(keys, "token")
	listed, err := f.API.Workspace("").Channels(f.Context())
	f.Must(err)
	upsert := api.Upsert{ExpectedRevision: listed.Revision}
	f.Must(json.Unmarshal(secret, &upsert.Secrets))
	upsert.Config, err = json.Marshal(keys)
	f.Must(err)
	channel := f.API.Workspace("").Channel("bot")
	_, err = channel.Save(f.Context(), upsert)
	f.Must(err)
	_, err = channel.Start(f.Context())
	f.Must(err)
	turn(f, bot.Person(1), "added")
	saved, err := os.ReadFile(path)
	f.Must(err)
	contains(t, string(saved), "// Ask before changing this.", `"$`)
	lacks(t, string(saved), bot.Secrets()...)
}

// sleepThrough makes the schedules overdue while the daemon is down.
func sleepThrough(f *rig.Fleet, span time.Duration) {
	f.T.Helper()
	f.Stop()
	db, err := store.Open(f.Home.State(f.Workspaces[0]), store.Guest)
	f.Must(err)
	f.Must(db.Write(func(tx *store.Tx) error {
		return tx.Exec("UPDATE loops SET due = ? WHERE due IS NOT NULL", time.Now().Add(-span).UnixMilli())
	}))
	f.Must(db.Close())
	f.Start()
}

// rarely is a daily time that is half a day away.
func rarely() string { return fmt.Sprintf(`"0 %d * * *" --tz UTC`, (time.Now().UTC().Hour()+12)%24) }

func TestScheduleCatchesUpOnceAndEndsWithItsOwnersAccess(t *testing.T) {
	f, bot := start(t, nil)
	owner, member := bot.PersonIn(1, bot.Group(1)), bot.PersonIn(2, bot.Group(1))
	id := regexp.MustCompile(`schedule (\w+)`).FindStringSubmatch(owner.Ask("/loop add "+rarely()+" @@wait(gate) @@count", "Added").Text)[1]
	member.Ask("/loop cancel "+id, "Only its owner")

	sleepThrough(f, 72*time.Hour)
	contains(t, f.Agent.Await("@@count").Text, "unattended")
	f.KillWorker("bot")
	f.Agent.Open("gate")
	owner.Sees("[loop " + id + "] 1")
	f.Eventually("the report", func() bool { return strings.Contains(owner.Ask("/loop inspect "+id, "Last run").Text, "delivered") })
	f.Reload()
	contains(t, owner.Ask("/loop inspect "+id, "Last run").Text, "next run", "completed", "delivered")

	f.Channels["bot"]["deniedUsers"] = ids(bot, 1)
	sleepThrough(f, time.Minute)
	f.Eventually("the schedule to be disabled", func() bool {
		return strings.Contains(bot.PersonIn(2, member.Place).Ask("/loop list", id).Text, "lost access")
	})
	ran(f, "@@count", 1)
}

func TestBadSchedulesChangeNothing(t *testing.T) {
	_, bot := start(t, nil)
	p := bot.Person(1)
	for _, args := range []string{
		`* * * * * hello`, `"61 * * * *" hello`, `"* * * *" hello`, `"0 0 30 2 *" hello`, `"@every 1s" hello`, `"TZ=UTC" hello`,
		`"0 9 * * *" --tz Mars/Olympus hello`, `"0 9 * * *"`,
	} {
		contains(t, p.Ask("/loop add "+args, "Nothing was added").Text, `/loop add "30 9 * * 1-5"`)
	}
	p.Ask("/loop list", "no schedules")
	p.Ask("/loop add “0 9 29 2 *” —tz Asia/Tokyo from a phone", "02-29 09:00 Asia/Tokyo")
	var added fake.Message
	for range 9 {
		added = p.Ask("/loop add "+rarely()+" hello", "Added")
	}
	p.Ask("/loop add "+rarely()+" hello", "10 schedules")
	id := regexp.MustCompile(`schedule (\w+)`).FindStringSubmatch(added.Text)[1]
	bot.Person(2).Ask("/loop cancel "+id, "no schedule with that ID")
	p.Ask("/loop cancel "+id, "Cancelled")
	lacks(t, p.Ask("/loop list", "from a phone").Text, id)
}
