package worker_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/test/flowtest"
	"github.com/chanfleet/chanfleet/test/scripted"
	"github.com/chanfleet/chanfleet/worker"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/store"
	"github.com/chanfleet/chanfleet/workspace/agent"
)

func TestMain(m *testing.M) {
	scripted.Main()
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/chanfleet/chanfleet/internal/child.spawnForever"))
}

// rig is a worker in this process, with the real agent runtime. It is also the
// worker's adapter, host and log.
type rig struct {
	t       *testing.T
	agent   *scripted.Agent
	db      *store.DB
	channel config.Channel
	// hook runs inside the lifecycle hook, and refuse inside Send.
	hook   func() error
	refuse func() error

	config worker.Config
	// stop ends the present worker, and waits for it.
	stop func()

	inboxes chan chat.Inbox
	inbox   chat.Inbox
	sent    chan chat.Part
	events  chan chat.Event
	serial  int

	mu  sync.Mutex
	log strings.Builder
}

func newRig(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	r := &rig{
		t: t, agent: scripted.New(t), hook: func() error { return nil }, refuse: func() error { return nil },
		inboxes: make(chan chat.Inbox, 1), sent: make(chan chat.Part, 100), events: make(chan chat.Event, 100),
	}
	root, err := filepath.EvalSymlinks(t.TempDir())
	r.must(err)
	r.channel = config.Channel{
		Name: "ops", Cwd: root, Workspaces: []config.Workspace{{Name: "repo", Dir: root}}, Agent: r.agent.Config(),
		Access:       config.Access{SenderPolicy: config.Open, DMPolicy: config.Open},
		SessionScope: config.ScopeUser, DispatchMode: config.Steer, ApprovalMode: config.ApprovalDefault,
	}
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) start() {
	h := home.Home{Dir: r.t.TempDir()}
	log, secrets, channels := slog.New(slog.NewTextHandler(r, nil)), new(redact.Set), []config.Channel{r.channel}
	agents := agent.New(agent.Config{
		Home: h, Log: log, Secrets: secrets, Environment: func(string, config.Agent) []string { return os.Environ() },
	})
	var err error
	r.db, err = store.Open(h.State(r.channel.Cwd), store.Owner)
	r.must(err)
	r.config = worker.Config{
		Home: h, Root: r.channel.Cwd, DB: r.db, Channels: channels, Agents: flowtest.Agents(r.t, agents.Bridge(channels)), BootID: agents.BootID(),
		Log: log, Secrets: secrets, Host: quietHost{},
		Adapters: func(*config.Channel) chat.Factory { return func(chat.Config) (chat.Adapter, error) { return r, nil } },
	}
	r.t.Cleanup(func() { r.must(errors.Join(agents.Close(), r.db.Close())) })
	r.startWorker()
}

func (r *rig) startWorker() {
	ctx, cancel := context.WithCancel(r.t.Context())
	w, ended := worker.New(r.config), make(chan error, 1)
	go func() { ended <- w.Run(ctx) }()
	r.stop = sync.OnceFunc(func() {
		cancel()
		r.must(<-ended)
	})
	r.t.Cleanup(r.stop)
	r.inbox = receive(r, r.inboxes)
}

func receive[T any](r *rig, from chan T) T {
	r.t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(time.Minute):
		r.t.Fatalf("nothing came; the log has:\n%s", r.logged())
		panic("unreachable")
	}
}

func (r *rig) say(texts ...string) {
	r.t.Helper()
	var batch chat.Batch
	for _, text := range texts {
		r.serial++
		batch.Envelopes = append(batch.Envelopes, chat.Envelope{
			ID: chat.MessageID(fmt.Sprint("m", r.serial)), Sender: chat.Sender{ID: "7"}, Reply: chat.Target{Chat: "c7"}, Text: text,
		})
	}
	r.must(r.inbox.Accept(r.t.Context(), batch))
}

// until collects events up to the first of a type.
func (r *rig) until(last chat.EventType) (events []chat.Event) {
	r.t.Helper()
	for {
		if events = append(events, receive(r, r.events)); events[len(events)-1].Type == last {
			return events
		}
	}
}

func (r *rig) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(p)
}

func (r *rig) logged() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.String()
}

func (*rig) Capabilities() chat.Capabilities {
	return chat.Capabilities{Format: chat.Format{Markup: chat.TelegramHTML, Limit: 1000, Unit: chat.Runes}}
}

func (*rig) Connect(context.Context) (chat.Account, error) { return chat.Account{ID: "bot"}, nil }

func (r *rig) Receive(ctx context.Context, inbox chat.Inbox) error {
	r.inboxes <- inbox
	<-ctx.Done()
	return nil
}

func (r *rig) Send(_ context.Context, _ chat.Target, part chat.Part) (chat.MessageID, error) {
	if err := r.refuse(); err != nil {
		return "", err
	}
	r.sent <- part
	return "sent", nil
}

func (r *rig) OnTaskLifecycle(event chat.Event) error {
	r.events <- event
	return r.hook()
}

type quietHost struct{}

func (quietHost) Connecting(string)                        {}
func (quietHost) Connected(context.Context, string, error) {}
func (quietHost) Ready() error                             { return nil }
func (quietHost) Changed(string, error)                    {}
func (quietHost) Publish(chat.Event)                       {}
