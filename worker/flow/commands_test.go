package flow

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/test/flowtest"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/chatalias"
	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/flow/env"
	"github.com/chanfleet/chanfleet/worker/flow/gate"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/store"
)

// runCommand runs one whose work is run, and returns what its chat is to get.
func runCommand(t *testing.T, s env.Env, run func(context.Context, command.Call) (command.Reply, error)) (texts []string, err error) {
	aliases := chatalias.New("bot")
	err = commands{
		env: s, table: command.Table{{Name: "save", Run: run}}, gate: gate.New(config.Access{}, nil, aliases.Current),
		route:  func(*store.Tx, *chat.Envelope) (none conversation.Conversation, err error) { return none, nil },
		outbox: outbox.New(s, flowtest.Offline{}, aliases, nil, nil),
	}.run(t.Context(), &storedCommand{message: chat.Envelope{Text: "/save", Reply: chat.Target{Chat: "1"}}})
	replies, listErr := store.Query(s.DB, outbox.List)
	if listErr != nil {
		t.Fatal(listErr)
	}
	for _, reply := range replies {
		texts = append(texts, reply.GetText())
	}
	return texts, err
}

// passingFault is the error of a write that would work a moment later.
func passingFault(db *store.DB) error {
	pragma := func(text string) error { return db.Read(func(tx *store.Tx) error { return tx.Exec(text) }) }
	return errors.Join(pragma("PRAGMA query_only = 1"),
		db.Write(func(tx *store.Tx) error { return tx.SetState("bot", "key", []byte("value")) }), pragma("PRAGMA query_only = 0"))
}

func TestACommandOutlastsAPassingFaultOfTheStore(t *testing.T) {
	s := flowtest.Env(t)
	// The second is how the driver says that it has no memory for an argument.
	faults := []error{passingFault(s.DB), errors.New("CString: cannot allocate 9000 bytes")}
	texts, err := runCommand(t, s, func(_ context.Context, call command.Call) (_ command.Reply, err error) {
		if len(faults) == 0 {
			return call.Say("Saved.")
		}
		err, faults = faults[0], faults[1:]
		return command.Reply{}, err
	})
	if err != nil || !slices.Equal(texts, []string{"Saved."}) {
		t.Errorf("the chat is to get %q; %v", texts, err)
	}
}

func TestACommandThatIsLeftToTheNextWorkerHoldsBackWhatFollows(t *testing.T) {
	s := flowtest.Env(t)
	texts, err := runCommand(t, s, func(context.Context, command.Call) (command.Reply, error) {
		s.Routines.Stop()
		return command.Reply{}, passingFault(s.DB)
	})
	if err == nil || texts != nil {
		t.Errorf("the chat is to get %q; %v", texts, err)
	}
}
