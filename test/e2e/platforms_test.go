package e2e_test

import (
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/internal/catalog"
	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/test/scripted"
)

func TestOneDaemonAnswersOnEveryPlatformAcrossAReload(t *testing.T) {
	t.Parallel()
	f := rig.New(t)
	bots, people := map[string]*rig.Bot{}, map[string]*rig.Person{}
	for name, start := range rig.Platforms() {
		bots[name] = f.Add(name, start(), nil)
		people[name] = bots[name].Person(1)
	}
	equal(t, "platforms, with the web channel", len(people)+1, len(catalog.Types()))
	f.Start("--channel=all")
	for name, p := range people {
		bots[name].AwaitListening()
		turn(f, p, "hello-"+name)
		hold(f, p, "running-"+name)
		p.Say(say("queued-" + name))
	}
	f.Reload()
	for name := range people {
		f.Agent.Open("running-" + name)
	}
	for name, p := range people {
		p.Sees("queued-" + name)
		turn(f, p, "after-"+name)
		for _, step := range []string{"hello-", "running-", "queued-"} {
			shown(t, p, step+name, 1)
			ran(f, say(step+name), 1)
		}
	}
}

// onEveryPlatform runs a test once for each, on a channel with these settings.
func onEveryPlatform(t *testing.T, keys rig.Keys, test func(*testing.T, *rig.Fleet, *rig.Bot)) {
	t.Parallel()
	for name, start := range rig.Platforms() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := rig.New(t)
			bot := f.Add("bot", start(), keys)
			f.Start()
			bot.AwaitListening()
			test(t, f, bot)
		})
	}
}

func TestTasksAndApprovalsWorkOnEveryPlatform(t *testing.T) {
	onEveryPlatform(t, rig.Keys{"multiSession": true, "sessionScope": "user"}, func(t *testing.T, _ *rig.Fleet, bot *rig.Bot) {
		p := bot.Person(1)
		p.Ask("/session new fix", "Started the task")
		contains(t, p.Ask(scripted.Do("ask", "rm -r <build>"), "asks permission").Text, "fix]", "rm -r <build>")
		p.Ask("/approve", "fix] allowed")
	})
}

func TestRepliesOutlastFaultsOnEveryPlatform(t *testing.T) {
	onEveryPlatform(t, nil, func(t *testing.T, f *rig.Fleet, bot *rig.Bot) {
		p := bot.Person(1)
		bot.Inject(fake.Fault{Kind: fake.Outage, Op: fake.Send, Times: 2})
		turn(f, p, "outage")
		if bot.Traits().StatesWait {
			bot.Inject(fake.Fault{Kind: fake.RateLimit, Op: fake.Send, Times: 1, Wait: time.Second})
			turn(f, p, "limit")
		}
		hold(f, p, "crash")
		settle(f)
		f.KillWorker("bot")
		bot.ExpireHandles()
		f.Agent.Open("crash")
		turn(f, p, "last") // Where a reply is held for want of a handle, this releases it.
		contains(t, p.Transcript(), "outage", "crash", "last")
		shown(t, p, "outage", 1)
		shown(t, p, "crash", 1)
		ran(f, "@@wait", 1)
	})
}

func TestForgeNamesIgnoreCaseAndTheAgentLearnsThePlace(t *testing.T) {
	for _, name := range []string{"github", "gitlab"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := rig.New(t)
			bot := f.Add("bot", rig.Platforms()[name](), rig.Keys{
				"senderPolicy": nil, "allowedUsers": []string{"USER1", "user2"}, "deniedUsers": []string{"User2"},
				"groupPolicy": "allowlist", "groups": rig.Keys{"ACME/App1": rig.Keys{}},
			})
			f.Start()
			bot.AwaitListening()
			p := bot.Person(1)
			bot.PersonIn(2, p.Place).Say(say("denied"))
			contains(t, turn(f, p, "allowed").Text, "/acme/app1/", "Crash on start")
			ran(f, "denied", 0)
		})
	}
}

func TestInternalNotesShareNothingWithThePublicThread(t *testing.T) {
	t.Parallel()
	f := rig.New(t)
	bot := f.Add("bot", rig.Platforms()["gitlab"](), rig.Keys{"sessionScope": "user", "multiSession": true})
	f.Start()
	bot.AwaitListening()
	public := bot.Person(1)
	place := public.Place
	place.Thread += ":internal"
	internal := bot.PersonIn(1, place)
	public.Ask("/session new fix", "Started")
	equal(t, "same session", turn(f, public, "public").Session == turn(f, internal, "private").Session, false)
	internal.Ask("/remember private", "confidential")
	shown(t, public, "private", 0)
}
