package adaptertest

import (
	"context"
	"errors"
	"testing"

	api "github.com/chanfleet/chanfleet/test/fake/telegram"
	"github.com/chanfleet/chanfleet/worker/adapter/telegram"
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// hasty acknowledges a message whether or not it was stored.
type hasty struct{ chat.Adapter }

func (h hasty) Receive(ctx context.Context, inbox chat.Inbox) error {
	return h.Adapter.Receive(ctx, heedless{inbox})
}

type heedless struct{ chat.Inbox }

func (h heedless) Accept(ctx context.Context, batch chat.Batch) error {
	_ = h.Inbox.Accept(ctx, batch)
	return nil
}

func TestAcknowledgingFirstIsCaught(t *testing.T) {
	r := NewRig(t, func(config chat.Config, timing wire.Timing) (chat.Adapter, error) {
		sound, err := telegram.NewTimed(config, timing)
		return hasty{sound}, err
	}, api.Start(api.Options{}))
	r.Start()
	r.Inbox.Full.Store(true)
	if err := outlastsRefusals(r, r.Platform.Say(r.Platform.Address(1, "lose me"))); !errors.Is(err, errAckedFirst) {
		t.Errorf("got %v", err)
	}
}
