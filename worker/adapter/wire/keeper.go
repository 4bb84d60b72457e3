package wire

import (
	"context"
	"time"

	"github.com/chanfleet/chanfleet/worker/chat"
)

const storeTimeout = 10 * time.Second

// Store offers a batch to the inbox, even when ctx is done: a message that was read
// while stopping may have no second chance.
func Store(ctx context.Context, inbox chat.Inbox, batch chat.Batch) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	return inbox.Accept(ctx, batch)
}

// Keeper stores messages that the platform may never send again. What the inbox
// refuses stays in memory for the next call, so the caller stops reading until a
// call succeeds. Only Receive uses it, and the zero value is ready.
type Keeper struct{ unstored []chat.Envelope }

// Accept stores the envelopes as Store does, after any that were refused before.
func (k *Keeper) Accept(ctx context.Context, inbox chat.Inbox, envelopes ...chat.Envelope) error {
	if k.unstored = append(k.unstored, envelopes...); len(k.unstored) == 0 {
		return nil
	}
	if err := Store(ctx, inbox, chat.Batch{Envelopes: k.unstored}); err != nil {
		return err
	}
	k.unstored = nil
	return nil
}
