package turn

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	"google.golang.org/grpc"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/test/flowtest"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/chatalias"
	"github.com/chanfleet/chanfleet/worker/flow/filestore"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/store"
)

// listener is a daemon that keeps the prompt of each turn, and ends it.
type listener struct {
	agentpb.UnimplementedAgentsServer
	prompts chan string
}

func (listener) Open(context.Context, *agentpb.Session) (*agentpb.Opened, error) {
	return &agentpb.Opened{Id: "session"}, nil
}

func (l listener) Run(call *agentpb.Turn, stream grpc.ServerStreamingServer[agentpb.Progress]) error {
	l.prompts <- call.GetPrompt()
	return stream.Send(&agentpb.Progress{Result: &agentpb.Result{}})
}

func TestATurnsStartOutlastsAPassingFaultOfTheStore(t *testing.T) {
	s := flowtest.Env(t)
	failOnce := func() func() error {
		failed := false
		return func() error {
			if failed {
				return nil
			}
			failed = true
			return s.DB.Read(func(tx *store.Tx) error {
				return errors.Join(tx.Exec("PRAGMA query_only = 1"), tx.SetState("bot", "key", []byte("value")), tx.Exec("PRAGMA query_only = 0"))
			})
		}
	}
	add := func(block string, read func() error) Preparer {
		return func(_ context.Context, _ *Turn, draft *Draft) error {
			err := read()
			if err == nil {
				draft.Before = append(draft.Before, block)
			}
			return err
		}
	}
	admit, ended, daemon := failOnce(), make(chan struct{}), listener{prompts: make(chan string, 1)}
	out := outbox.New(s, flowtest.Offline{}, chatalias.New("bot"), filestore.New(t.TempDir(), math.MaxInt64, 1<<20), nil)
	engine := New(s, flowtest.Agents(t, daemon), "boot", out, &Hooks{
		Admit:   func(*Request) (Admission, error) { return Admission{}, admit() },
		Brief:   func(*Turn, string) Brief { return Brief{} },
		Prepare: []Preparer{add("first", failOnce()), add("second", failOnce())},
		Store:   []func(*store.Tx, *Turn) error{func(*store.Tx, *Turn) error { close(ended); return nil }},
	})
	request := Request{Message: chat.Envelope{Text: "work", Reply: chat.Target{Chat: "1"}}}
	if err := s.DB.Write(func(tx *store.Tx) error { return engine.Submit(tx, request) }); err != nil {
		t.Fatal(err)
	}
	<-ended
	select {
	case prompt := <-daemon.prompts:
		if got := strings.Join(strings.Fields(prompt), " "); got != "first second work" {
			t.Errorf("the agent got %q", prompt)
		}
	default:
		t.Error("the turn ended without reaching the agent")
	}
}
