package gateway_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/fake"
	discordapi "github.com/chanfleet/chanfleet/test/fake/discord"
	qqapi "github.com/chanfleet/chanfleet/test/fake/qq"
	"github.com/chanfleet/chanfleet/worker/adapter/adaptertest"
	"github.com/chanfleet/chanfleet/worker/adapter/discord"
	"github.com/chanfleet/chanfleet/worker/adapter/qq"
	"github.com/chanfleet/chanfleet/worker/chat"
)

type platform interface {
	fake.Platform
	Identifies() int
	ExpireSessions()
	Reconnect()
	CloseWith(code int)
}

// onBoth runs a check on each dialect, with the adapter started.
func onBoth(t *testing.T, check func(*adaptertest.Rig, platform)) {
	t.Parallel()
	run := func(r *adaptertest.Rig) {
		r.Open()
		check(r, r.Platform.(platform))
	}
	t.Run("discord", func(t *testing.T) {
		run(adaptertest.NewRig(t, discord.NewTimed, discordapi.Start(discordapi.Options{})))
	})
	t.Run("qq", func(t *testing.T) { run(adaptertest.NewRig(t, qq.NewTimed, qqapi.Start(qqapi.Options{}))) })
}

func wantNext(r *adaptertest.Rig, p platform, text string, sessions int) {
	r.Helper()
	if got := r.Next(); got.Text != text || p.Identifies() != sessions {
		r.Fatalf("received %q in session %d, want %q in session %d", got.Text, p.Identifies(), text, sessions)
	}
}

func TestOneSessionOutlastsEveryInterruption(t *testing.T) {
	onBoth(t, func(r *adaptertest.Rig, p platform) {
		reload := func() { r.Stop(); r.Start() }
		interruptions := []func(){reload, p.DropLinks, p.Reconnect, func() { p.CloseWith(4008) }, reload}
		const burst = 20
		for round, interrupt := range interruptions {
			for i := range burst {
				if i == burst/2 {
					interrupt()
				}
				p.Say(p.Address(1, fmt.Sprint(round, "/", i)))
			}
			for i := range burst {
				wantNext(r, p, fmt.Sprint(round, "/", i), 1)
			}
		}
	})
}

func TestExpiredSessionIsReplacedWithAWarning(t *testing.T) {
	onBoth(t, func(r *adaptertest.Rig, p platform) {
		r.Stop()
		p.ExpireSessions()
		r.Start()
		r.Stop() // the new session is stored before any message
		p.Say(p.Address(1, "while down"))
		r.Start()
		wantNext(r, p, "while down", 2)
		if !strings.Contains(r.Logged(), "session has ended") {
			r.Error("the gap was not logged")
		}
	})
}

func TestCloseCodeEndsTheSession(t *testing.T) {
	onBoth(t, func(r *adaptertest.Rig, p platform) {
		p.CloseWith(4007)
		r.WantFault(r.Failure(), chat.Passing)
		r.Must(p.AwaitCalls(r.Ctx, fake.Receive, 2))
		for p.Identifies() < 2 {
			r.Must(p.AwaitAck(r.Ctx, p.Say(p.Address(2, "anyone?"))))
		}
		p.Say(p.Address(1, "in the new session"))
		for r.Next().Text != "in the new session" {
			continue
		}
	})
}

func TestUnreadableCursorStartsAfresh(t *testing.T) {
	onBoth(t, func(r *adaptertest.Rig, p platform) {
		r.Stop()
		r.Must(r.Inbox.Accept(r.Ctx, chat.Batch{Cursor: "17"}))
		r.Start()
		p.Say(p.Address(1, "again"))
		wantNext(r, p, "again", 2)
	})
}
