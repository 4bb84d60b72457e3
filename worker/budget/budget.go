// Package budget caps a channel's use of the agent.
package budget

import (
	"context"
	"fmt"
	"math"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/worker/outbox"
	"github.com/chanfleet/chanfleet/worker/site"
	"github.com/chanfleet/chanfleet/worker/store"
	"github.com/chanfleet/chanfleet/worker/turn"
)

// Keeper enforces one channel's budget.
type Keeper struct {
	site   site.Site
	budget config.Budget
	outbox *outbox.Outbox
	slots  *semaphore.Weighted // nil without a cap
}

// New returns a keeper.
func New(s site.Site, budget config.Budget, out *outbox.Outbox) *Keeper {
	k := &Keeper{site: s, budget: budget, outbox: out}
	if budget.ConcurrentTurns > 0 {
		k.slots = semaphore.NewWeighted(int64(budget.ConcurrentTurns))
	}
	return k
}

// Resume gives a turn that an earlier worker started its place again.
func (k *Keeper) Resume(t *turn.Turn) { k.tryTake(t) }

func (k *Keeper) tryTake(t *turn.Turn) bool {
	if k.slots == nil {
		return true
	}
	taken := k.slots.TryAcquire(1)
	if taken {
		t.Defer(func() { k.slots.Release(1) })
	}
	return taken
}

// Prepare refuses a turn whose sender has spent the hour's turns, and makes one
// wait for a free place.
func (k *Keeper) Prepare(ctx context.Context, t *turn.Turn, _ *turn.Draft) error {
	if err := k.spend(t); err != nil || k.tryTake(t) {
		return err
	}
	k.outbox.Say(t.Answer(fmt.Sprintf("All %d of this channel's places are taken. This starts when one is free.", k.budget.ConcurrentTurns)))
	if err := k.slots.Acquire(ctx, 1); err != nil {
		return err
	}
	t.Defer(func() { k.slots.Release(1) })
	return nil
}

// spend counts a turn by its key, so that one which is prepared again,
// after a reload or a steer, counts once.
func (k *Keeper) spend(t *turn.Turn) error {
	limit := k.budget.TurnsPerHour
	if limit == 0 {
		return nil
	}
	sender, key := t.Message.Sender.ID, t.Key()
	return k.site.DB.Write(func(tx *store.Tx) error {
		var spent, oldest int64
		err := tx.Row("SELECT count(*), coalesce(min(at), 0) FROM spending WHERE channel = ? AND sender = ? AND turn != ? AND at > ?",
			k.site.Channel, sender, key, time.Now().Add(-time.Hour).UnixMilli()).Scan(&spent, &oldest)
		if err != nil {
			return err
		}
		if spent >= int64(limit) {
			wait := time.Until(time.UnixMilli(oldest).Add(time.Hour))
			return turn.Refusal(fmt.Sprintf("You have used your %d turns for this hour. The next is free in %.0f min.",
				limit, math.Ceil(wait.Minutes())))
		}
		return tx.Exec("INSERT OR REPLACE INTO spending VALUES (?, ?, ?, ?)", k.site.Channel, sender, key, store.Now())
	})
}
