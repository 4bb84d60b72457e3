package resume

import (
	"context"

	"github.com/chanfleet/chanfleet/internal/attach"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/flow/env"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Terminal keeps turns from starting while `channel attach` has their session. The daemon
// would hold them too, but as started turns, and without a word.
type Terminal struct {
	Env    env.Env
	Home   home.Home
	Outbox *outbox.Outbox
}

// Prepare waits until the turn's session is back, and tells the sender so.
func (w Terminal) Prepare(ctx context.Context, t *turn.Turn, _ *turn.Draft) error {
	slot := attach.SlotOf(w.Home, w.Env.Channel, t.Conversation.Key)
	claim := slot.Claim()
	if claim == (attach.Claim{}) {
		return nil
	}
	route, err := store.Query(w.Env.DB, func(tx *store.Tx) (conversation.Route, error) {
		return conversation.Routes(w.Env.Channel).Get(tx, t.Conversation)
	})
	if err != nil || route.Session != claim.Session {
		return err
	}
	w.Outbox.Enqueue(t.Answer(w.Env.T("This session is open in a terminal. Your messages wait until it is closed there, or /clear starts a new one.")))
	return slot.Wait(ctx, claim)
}
