package flow

import (
	"context"
	"errors"
	"testing"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/test/flowtest"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/chatalias"
	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/flow/gate"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/store"
)

// offline is a platform that never connects, so replies stay in the outbox.
type offline struct{ chat.Adapter }

func (offline) Capabilities() chat.Capabilities { return chat.Capabilities{} }

func TestACommandOutlastsAPassingFaultOfTheStore(t *testing.T) {
	s, aliases := flowtest.Env(t), chatalias.New("bot")
	pragma := func(text string) error { return s.DB.Read(func(tx *store.Tx) error { return tx.Exec(text) }) }
	calls := 0
	save := func(_ context.Context, call command.Call) (command.Reply, error) {
		if calls++; calls > 1 {
			return call.Say("Saved.")
		}
		return command.Reply{}, errors.Join(pragma("PRAGMA query_only = 1"),
			s.DB.Write(func(tx *store.Tx) error { return tx.SetState("bot", "key", []byte("value")) }), pragma("PRAGMA query_only = 0"))
	}
	commands{
		env: s, table: command.Table{{Name: "save", Run: save}}, gate: gate.New(config.Access{}, nil, aliases.Current),
		route: func(*store.Tx, *chat.Envelope) (conversation.Conversation, error) {
			return conversation.Conversation{}, nil
		},
		outbox: outbox.New(s, offline{}, aliases, nil, nil),
	}.run(t.Context(), &storedCommand{message: chat.Envelope{Text: "/save", Reply: chat.Target{Chat: "1"}}})

	if replies, err := store.Query(s.DB, outbox.List); err != nil || len(replies) != 1 || replies[0].GetText() != "Saved." {
		t.Errorf("the chat is to get %v; %v", replies, err)
	}
}
