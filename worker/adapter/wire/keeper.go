package wire

import (
	"context"
	"time"

	"github.com/chanfleet/chanfleet/worker/chat"
)

const storeTimeout = 10 * time.Second

// Keeper stores messages that the platform may never send again. What the inbox
// refuses stays in memory for the next call, so the caller stops reading until a
// call succeeds. Only Receive uses it, and the zero value is ready.
type Keeper struct{ unstored []chat.Envelope }

// Accept offers the envelopes, after any that were refused before. It does so even
// when ctx is done: a message that was read while stopping has no second chance.
func (k *Keeper) Accept(ctx context.Context, inbox chat.Inbox, envelopes ...chat.Envelope) error {
	if k.unstored = append(k.unstored, envelopes...); len(k.unstored) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	if err := inbox.Accept(ctx, chat.Batch{Envelopes: k.unstored}); err != nil {
		return err
	}
	k.unstored = nil
	return nil
}
