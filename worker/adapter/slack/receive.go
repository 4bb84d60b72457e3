package slack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

type frame struct {
	Type    string          `json:"type"`
	ID      string          `json:"envelope_id"`
	Reason  string          `json:"reason"`
	Payload json.RawMessage `json:"payload"`
}

func (a *adapter) Receive(ctx context.Context, inbox chat.Inbox) error {
	// Slack repeats a message only three times, and a press never.
	if err := a.keeper.Accept(ctx, inbox); err != nil {
		return err
	}
	address, err := a.api.socketURL(ctx)
	if err != nil {
		return err
	}
	socket, _, err := wire.Dial(ctx, a.api.http, address)
	if err != nil {
		return err
	}
	handle := func(ctx context.Context, raw []byte) error {
		id, err := a.take(ctx, inbox, raw)
		if err != nil || id == "" {
			return err
		}
		return socket.WriteJSON(ctx, map[string]string{"envelope_id": id})
	}
	return socket.Run(ctx, wire.Loop{Timing: a.timing, KeepAlive: socket.Ping, Handle: handle})
}

// take stores what a frame brought, and returns the ID to acknowledge, if any.
func (a *adapter) take(ctx context.Context, inbox chat.Inbox, raw []byte) (string, error) {
	var f frame
	if err := json.Unmarshal(raw, &f); err != nil {
		a.log.Warn("skipped a frame that is not Slack's", "error", err)
		return "", nil
	}
	var envelopes []chat.Envelope
	var unreadable error
	switch f.Type {
	case "hello":
		inbox.Alive()
	case "disconnect":
		return "", disconnected(f.Reason)
	case "events_api":
		envelopes, unreadable = a.reader.event(ctx, f.Payload)
	case "interactive":
		envelopes, unreadable = a.reader.presses(ctx, f.Payload)
	default:
		unreadable = errors.New("an unknown kind")
	}
	if errors.Is(unreadable, errAskAgain) {
		a.log.Warn("left a message for Slack to repeat", "error", unreadable)
		return "", nil
	}
	if unreadable != nil {
		a.log.Warn("skipped a frame", "type", f.Type, "error", unreadable)
	}
	return f.ID, a.keeper.Accept(ctx, inbox, envelopes...)
}

func disconnected(reason string) error {
	switch reason {
	case "warning", "refresh_requested":
		return wire.ErrHandOver
	case "link_disabled":
		return &chat.Error{Fault: chat.Refused, Err: errors.New("the app's Socket Mode is off: turn it on at api.slack.com/apps")}
	}
	return fmt.Errorf("the socket was ended by Slack: %s", reason)
}
