package telegram

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"time"

	"github.com/PaulSonOfLars/gotgbot/v2"
	"golang.org/x/sync/errgroup"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// Receive keeps no cursor. A poll's offset confirms what the one before it stored,
// and Telegram repeats whatever is unconfirmed.
func (a *adapter) Receive(ctx context.Context, inbox chat.Inbox) error {
	var answers errgroup.Group
	answers.SetLimit(100) // one poll's worth
	defer func() { _ = answers.Wait() }()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	// The first poll does not wait, so that it proves the path at once.
	updates, err := a.poll(ctx, 0, 0)
	if says(err, "webhook is active") {
		a.log.Warn("removing the bot's webhook in order to poll; its pending messages are kept")
		if _, err = a.bot.DeleteWebhookWithContext(ctx, nil); err == nil {
			updates, err = a.poll(ctx, 0, 0)
		}
	}
	for idle := wire.NewIdler(a.timing.Poll); err == nil; {
		inbox.Alive()
		page := a.read(updates)
		if len(page.envelopes) > 0 {
			if err := inbox.Accept(ctx, chat.Batch{Envelopes: page.envelopes}); err != nil {
				return fmt.Errorf("store updates: %w", err)
			}
		}
		for _, id := range page.presses {
			answers.Go(func() error { a.answerPress(ctx, id); return nil })
		}
		began := time.Now()
		if updates, err = a.poll(ctx, page.offset, a.timing.Poll); len(updates) > 0 {
			idle.Reset()
		} else if err == nil {
			err = idle.Rest(ctx, began)
		}
	}
	return wire.AsRetryable(err)
}

// poll leaves the updates undecoded, so that a bad one cannot take the rest down.
func (a *adapter) poll(ctx context.Context, offset int64, hold time.Duration) ([]json.RawMessage, error) {
	seconds := int64(math.Ceil(hold.Seconds()))
	params := map[string]any{"timeout": seconds, "allowed_updates": []string{"message", "edited_message", "callback_query"}}
	if offset != 0 {
		params["offset"] = offset
	}
	deadline := &gotgbot.RequestOpts{Timeout: time.Duration(seconds)*time.Second + a.timing.Silence}
	result, err := a.bot.RequestWithContext(ctx, "getUpdates", params, deadline)
	if err != nil {
		return nil, err
	}
	var updates []json.RawMessage
	if err := json.Unmarshal(result, &updates); err != nil {
		return nil, fmt.Errorf("getUpdates: %w", err)
	}
	return updates, nil
}

// page is what one poll brought.
type page struct {
	envelopes []chat.Envelope
	presses   []string
	// offset confirms the page. After an empty one it is 0: IDs start again at
	// random after a quiet week, and an old offset could then discard new updates.
	offset int64
}

func (a *adapter) read(updates []json.RawMessage) (p page) {
	for _, raw := range updates {
		var update update
		err := json.Unmarshal(raw, &update) // It reads what it can, so the ID too.
		p.offset = max(p.offset, update.UpdateID+1)
		if err != nil {
			a.log.Warn("skipping an update that cannot be read", "update", update.UpdateID, "error", err)
			continue
		}
		if update.CallbackQuery != nil {
			p.presses = append(p.presses, update.CallbackQuery.ID)
		}
		envelope, skip := translate(&update, &a.bot.User)
		// A group has many kinds of notice, so there only a reply to the bot counts.
		if skip == noContent && (!envelope.Reply.Group || envelope.Mentioned) {
			envelope.Unread = unreadKinds(raw)
		}
		if skip == "" || len(envelope.Unread) > 0 {
			p.envelopes = append(p.envelopes, envelope)
		} else {
			a.log.Debug("skipping an update", "update", update.UpdateID, "reason", skip)
		}
	}
	return p
}

// answerPress ends the spinner on a button. Nothing else depends on it.
func (a *adapter) answerPress(ctx context.Context, id string) {
	if _, err := a.bot.AnswerCallbackQueryWithContext(ctx, id, nil); err != nil && ctx.Err() == nil {
		a.log.Debug("a button press was not answered", "error", err)
	}
}
