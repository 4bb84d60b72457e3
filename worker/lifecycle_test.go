package worker_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/store"
)

func types(events []chat.Event) (list []chat.EventType) {
	for _, event := range events {
		list = append(list, event.Type)
	}
	return slices.Compact(list)
}

func TestHookSeesACompletedTurnWithDerivedIdentity(t *testing.T) {
	r := newRig(t)
	r.start()
	r.say("@@say(hello) @@tool(ls)")
	events := r.until(chat.Completed)
	if got, want := types(events), []chat.EventType{chat.Started, chat.TextChunk, chat.ToolCall, chat.Completed}; !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
	if events[1].Chunk != "hello" || events[2].Tool.Title != "ls" || len(r.sent) != 1 {
		t.Errorf("%+v, with %d parts sent", events, len(r.sent))
	}
	for _, event := range events {
		want := chat.Event{
			Type: event.Type, Chunk: event.Chunk, Tool: event.Tool, Turn: events[0].Turn,
			Channel: "ops", Chat: "c7", Message: "m1", Session: r.agent.Await("hello").Session,
			Identity:    chat.Identity{ID: "channel:ops", DisplayName: "ops"},
			MemoryScope: chat.MemoryScope{Namespace: "channel:ops", Mode: "metadata-only"},
		}
		if event != want {
			t.Errorf("got %+v, want %+v", event, want)
		}
	}
}

func TestHookSeesEachCancelReasonAndNothingAfterIt(t *testing.T) {
	for reason, text := range map[chat.CancelReason]string{chat.ByCommand: "/cancel", chat.ByClear: "/clear", chat.BySteer: "instead"} {
		t.Run(string(reason), func(t *testing.T) {
			r := newRig(t)
			r.start()
			r.say("@@stuck(gate) @@say(too-late)")
			r.agent.Await("@@stuck")
			r.say(text)
			events := r.until(chat.Cancelled) // while the agent still ignores it
			if got := events[len(events)-1].Reason; got != reason {
				t.Errorf("the reason is %q", got)
			}
			r.agent.Open("gate")
			r.say("next")
			for _, event := range r.until(chat.Completed) {
				if event.Turn == events[0].Turn {
					t.Errorf("after its end: %+v", event)
				}
			}
		})
	}
	t.Run("timeout", func(t *testing.T) {
		r := newRig(t)
		r.channel.TurnTimeout = 50 * time.Millisecond
		r.start()
		r.say("@@wait(never)")
		if events := r.until(chat.Cancelled); events[len(events)-1].Reason != chat.ByTimeout {
			t.Errorf("%+v", events)
		}
	})
}

func TestHookSeesAFailedPromptAndARefusedReply(t *testing.T) {
	r := newRig(t)
	r.refuse = func() error { return &chat.Error{Fault: chat.Refused, Err: errors.New("bot was blocked")} }
	r.start()
	for prompt, cause := range map[string]string{"@@fail(quota)": "quota", "hello": "bot was blocked"} {
		r.say(prompt)
		events := r.until(chat.Failed)
		if !strings.Contains(events[len(events)-1].Error, cause) || slices.Contains(types(events), chat.Completed) {
			t.Errorf("%s: %+v", prompt, events)
		}
	}
}

func TestReplyStoredForARetryCompletesItsTurn(t *testing.T) {
	r := newRig(t)
	r.refuse = func() error { return errors.New("502") }
	r.start()
	r.say("hello")
	if got := types(r.until(chat.Completed)); slices.Contains(got, chat.Failed) {
		t.Errorf("%v", got)
	}
}

func TestFaultyHookIsLoggedAndHarmsNothing(t *testing.T) {
	for logged, hook := range map[string]func() error{
		"hook failed":   func() error { return errors.New("no card") },
		"hook panicked": func() error { panic("no card") },
	} {
		t.Run(logged, func(t *testing.T) {
			r := newRig(t)
			r.hook = hook
			r.start()
			for _, text := range []string{"first", "second"} {
				r.say("@@say(" + text + ")")
				if r.until(chat.Completed); receive(r, r.sent).Text != text {
					t.Errorf("%s was not answered", text)
				}
			}
			if log := r.logged(); !strings.Contains(log, logged) || !strings.Contains(log, "no card") {
				t.Errorf("log: %s", log)
			}
		})
	}
}

func TestRefusedMarkupFallsBackToPlainText(t *testing.T) {
	r := newRig(t)
	var once sync.Once
	r.refuse = func() (err error) {
		once.Do(func() { err = &chat.Error{Fault: chat.BadMarkup, Err: errors.New("bad entities")} })
		return err
	}
	r.start()
	r.say("@@say(**a**%20<%20b)")
	if part := receive(r, r.sent); !part.Plain || part.Text != "a < b" {
		t.Errorf("%+v", part)
	}
}

func TestUnreadableNotesRepeatTheWholeBriefing(t *testing.T) {
	r := newRig(t)
	r.channel.Instructions, r.channel.MemoryScope = "Be brief.", &config.MemoryScope{Namespace: "team"}
	r.start()
	r.say("/remember Tuesdays")
	prompt := func(rename, text string) string {
		r.must(r.db.Write(func(tx *store.Tx) error { return tx.Exec(rename) }))
		r.say(text)
		r.until(chat.Completed)
		return r.agent.Await(text).Text
	}
	if got := prompt("ALTER TABLE notes RENAME TO hidden", "first"); !strings.Contains(got, "Be brief.") || strings.Contains(got, "Tuesdays") {
		t.Errorf("without notes: %q", got)
	}
	got := prompt("ALTER TABLE hidden RENAME TO notes", "second")
	if !strings.HasPrefix(got, "Be brief.") || !strings.Contains(got, "Tuesdays") || !strings.Contains(got, "namespace: team") {
		t.Errorf("with notes again: %q", got)
	}
	if got := prompt("SELECT 1", "third"); got != "third" {
		t.Errorf("afterwards: %q", got)
	}
}

func TestBatchIsOneTurnAndItsCommandsKeepTheirPlace(t *testing.T) {
	r := newRig(t)
	r.channel.MultiSession = true
	r.start()
	r.say("one", "two", "/session new other", "three")
	first, second := r.agent.Await("one"), r.agent.Await("three")
	if first.Text != "one\n\ntwo" || second.Text != "three" || first.Session == second.Session {
		t.Errorf("%+v, then %+v", first, second)
	}
}
