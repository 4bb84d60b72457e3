package weixin

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// contexts stores each person's newest context token. Every send uses that one,
// whichever message it answers, because only it has sends left.
type contexts struct {
	state   chat.State
	account string
}

type contextToken struct {
	Token  string `json:"token"`
	SentMs int64  `json:"sentMs"`
}

func (c contexts) key(person chat.ID) string { return "context/" + c.account + "/" + string(person) }

// newest is the zero value for someone who has not written.
func (c contexts) newest(ctx context.Context, person chat.ID) (known contextToken, err error) {
	stored, err := c.state.Get(ctx, c.key(person))
	if err == nil && stored != nil {
		err = json.Unmarshal(stored, &known)
	}
	if err != nil {
		return known, fmt.Errorf("read the context token: %w", err)
	}
	return known, nil
}

// offer stores a token, unless it comes from the repeat of an older message.
func (c contexts) offer(ctx context.Context, person chat.ID, offered contextToken) error {
	known, err := c.newest(ctx, person)
	if err == nil && (offered == known || offered.SentMs < known.SentMs) {
		return nil
	}
	return c.state.Put(ctx, c.key(person), wire.Encode(offered))
}
