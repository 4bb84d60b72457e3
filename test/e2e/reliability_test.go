package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/telegram"
	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/test/scripted"
	"github.com/chanfleet/chanfleet/worker/chat"
)

func awaitOutbox(f *rig.Fleet, what string, holds func([]api.Reply) bool) (replies []api.Reply) {
	f.T.Helper()
	f.Eventually(what, func() bool {
		var err error
		replies, err = f.API.Workspace("").Outbox(f.Context())
		f.Must(err)
		return holds(replies)
	})
	return replies
}

// settle waits until every delivery is marked, after which a kill repeats nothing.
func settle(f *rig.Fleet) {
	f.T.Helper()
	awaitOutbox(f, "an empty outbox", func(replies []api.Reply) bool { return len(replies) == 0 })
}

func TestReplacingTheWorkerLosesNothing(t *testing.T) {
	for name, replace := range map[string]func(*rig.Fleet){
		"reload": (*rig.Fleet).Reload,
		"crash":  func(f *rig.Fleet) { f.KillWorker("bot") },
		"SIGHUP": func(f *rig.Fleet) { f.Signal(syscall.SIGHUP); f.AwaitLog("reloaded on SIGHUP") },
	} {
		t.Run(name, func(t *testing.T) {
			f, bot := start(t, nil)
			busy, asking := bot.Person(1), bot.Person(2)
			hold(f, busy, "running")
			busy.Say(say("queued"))
			asking.Ask("@@ask(deploy)", "asks permission")
			settle(f)
			replace(f)
			asking.Ask("/approve", "allowed")
			f.Agent.Open("running")
			busy.Sees("queued")
			equal(t, "chat", busy.Transcript(), "running\nqueued\n")
			shown(t, asking, "deploy", 1)
			ran(f, "@@", 3)
		})
	}
}

func TestQueuedMessagesPassTheNewGates(t *testing.T) {
	f, bot := start(t, nil)
	removed := bot.Person(1)
	hold(f, removed, "running")
	removed.Say(say("queued"))
	f.Channels["bot"]["deniedUsers"] = ids(bot, 1)
	f.Reload()
	f.Agent.Open("running")
	removed.Sees("access has been revoked")
	f.Stop()
	ran(f, "queued", 0)
}

func TestKilledDaemonRerunsNothingUnasked(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	child, err := strconv.Atoi(strings.TrimSpace(p.Ask("@@child", "").Text))
	f.Must(err)
	prompt := hold(f, p, "pushed")
	p.Say(say("queued"))
	settle(f)
	worker := f.Worker("bot").PID
	f.Kill()
	f.Eventually("worker and agent to end", func() bool { return !rig.Alive(worker) && !rig.Alive(prompt.PID) })
	f.Start()
	equal(t, "a child that ignores SIGTERM lives", rig.Alive(child), false)
	p.Sees("queued")
	f.Reload()
	contains(t, p.Transcript(), "interrupted", "/retry", "queued")
	ran(f, "pushed", 1)
	f.Agent.Open("pushed")
	p.Ask("/retry", "pushed")
	shown(t, p, "interrupted", 1)
	equal(t, "session", f.Agent.Prompts("pushed")[1].Session, prompt.Session)
}

func TestShutdownLetsTurnsFinishAndStillStoresInput(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	hold(f, p, "running")
	f.Signal(syscall.SIGTERM)
	f.AwaitLog("shutting down")
	p.Say(say("late"))
	f.Agent.Open("running")
	p.Sees("running")
	f.Wait()
	f.Start()
	p.Sees("late")
	equal(t, "chat", p.Transcript(), "running\nlate\n")
}

func TestStoppedChannelTellsItsChatAtTheNextStart(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	hold(f, p, "running")
	p.Say(say("queued"))
	_, err := f.API.Stop(f.Context())
	f.Must(err)
	_, err = f.API.Set(f.Context(), api.Selection{Mode: "all"})
	f.Must(err)
	p.Sees("queued")
	contains(t, p.Transcript(), "channel was stopped", "/retry", "queued")
	ran(f, "running", 1)
}

func TestOldMessagesAreOfferedNotRun(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	for _, text := range []string{say("one"), say("two"), "/clear"} {
		bot.Platform.(*telegram.Server).SayWith(p.Inbound(text), telegram.Fields{"date": time.Now().Add(-2 * time.Hour).Unix()})
	}
	p.Sees("Send it again")
	shown(t, p, "/retry", 1)
	ran(f, "@@", 0)
	p.Ask("/retry", "one")
	p.Sees("two")
}

func TestRedeliveredMessagesAndCommandsRunOnce(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	cleared, asked := p.Say("/clear"), p.Say(say("once"))
	p.Sees("once")
	f.Stop()
	f.Start()
	bot.Redeliver(cleared)
	bot.Redeliver(asked)
	p.Ask("@@count", "2")
	shown(t, p, "Cleared", 1)
}

func TestAnotherBotStartsAfresh(t *testing.T) {
	f, bot := start(t, nil)
	turn(f, bot.Person(1), "old bot")
	other := f.Add("bot", telegram.Start(telegram.Options{ID: 222}), nil)
	f.Reload()
	turn(f, other.Person(1), "new bot, same message ID")
}

func TestOnlyUnsentPartsGoOutAfterACrash(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	lift := bot.Inject(fake.Fault{Kind: fake.Outage, Op: fake.Send, After: 2})
	p.Say("@@huge(10000)" + say("END"))
	awaitOutbox(f, "part 3 to fail", func(r []api.Reply) bool { return len(r) == 1 && r[0].Sent == 2 && r[0].Error != "" })
	f.KillWorker("bot")
	lift()
	p.Sees("END")
	shown(t, p, "x", 10000)
}

func TestRateLimitOnAPreviewBindsTheAnswerAcrossAReload(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	p.Say("@@wait(more)" + say("so far ") + "@@wait(end)" + say("**final**"))
	p.Await("a preview", rig.IsPreview)
	const wait = 3 * time.Second
	bot.Inject(fake.Fault{Kind: fake.RateLimit, Op: fake.Edit, Times: 1, Wait: wait})
	before := time.Now()
	f.Agent.Open("more")
	f.Must(bot.AwaitCalls(f.Context(), fake.Edit, 1))
	f.Reload()
	f.Agent.Open("end")
	final := p.Sees("final")
	if waited := final.At.Sub(before); waited < wait {
		t.Errorf("the answer went out %s into a wait of %s", waited, wait)
	}
	contains(t, final.Source, "<b>final</b>")
	shown(t, p, "final", 1)
}

func TestLostAnswerIsSentAgainOnlyOnce(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	bot.Inject(fake.Fault{Kind: fake.LoseAnswer, Op: fake.Send, Times: 2})
	p.Say(say("unsure"))
	awaitOutbox(f, "the reply to be set aside", func(r []api.Reply) bool { return len(r) == 1 && r[0].State == "failed" })
	turn(f, p, "next")
	shown(t, p, "unsure", 2)
}

func TestRefusedRepliesCanBeRetriedOrDropped(t *testing.T) {
	f, bot := start(t, nil)
	one, two := bot.Person(1), bot.Person(2)
	lift := bot.Inject(fake.Fault{Kind: fake.Forbidden, Op: fake.Send})
	one.Say(say("retried"))
	two.Say(say("dropped"))
	replies := awaitOutbox(f, "two refusals", func(r []api.Reply) bool { return len(r) == 2 && r[0].State == "failed" && r[1].State == "failed" })
	lift()
	first := slices.IndexFunc(replies, func(r api.Reply) bool { return chat.ID(r.ChatID) == one.Place.Chat })
	f.Must(f.API.Workspace("").RetryReply(f.Context(), replies[first].ID))
	f.Must(f.API.Workspace("").DropReply(f.Context(), replies[1-first].ID))
	one.Sees("retried")
	settle(f)
	shown(t, two, "dropped", 0)
}

func TestHeldReplyGoesOutWhenTheChatWrites(t *testing.T) {
	t.Parallel()
	f := rig.New(t)
	bot := f.Add("bot", telegram.Start(telegram.Options{NeedsContact: true}), nil)
	f.Start()
	p := bot.Person(1)
	sent, err := f.API.Workspace("").Notify(f.Context(), api.DeliveryTarget{ChannelName: "bot", Type: "user", ID: string(p.User.ID)}, "held news")
	f.Must(err)
	equal(t, "delivered", sent.Delivered, false)
	awaitOutbox(f, "a held reply", func(r []api.Reply) bool { return len(r) == 1 && r[0].State == "held" })
	f.Reload()
	turn(f, p, "hello")
	equal(t, "chat", p.Transcript(), "held news\nhello\n")
}

func TestTurnThatIgnoresCancelIsAbandoned(t *testing.T) {
	f, bot := start(t, nil)
	stuck, other := bot.Person(1), bot.Person(2)
	hold(f, other, "bystander")
	stuck.Say("@@stuck(never)")
	old := f.Agent.Await("@@stuck")
	stuck.Ask("/cancel", "Stopped")
	next := turn(f, stuck, "next")
	equal(t, "same process", next.PID == old.PID, false)
	f.Agent.Open("bystander")
	other.Sees("bystander")
	f.Eventually("the old agent to end", func() bool { return !rig.Alive(old.PID) })
	shown(t, stuck, scripted.History, 0)
}

func TestLostSessionIsReplacedAndTheChatIsTold(t *testing.T) {
	f, bot := start(t, rig.Keys{"instructions": "Be brief."})
	p := bot.Person(1)
	old := turn(f, p, "before").Session
	f.Stop()
	f.Agent.Lose(old)
	f.Start()
	contains(t, turn(f, p, "after").Text, "Be brief.")
	contains(t, p.Transcript(), "could not load", "after")
}

func TestStatusFollowsTheReceivePath(t *testing.T) {
	f, bot := start(t, nil)
	lift := bot.Inject(fake.Fault{Kind: fake.Outage, Op: fake.Receive})
	bot.DropLinks()
	f.AwaitWorker("an adapter error", func(w api.Worker) bool { return w.Adapters[0].State == "error" })
	p := bot.Person(1)
	bot.Say(p.Inbound(say("waited")))
	lift()
	p.Sees("waited")
	f.Worker("bot")

	bot.Inject(fake.Fault{Kind: fake.Revoked})
	bot.DropLinks()
	f.AwaitWorker("the revoked token to show", func(w api.Worker) bool { return strings.Contains(w.Adapters[0].Error, "Unauthorized") })
}

func TestAdapterThatFailsForAPassingReasonKeepsTrying(t *testing.T) {
	f, good := prepare(t, nil)
	late := f.Telegram("late", nil)
	lift := late.Inject(fake.Fault{Kind: fake.Outage})
	f.Start()
	equal(t, "startup failures", len(f.Worker("bot").StartupFailures), 1)
	turn(f, good.Person(1), "good")
	lift()
	turn(f, late.Person(1), "late")
}

func TestDamagedStoreIsReportedAndKept(t *testing.T) {
	f, bot := start(t, nil)
	turn(f, bot.Person(1), "stored")
	f.Stop()
	path := filepath.Join(f.Home.State(f.Workspaces[0]), "store.db")
	junk := strings.Repeat("junk", 2000)
	f.Must(os.WriteFile(path, []byte(junk), 0o600))
	output, err := f.Command("serve", "--trust", "--port=0", "--channel=bot").CombinedOutput()
	equal(t, "exit", fmt.Sprint(err), "exit status 1")
	contains(t, string(output), "store.db", "damaged", "restore it")
	kept, err := os.ReadFile(path)
	f.Must(err)
	equal(t, "file kept", string(kept) == junk, true)
}

func TestWrongSettingsStopAnExplicitBoot(t *testing.T) {
	f, _ := prepare(t, nil)
	for key, value := range map[string]string{"dispatchMode": "stear", "token": "$NOT_SET"} {
		good := f.Channels["bot"][key]
		f.Channels["bot"][key] = value
		f.Save()
		f.Channels["bot"][key] = good
		output, err := f.Command("serve", "--trust", "--port=0", "--channel=bot").CombinedOutput()
		equal(t, "exit", fmt.Sprint(err), "exit status 1")
		contains(t, string(output), f.Home.Settings(), key)
	}
}
