package e2e_test

import (
	"context"
	"syscall"
	"testing"

	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const boundaryNote = `Channel identity:
- id: channel:bot
- display name: Ops Bot
- description: Looks after the repository.

Memory scope:
- namespace: team:ops
- mode: metadata-only
- Data from other channels must not be shared.`

func resident() rig.Keys {
	return rig.Keys{
		"instructions": "Be brief.",
		"identity":     rig.Keys{"displayName": "Ops Bot", "description": "Looks after the repository."},
		"memoryScope":  rig.Keys{"namespace": "team:ops", "mode": "isolated"},
	}
}

func TestBoundaryNoteComesOnceForEachSession(t *testing.T) {
	f, bot := start(t, resident())
	p := bot.Person(1)
	briefed := func(name, instructions string) {
		t.Helper()
		want := say(name)
		if instructions != "" {
			want = instructions + "\n\n" + boundaryNote + "\n\n" + want
		}
		equal(t, name, turn(f, p, name).Text, want)
	}
	briefed("first", "Be brief.")
	briefed("second", "")
	f.Reload()
	briefed("reloaded", "")
	f.Stop()
	f.Start()
	briefed("restarted", "")

	p.Ask("/clear", "Cleared")
	briefed("cleared", "Be brief.")
	p.Ask("@@crash", "/retry")
	briefed("crashed", "Be brief.")

	f.Channels["bot"]["instructions"] = "Be thorough."
	f.Reload()
	briefed("changed", "Be thorough.")
	briefed("unchanged", "")

	// An idle session dies with its agent too; the other chat shows when that is known.
	other := bot.Person(2)
	f.Must(syscall.Kill(hold(f, other, "victim").PID, syscall.SIGKILL))
	other.Sees("/retry")
	briefed("died-idle", "Be thorough.")
}

func TestInstructionsAloneBringNoBoundaryNote(t *testing.T) {
	f, bot := start(t, rig.Keys{"instructions": "Be brief.", "identity": 42})
	equal(t, "prompt", turn(f, bot.Person(1), "hello").Text, "Be brief.\n\n"+say("hello"))
}

func TestWhoAndStatusShowIdentityAndNoPath(t *testing.T) {
	f, plain := prepare(t, nil)
	custom := f.Telegram("custom", resident())
	f.Start()
	p := plain.Person(1)
	contains(t, p.Ask("/who", "I am").Text, "I am: bot", "channel:bot", string(p.User.ID))
	p.Ask("@@usage(100)"+say("counted"), "counted")
	contains(t, p.Ask("/status", "Session").Text, "idle", "100 in, 200 out", "300 of 1000", "channel:bot", "metadata-only")
	q := custom.Person(1)
	contains(t, q.Ask("/who", "I am").Text, "Ops Bot", "team:ops")
	contains(t, q.Ask("/status", "Session").Text, "channel:custom", "metadata-only")
	lacks(t, p.Transcript()+q.Transcript(), f.Workspaces[0], f.Home.Dir)
}

func TestLifecycleEventsReachOtherPrograms(t *testing.T) {
	f, bot := start(t, resident())
	ctx, cancel := context.WithCancel(f.Context())
	defer cancel()
	events := make(chan chat.Event, 1000)
	go func() {
		defer close(events)
		for event, err := range f.API.Lifecycle(ctx) {
			if err == nil {
				events <- event
			}
		}
	}()
	f.Eventually("the subscription", func() bool {
		bot.Person(9).Ask("probe", "ok")
		return len(events) > 0
	})
	f.Reload() // The subscription outlasts the worker.

	p := bot.Person(1)
	p.Ask("@@tool(ls)"+say("hello"), "hello")
	p.Ask("@@fail(no)", "/retry")
	hold(f, p, "slow")
	p.Ask("/cancel", "Stopped")
	seen := map[chat.EventType]bool{}
	for event := range events {
		if event.Chat != p.Place.Chat {
			continue
		}
		if event.Channel != "bot" || event.Session == "" || event.Identity.DisplayName != "Ops Bot" || event.MemoryScope.Namespace != "team:ops" {
			t.Errorf("incomplete event: %+v", event)
		}
		if seen[event.Type] = true; len(seen) == 6 {
			return
		}
	}
	t.Errorf("saw only %v", seen)
}
