package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow"
	"github.com/chanfleet/chanfleet/worker/flow/env"
	"github.com/chanfleet/chanfleet/worker/flow/reconnect"
	"github.com/chanfleet/chanfleet/worker/store"
)

// channel is the life of one adapter and its flow.
type channel struct {
	*Worker
	settings *config.Channel
	env      env.Env
	// connected is closed after the first successful Connect.
	connected chan struct{}
	// live is set once the flow has started.
	live atomic.Pointer[live]

	// failure is the latest outcome of connecting or receiving; nil before the first.
	failure atomic.Pointer[error]

	// The rest belongs to run.
	client  *http.Client
	adapter chat.Adapter
}

type live struct {
	flow    *flow.Channel
	adapter chat.Adapter
}

// startError means that the store or the daemon failed, which ends the worker.
type startError struct{ error }

func (e startError) Unwrap() error { return e.error }

func newChannel(w *Worker, settings *config.Channel) *channel {
	return &channel{
		Worker: w, settings: settings, connected: make(chan struct{}),
		env: env.Env{
			Language: settings.Language, Channel: settings.Name, DB: w.config.DB, Routines: routines.New(), Trail: w.trail,
			Log: w.config.Log.With("channel", settings.Name), Secrets: w.config.Secrets,
		},
	}
}

// run sends the outcome of its first attempt to connect, once the flow is up if
// that worked.
func (c *channel) run(ctx context.Context, first chan<- error) error {
	// The flow must stop sending as soon as the receive path stops, not after it.
	defer context.AfterFunc(ctx, c.env.Routines.Stop)()
	defer c.close()
	report := func(failure error) {
		c.failure.Store(&failure)
		c.config.Host.Changed(c.settings.Name, failure)
	}

	account, failure := c.connect(ctx)
	if failure == nil {
		if err := c.begin(ctx, account); err != nil {
			return err
		}
	}
	c.failure.Store(new(failure))
	first <- failure
	for pacer := reconnect.NewPacer(); failure != nil; {
		if !pacer.Wait(ctx, failure) {
			return nil
		}
		account, failure = c.connect(ctx)
		// Stored work goes on through an outage. It waits for a second failure, since
		// a worker that fails at startup may be stopped at once.
		var err error
		if failure == nil {
			err = c.begin(ctx, account)
		} else if c.adapter != nil && reconnect.Passing(failure) {
			err = c.startFlow(ctx)
		}
		if err != nil {
			return err
		}
		report(failure)
	}
	c.env.Log.Debug("connected", "account", account.Name)
	reconnect.Receiver{
		Adapter: c.adapter, Flow: c.live.Load().flow, Log: c.env.Log, Report: report, Reset: c.client.CloseIdleConnections,
	}.Run(ctx, account.ID)
	return nil
}

func (c *channel) connect(ctx context.Context) (chat.Account, error) {
	if c.adapter == nil {
		if err := c.build(); err != nil {
			return chat.Account{}, err
		}
	}
	account, err := reconnect.Within(ctx, c.adapter.Connect)
	if err != nil {
		c.client.CloseIdleConnections()
	}
	return account, err
}

// begin lets the flow use the adapter, once the store holds nothing of another bot
// under this channel's name.
func (c *channel) begin(ctx context.Context, account chat.Account) error {
	bot := c.settings.Type + ":" + account.ID
	earlier, err := store.Query(c.env.DB, func(tx *store.Tx) (string, error) { return tx.Account(c.settings.Name) })
	replaced := earlier != "" && earlier != bot
	if replaced && c.live.Load() != nil {
		c.env.Routines.Stop() // It holds the other bot's messages in memory.
	}
	if err == nil && earlier != bot {
		err = c.env.DB.Write(func(tx *store.Tx) error { return tx.SetAccount(c.settings.Name, bot, flow.Tables()) })
	}
	if replaced && err == nil {
		c.env.Log.Warn("this is another bot than before; the earlier one's pairings and undelivered messages are set aside until it returns", "earlier", earlier)
		if c.live.Load() != nil {
			err = errors.New("it is another bot than before, and has to be started again")
		}
	}
	if err != nil {
		return startError{fmt.Errorf("start the channel %s: %w", c.settings.Name, err)}
	}
	close(c.connected)
	return c.startFlow(ctx)
}

func (c *channel) build() (err error) {
	if c.client, err = wire.NewClient(c.settings.Proxy); err != nil {
		return &chat.Error{Fault: chat.Refused, Err: err}
	}
	adapter, err := c.config.Adapters(c.settings)(chat.Config{
		Name: c.settings.Name, Language: string(c.env.Language), Options: c.settings.Options, HTTP: c.client, Proxy: c.settings.Proxy,
		State: state{c.env}, Log: c.env.Log, Hide: c.env.Secrets.AddPassing,
	})
	if err == nil {
		c.adapter = adapter
	}
	return err
}

func (c *channel) startFlow(ctx context.Context) error {
	if c.live.Load() != nil {
		return nil
	}
	flow := flow.New(flow.Config{
		Env: c.env, Settings: c.settings, Adapter: c.adapter, Connected: c.connected,
		Agents: c.config.Agents, BootID: c.config.BootID, Home: c.config.Home,
		Received: c.received, Sent: c.sent, Publish: c.config.Host.Publish,
	})
	if err := flow.Start(ctx); err != nil {
		return startError{fmt.Errorf("start the channel %s: %w", c.settings.Name, err)}
	}
	c.live.Store(&live{flow, c.adapter})
	return nil
}

func (c *channel) close() {
	c.env.Routines.Stop()
	if closer, ok := c.adapter.(io.Closer); ok {
		if err := closer.Close(); err != nil {
			c.env.Log.Warn("the adapter did not close", "error", err)
		}
	}
	if c.client != nil {
		c.client.CloseIdleConnections()
	}
}

// state is chat.State, apart from the flow's own keys.
type state struct{ env env.Env }

func (s state) Get(_ context.Context, key string) ([]byte, error) {
	return store.Query(s.env.DB, func(tx *store.Tx) ([]byte, error) { return tx.State(s.env.Channel, "adapter|"+key) })
}

func (s state) Put(_ context.Context, key string, value []byte) error {
	return s.env.DB.Write(func(tx *store.Tx) error { return tx.SetState(s.env.Channel, "adapter|"+key, value) })
}
