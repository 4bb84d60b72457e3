package e2e_test

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/telegram"
	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/worker/store"
)

var sampleName = flag.String("sample", "", "write a sample of the present store format to this file")

func sampleKeys() rig.Keys {
	return rig.Keys{"multiSession": true, "senderPolicy": "pairing", "groupHistoryLimit": 5}
}

// A sample is written once, when its format is new, and never again.
func TestEveryReleasedFormatOpensWhole(t *testing.T) {
	if *sampleName != "" {
		t.Run("write", writeSample)
		return
	}
	samples, err := filepath.Glob("testdata/format-*.db")
	if len(samples) == 0 {
		t.Fatal("no samples:", err)
	}
	for _, sample := range samples {
		t.Run(sample, func(t *testing.T) { openSample(t, sample) })
	}
}

func writeSample(t *testing.T) {
	f, bot := prepare(t, sampleKeys())
	f.Start()
	p, channel := bot.Person(1), f.API.Workspace("").Channel("bot")
	p.Ask("hello", "pairing approve")
	requests, err := channel.PairingRequests(f.Context())
	f.Must(err)
	_, err = channel.ApprovePairing(f.Context(), requests[0].Code)
	f.Must(err)
	p.Send(fake.Inbound{From: p.User, In: bot.Group(1), Text: "overheard"})
	p.Ask("/remember a note", "note 1")
	p.Ask(`/loop add "0 0 29 2 *" --tz Asia/Tokyo leap day`, "Added")
	p.Ask("/session new kept", "Started")
	p.Ask("@@usage(7)"+say("used"), "used")
	p.Ask("/session use default", "default")
	bot.Inject(fake.Fault{Kind: fake.Outage, Op: fake.Send})
	p.Say(say("**undelivered**"))
	awaitOutbox(f, "the reply", func(r []api.Reply) bool { return len(r) == 1 })
	hold(f, p, "interrupted")
	p.Say(say("queued"))
	f.Kill()

	db, err := store.Open(f.Home.State(f.Workspaces[0]), store.Owner)
	f.Must(err)
	defer db.Close()
	// Old from the start, the queued message means the same on any day.
	f.Must(db.Write(func(tx *store.Tx) error { return tx.Exec("UPDATE inbox SET at = at - 86400000") }))
	f.Must(db.Write(func(tx *store.Tx) error { return tx.Exec("UPDATE accounts SET account = 'telegram:222'") })) // The bot of openSample.
	f.Must(db.Read(func(tx *store.Tx) error { return tx.Exec("VACUUM INTO ?", *sampleName) }))
}

func openSample(t *testing.T, sample string) {
	f := rig.New(t)
	// With another ID, the bot's messages are not taken for repeats of the sample's.
	bot := f.Add("bot", telegram.Start(telegram.Options{ID: 222}), sampleKeys())
	content, err := os.ReadFile(sample)
	f.Must(err)
	state := f.Home.State(f.Workspaces[0])
	f.Must(os.MkdirAll(state, 0o700))
	f.Must(os.WriteFile(filepath.Join(state, store.FileName), content, 0o600))
	p := bot.Person(1)
	f.Start()
	equal(t, "the undelivered reply", p.Sees("undelivered").Source, "<b>undelivered</b>")
	interrupted := p.Sees("interrupted by a restart")
	p.Press(p.Sees("too long ago"), "Retry")
	p.Sees("could not load") // This agent is asked for the stored session, and lacks it.
	p.Sees("queued")
	f.Agent.Open("interrupted")
	p.Press(interrupted, "Retry")
	p.Sees("interrupted")
	p.Ask("/memory", "a note")
	p.Ask("/loop list", "leap day")
	p.Ask("/session use kept", "kept")
	p.Ask("/status", "7 in, 14 out")
	contains(t, turn(f, bot.PersonIn(1, bot.Group(1)), "in the group").Text, "overheard")
}
