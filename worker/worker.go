// Package worker runs the channels of one workspace on its store. It is the same
// under serve, in a process of its own, and under `channel start`.
package worker

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/internal/trail"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow"
	"github.com/chanfleet/chanfleet/worker/flow/filestore"
	"github.com/chanfleet/chanfleet/worker/store"
)

const (
	firstSweep = time.Minute
	sweepEvery = time.Hour
	// Files to send last as long as the outbox keeps their replies.
	keepReceived, keepSent = 7 * 24 * time.Hour, 30 * 24 * time.Hour
)

// Config is what a worker needs.
type Config struct {
	Home home.Home
	// Root is the owning workspace, and DB its store.
	Root     string
	DB       *store.DB
	Channels []config.Channel
	// Adapters finds a channel's factory: adapter.For, outside tests.
	Adapters func(*config.Channel) chat.Factory
	Agents   agentpb.AgentsClient
	BootID   string
	Log      *slog.Logger
	Secrets  *redact.Set
	Host     Host
}

// Host is told how a worker is doing. Its methods may be called concurrently.
type Host interface {
	// Connecting precedes each channel's first attempt.
	Connecting(channel string)
	// Connected reports that attempt; the next channel waits for it to return.
	Connected(ctx context.Context, channel string, failure error)
	// Ready follows the last channel's first attempt.
	Ready() error
	// Changed reports a channel's later failures, and nil when it is back.
	Changed(channel string, failure error)
	// Publish takes a lifecycle event, which is not masked, and must not wait.
	Publish(event chat.Event)
}

// Worker runs a workspace's channels.
type Worker struct {
	config         Config
	trail          *trail.Writer
	received, sent *filestore.Store
	channels       []*channel
}

// New returns a worker.
func New(c Config) *Worker {
	state := c.Home.State(c.Root)
	w := &Worker{
		config: c, trail: trail.NewWriter(state, c.Secrets, c.Log),
		received: filestore.New(c.Home.Received(c.Root), keepReceived, filestore.MaxTotalSize),
		sent:     filestore.New(filepath.Join(state, "media", "out"), keepSent, filestore.MaxTotalSize),
	}
	_ = c.Home.NoteRoot(c.Root) // It only helps doctor, backup and move to name the folder.
	c.DB.OnIncident(func(incident string) { c.Log.Error("the store was taken away", "error", incident) })
	for i := range c.Channels {
		c.Secrets.Add(c.Channels[i].Secrets...)
		w.channels = append(w.channels, newChannel(w, &c.Channels[i]))
	}
	return w
}

// Run connects the channels in turn, and keeps them going until ctx is done. It
// then starts no send, finishes those in flight, and waits for no turn. A channel
// that fails keeps trying, and leaves the others alone.
func (w *Worker) Run(ctx context.Context) error {
	ctx, fail := context.WithCancelCause(ctx)
	var running sync.WaitGroup
	defer w.trail.Flush()
	defer running.Wait()
	defer fail(nil)

	host := w.config.Host
	for _, c := range w.channels {
		host.Connecting(c.settings.Name)
		first := make(chan error, 1)
		running.Go(func() {
			if err := c.run(ctx, first); err != nil && ctx.Err() == nil {
				fail(err)
			}
		})
		select {
		case failure := <-first:
			host.Connected(ctx, c.settings.Name, failure)
		case <-ctx.Done():
			return cause(ctx)
		}
	}
	if err := host.Ready(); err != nil {
		return err
	}
	for pause := firstSweep; routines.Sleep(ctx, pause); pause = sweepEvery {
		if err := errors.Join(w.config.DB.Expire(time.Now(), flow.Tables()), w.received.Expire(time.Now()), w.sent.Expire(time.Now())); err != nil {
			w.config.Log.Warn("old rows and files were not removed", "error", err)
		}
	}
	return cause(ctx)
}

// cause is nil for an ordinary stop.
func cause(ctx context.Context) error {
	if err, ok := errors.AsType[startError](context.Cause(ctx)); ok {
		return err
	}
	return nil
}

// Drain starts no further turn, and returns when the running ones have ended and
// their replies have been tried, or when ctx is done.
func (w *Worker) Drain(ctx context.Context) {
	var draining sync.WaitGroup
	for _, c := range w.channels {
		if live := c.live.Load(); live != nil {
			draining.Go(func() {
				live.flow.Turns.Drain(ctx)
				live.flow.Outbox.Flush(ctx)
			})
		}
	}
	draining.Wait()
}

// QuietHost is a Host with nobody to tell.
type QuietHost struct{}

// Connecting implements Host.
func (QuietHost) Connecting(string) {}

// Connected implements Host.
func (QuietHost) Connected(context.Context, string, error) {}

// Ready implements Host.
func (QuietHost) Ready() error { return nil }

// Changed implements Host.
func (QuietHost) Changed(string, error) {}

// Publish implements Host.
func (QuietHost) Publish(chat.Event) {}
