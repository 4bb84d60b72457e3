// Package reconnect keeps one adapter connected, and reports how that is going. It is
// the one place where adapters are reconnected.
package reconnect

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	// ConnectTimeout is how long an adapter may hang before it fails alone.
	ConnectTimeout = 10 * time.Second
	// steadyAfter is how long a connection must last to reset the backoff.
	steadyAfter = 10 * time.Second
	// A refused credential is tried seldom, since some platforms punish it.
	refusedPause = 5 * time.Minute
)

// Flow takes what the adapter receives.
type Flow interface {
	Accept(ctx context.Context, account string, batch chat.Batch) error
	Cursor(account string) (string, error)
	// Receiving is told when the receive path fails, and when it is back.
	Receiving(bool)
}

// Receiver runs an adapter's receive path. Only that path proves a channel healthy.
type Receiver struct {
	Adapter chat.Adapter
	Flow    Flow
	Log     *slog.Logger
	// Report is told each change: a failure, or nil once messages can arrive.
	Report func(error)
	// Reset drops kept-alive connections, so the next attempt starts afresh.
	Reset func()
}

// Within runs attempt under ConnectTimeout, even if it ignores its context.
func Within[T any](ctx context.Context, attempt func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, ConnectTimeout, fmt.Errorf("no answer within %s; check the network and the proxy", ConnectTimeout))
	defer cancel()
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		value, err := attempt(ctx)
		done <- outcome{value, err}
	}()
	var o outcome
	select {
	case o = <-done:
	case <-ctx.Done():
		o.err = ctx.Err()
	}
	if o.err != nil && ctx.Err() != nil {
		o.err = context.Cause(ctx)
	}
	return o.value, o.err
}

// Passing reports whether a failure to connect may go away by itself.
func Passing(err error) bool {
	fault := chat.Classify(err).Fault
	return fault != chat.Unauthorized && fault != chat.Refused
}

// Pacer spaces attempts to connect.
type Pacer struct{ backoff *backoff.ExponentialBackOff }

// NewPacer starts at a quarter of a second and ends at 12. With its jitter and an
// attempt that hangs, a bot is then back within 30 seconds of an outage's end.
func NewPacer() Pacer {
	b := backoff.NewExponentialBackOff()
	b.InitialInterval, b.MaxInterval = 250*time.Millisecond, 12*time.Second
	return Pacer{b}
}

// Wait pauses as long as the failure calls for, and reports whether to go on.
func (p Pacer) Wait(ctx context.Context, failure error) bool {
	pause := max(p.backoff.NextBackOff(), chat.Classify(failure).Wait)
	if !Passing(failure) {
		pause = refusedPause
	}
	return routines.Sleep(ctx, pause)
}

var errHandOver = errors.New("the connection was handed over")

// Run receives for a connected account until ctx is done.
func (r Receiver) Run(ctx context.Context, account string) {
	in := &inbox{Receiver: r, account: account}
	pacer, quick := NewPacer(), false
	for ctx.Err() == nil {
		began := time.Now()
		err := in.receive(ctx)
		steady := time.Since(began) > steadyAfter
		if steady {
			pacer = NewPacer()
		}
		switch {
		case ctx.Err() != nil:
		case err != nil:
			in.fail(err)
			r.Reset()
			pacer.Wait(ctx, err)
		case quick && !steady: // Routine hand-overs do not come in a row.
			pacer.Wait(ctx, errHandOver)
		}
		quick = !steady
	}
}

// inbox is chat.Inbox for one account.
type inbox struct {
	Receiver
	account string

	mu      sync.Mutex
	cursor  string
	failure string
}

func (in *inbox) receive(ctx context.Context) error {
	cursor, err := in.Flow.Cursor(in.account)
	if err != nil {
		return err
	}
	in.mu.Lock()
	in.cursor = cursor
	in.mu.Unlock()
	return in.Adapter.Receive(ctx, in)
}

func (in *inbox) Accept(ctx context.Context, batch chat.Batch) error {
	if err := in.Flow.Accept(ctx, in.account, batch); err != nil {
		return fmt.Errorf("store a message: %w", err)
	}
	if batch.Cursor != "" {
		in.mu.Lock()
		defer in.mu.Unlock()
		in.cursor = batch.Cursor
	}
	return nil
}

func (in *inbox) Cursor() string {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.cursor
}

func (in *inbox) Alive() {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.failure != "" {
		in.failure = ""
		in.Log.Info("receiving again")
		in.Flow.Receiving(true)
		in.Report(nil)
	}
}

func (in *inbox) fail(err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if err.Error() != in.failure {
		in.failure = err.Error()
		in.Log.Warn("not receiving; reconnecting", "error", err)
		in.Flow.Receiving(false)
		in.Report(err)
	}
}
