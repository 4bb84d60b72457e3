// Package budget caps a channel's use of the agent.
package budget

import (
	"context"
	"math"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/worker/flow/env"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Table is the package's table.
var Table = store.Table{Name: "spending", Keep: store.Day}

// Limiter enforces one channel's budget.
type Limiter struct {
	env    env.Env
	budget config.Budget
	outbox *outbox.Outbox
	slots  *semaphore.Weighted // nil without a cap
}

// New returns a limiter.
func New(s env.Env, budget config.Budget, out *outbox.Outbox) *Limiter {
	l := &Limiter{env: s, budget: budget, outbox: out}
	if budget.ConcurrentTurns > 0 {
		l.slots = semaphore.NewWeighted(int64(budget.ConcurrentTurns))
	}
	return l
}

// Resume gives a turn that an earlier worker started its place again.
func (l *Limiter) Resume(t *turn.Turn) { l.tryTake(t) }

func (l *Limiter) tryTake(t *turn.Turn) bool {
	if l.slots == nil {
		return true
	}
	taken := l.slots.TryAcquire(1)
	if taken {
		t.Defer(func() { l.slots.Release(1) })
	}
	return taken
}

// Prepare refuses a turn whose sender has spent the hour's turns, and makes one
// wait for a free place.
func (l *Limiter) Prepare(ctx context.Context, t *turn.Turn, _ *turn.Draft) error {
	if err := l.Spend(t); err != nil || l.tryTake(t) {
		return err
	}
	l.outbox.Enqueue(t.Answer(l.env.T("All %d of this channel's places are taken. This starts when one is free.", l.budget.ConcurrentTurns)))
	if err := l.slots.Acquire(ctx, 1); err != nil {
		return err
	}
	t.Defer(func() { l.slots.Release(1) })
	return nil
}

// Spend counts a turn by its key, so that one which is prepared again,
// after a reload or a steer, counts once.
func (l *Limiter) Spend(t *turn.Turn) error {
	limit := l.budget.TurnsPerHour
	if limit == 0 {
		return nil
	}
	sender, key := t.Message.Sender.ID, t.Key()
	return l.env.DB.Write(func(tx *store.Tx) error {
		var spent, oldest int64
		err := tx.Row("SELECT count(*), coalesce(min(at), 0) FROM spending WHERE channel = ? AND sender = ? AND turn != ? AND at > ?",
			l.env.Channel, sender, key, time.Now().Add(-time.Hour).UnixMilli()).Scan(&spent, &oldest)
		if err != nil {
			return err
		}
		if spent >= int64(limit) {
			wait := time.Until(time.UnixMilli(oldest).Add(time.Hour))
			return turn.Refusal(l.env.T("You have used your %d turns for this hour. The next is free in %.0f min.",
				limit, math.Ceil(wait.Minutes())))
		}
		return tx.Exec("INSERT OR REPLACE INTO spending VALUES (?, ?, ?, ?)", l.env.Channel, sender, key, store.Now())
	})
}
