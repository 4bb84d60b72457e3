package adaptertest

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	// patience bounds a whole case; only a failing one takes that long.
	patience = time.Minute
	pause    = 20 * time.Millisecond
)

// Rig plays the worker to one adapter, for the suite and for a platform's own
// cases. When the test ends, it fails if a secret was in any log line or error.
type Rig struct {
	*testing.T
	// Ctx ends when the test has taken too long.
	Ctx      context.Context
	Platform fake.Platform
	Inbox    *Inbox
	// Timing, Proxy and Language may be changed before Build.
	Language string
	Timing   wire.Timing
	Proxy    string
	// Adapter and Can are set by Build.
	Adapter chat.Adapter
	Can     chat.Capabilities

	factory  func(chat.Config, wire.Timing) (chat.Adapter, error)
	client   *http.Client
	state    state
	output   output
	failures chan error
	stop     func()
	closer   io.Closer
}

// NewRig takes over the platform, and closes it when the test ends.
func NewRig(t *testing.T, factory func(chat.Config, wire.Timing) (chat.Adapter, error), platform fake.Platform) *Rig {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	r := &Rig{
		T: t, Ctx: ctx, Platform: platform, Inbox: newInbox(),
		Timing:  wire.Timing{Poll: 50 * time.Millisecond, KeepAlive: 100 * time.Millisecond},
		factory: factory, failures: make(chan error, 64), stop: func() {},
	}
	t.Cleanup(func() {
		cancel()
		r.Stop()
		platform.Close()
		logged := r.Logged()
		for _, secret := range platform.Secrets() {
			if strings.Contains(logged, secret) || strings.Contains(logged, url.QueryEscape(secret)) {
				t.Errorf("the secret %q is in a log line or an error", secret)
			}
		}
		if t.Failed() {
			t.Logf("log and errors:\n%.8000s", logged)
		}
	})
	return r
}

// Build makes a new adapter, on the state and inbox of any earlier one.
func (r *Rig) Build() {
	r.Helper()
	options, err := json.Marshal(r.Platform.Settings())
	r.Must(err)
	r.client, err = wire.NewClient(r.Proxy)
	r.Must(err)
	r.Adapter, err = r.factory(chat.Config{
		Name: "test", Language: r.Language, Options: options, HTTP: r.client, Proxy: r.Proxy, State: &r.state, Hide: func(string) {},
		Log: slog.New(slog.NewTextHandler(&r.output, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}, r.Timing)
	r.Must(err)
	r.Can = r.Adapter.Capabilities()
	r.closer, _ = r.Adapter.(io.Closer)
}

// Start builds and connects an adapter, and receives until Stop. It returns once
// the receive path is alive.
func (r *Rig) Start() {
	r.Helper()
	r.Build()
	account, err := r.Adapter.Connect(r.Ctx)
	r.Must(err)
	if account.ID == "" {
		r.Fatal("Connect gave no account ID")
	}
	r.Inbox.forgetAlive()
	ctx, cancel := context.WithCancel(r.Ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		r.receive(ctx)
	}()
	r.stop = func() {
		cancel()
		select {
		case <-done:
		case <-time.After(patience):
			r.Error("Receive outlives its context")
		}
	}
	await(r, r.Inbox.alive, "Alive")
}

func (r *Rig) receive(ctx context.Context) {
	for ctx.Err() == nil {
		err := r.note(r.Adapter.Receive(ctx, r.Inbox))
		if err == nil || ctx.Err() != nil {
			continue
		}
		offer(r.failures, err)
		r.client.CloseIdleConnections()
		time.Sleep(pause)
	}
}

// Stop ends receiving, and closes the adapter and its idle connections.
func (r *Rig) Stop() {
	r.stop()
	if r.closer != nil {
		if err := r.note(r.closer.Close()); err != nil {
			r.Error("Close:", err)
		}
		r.closer = nil
	}
	if r.client != nil {
		r.client.CloseIdleConnections()
	}
}

// Next waits for the next envelope that is not a redelivery.
func (r *Rig) Next() chat.Envelope {
	r.Helper()
	return await(r, r.Inbox.fresh, "an envelope")
}

// Hear says something, and returns the next envelope.
func (r *Rig) Hear(in fake.Inbound) chat.Envelope {
	r.Helper()
	r.Platform.Say(in)
	return r.Next()
}

// Open starts the adapter and has a person write, and returns where to answer.
func (r *Rig) Open() (chat.Target, fake.Place) {
	r.Helper()
	r.Start()
	in := r.Platform.Address(1, "hello")
	return r.Hear(in).Reply, in.In
}

// Failure waits for the next error that ends a Receive.
func (r *Rig) Failure() error {
	r.Helper()
	return await(r, r.failures, "Receive to fail")
}

// Send makes one attempt, with a new Key unless the part has one.
func (r *Rig) Send(to chat.Target, part chat.Part) (chat.MessageID, error) {
	if part.Key == "" {
		part.Key = newKey()
	}
	id, err := r.Adapter.Send(r.Ctx, to, part)
	return id, r.note(err)
}

// Deliver sends a part, and returns the message as the place shows it.
func (r *Rig) Deliver(to chat.Target, in fake.Place, part chat.Part) fake.Message {
	r.Helper()
	_, err := r.Send(to, part)
	r.Must(err)
	shown, err := r.Platform.Await(r.Ctx, in, fake.Containing(part.Text))
	r.Must(err)
	return shown
}

// Logged is all that the adapter has logged, and the errors that it returned.
func (r *Rig) Logged() string { return r.output.String() }

// Must ends the test on an error.
func (r *Rig) Must(err error) {
	r.Helper()
	if r.note(err) != nil {
		r.Fatal(err)
	}
}

// WantFault ends the test unless err is of that kind.
func (r *Rig) WantFault(err error, want chat.Fault) chat.Error {
	r.Helper()
	if r.note(err) == nil {
		r.Fatalf("no error, want fault %d", want)
	}
	got := chat.Classify(err)
	if got.Fault != want {
		r.Fatalf("fault %d (%v), want %d", got.Fault, err, want)
	}
	return *got
}

func (r *Rig) note(err error) error {
	if err != nil {
		fmt.Fprintln(&r.output, "error:", err)
	}
	return err
}

// needs skips a case that does not apply.
func (r *Rig) needs(has bool, what string) {
	r.Helper()
	if !has {
		r.Skip("the platform has no " + what)
	}
}

func (r *Rig) wantText(got chat.Envelope, want string) {
	r.Helper()
	if got.Text != want {
		r.Fatalf("received %q, want %q", got.Text, want)
	}
}

func (r *Rig) wantShown(in fake.Place, want int) {
	r.Helper()
	if got := r.Platform.Messages(in); len(got) != want {
		r.Fatalf("the chat shows %d messages, want %d: %+v", len(got), want, got)
	}
}

func await[T any](r *Rig, from <-chan T, what string) (value T) {
	r.Helper()
	select {
	case value = <-from:
	case <-r.Ctx.Done():
		r.Fatal("gave up waiting for " + what)
	}
	return value
}

func offer[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}

func newKey() string { return rand.Text()[:24] }

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
