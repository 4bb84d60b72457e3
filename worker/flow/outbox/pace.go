package outbox

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/store"
)

const (
	// bestEffortPerSecond leaves most of an account's allowance to replies.
	bestEffortPerSecond = 10
	// leastPause stands in when a platform limits us and names no wait.
	leastPause = time.Second
	pausesKey  = "outbox.pauses"
)

// ErrNotNow is BestEffort's answer when the chat has no allowance to spare.
var ErrNotNow = errors.New("the chat is paused or has replies waiting")

// Request is a call to the adapter for a chat's present address.
type Request func(context.Context, chat.Target) error

// BestEffort makes a disposable request, such as a preview or a typing signal, within
// the allowance that replies leave. A limit that it meets binds replies too.
func (o *Outbox) BestEffort(ctx context.Context, to chat.Target, request Request) error {
	if !o.idle(to.Chat) || !o.bestEffort.Allow() {
		return ErrNotNow
	}
	return o.request(ctx, to, request)
}

// BestEffortRetrying is for a request that should be made in the end, such as removing a
// preview. It waits until the chat's replies are out, and outlasts an outage.
func (o *Outbox) BestEffortRetrying(ctx context.Context, to chat.Target, request Request) error {
	pace := backoff.NewExponentialBackOff()
	pace.InitialInterval, pace.MaxInterval = 20*time.Millisecond, 5*time.Second
	return routines.Retry(ctx, func() error {
		if !o.idle(to.Chat) {
			return ErrNotNow
		}
		return o.request(ctx, to, request)
	}, func(err error) bool { return chat.Classify(err).Fault != chat.Refused }, backoff.WithBackOff(pace), backoff.WithMaxElapsedTime(time.Hour))
}

func (o *Outbox) idle(id chat.ID) bool {
	o.mu.Lock()
	busy := o.queues[id] != nil
	o.mu.Unlock()
	return routines.Closed(o.connected) && !busy && o.pauseLeft(id) <= 0
}

func (o *Outbox) request(ctx context.Context, to chat.Target, request Request) error {
	ctx, cancel := routines.WithGrace(ctx, StopGrace, sendTimeout)
	defer cancel()
	err := request(ctx, o.address(to))
	if err != nil {
		if failure := chat.Classify(err); failure.Fault == chat.Limited {
			o.pause(to.Chat, failure.Wait)
		}
	}
	return err
}

func (o *Outbox) pauseLeft(id chat.ID) time.Duration {
	o.mu.Lock()
	defer o.mu.Unlock()
	if until, ok := o.pauses[id]; ok {
		return time.Until(until)
	}
	return 0
}

// pause is stored, since the platform's clock does not restart with the worker.
func (o *Outbox) pause(id chat.ID, wait time.Duration) {
	if wait <= 0 {
		wait = leastPause
	}
	now := time.Now()
	o.mu.Lock()
	maps.DeleteFunc(o.pauses, func(_ chat.ID, until time.Time) bool { return until.Before(now) })
	if until := now.Add(wait); until.After(o.pauses[id]) {
		o.pauses[id] = until
	}
	o.mu.Unlock()
	_ = o.env.WriteRetrying(func(tx *store.Tx) error {
		o.mu.Lock()
		pauses, err := json.Marshal(o.pauses)
		o.mu.Unlock()
		if err != nil {
			return err
		}
		return tx.SetState(o.env.Channel, pausesKey, pauses)
	})
}

func (o *Outbox) loadPauses(tx *store.Tx) error {
	pauses, err := tx.State(o.env.Channel, pausesKey)
	if err != nil || pauses == nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return json.Unmarshal(pauses, &o.pauses)
}
