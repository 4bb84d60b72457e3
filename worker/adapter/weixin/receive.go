package weixin

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http/httptrace"
	"time"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// maxHold bounds the server's word on how long it holds a poll.
const maxHold = 5 * time.Minute

type updates struct {
	// Messages stay undecoded, so that a bad one cannot take the rest down.
	Messages []json.RawMessage `json:"msgs"`
	Cursor   string            `json:"get_updates_buf"`
	HoldMs   int64             `json:"longpolling_timeout_ms"`
}

// Receive acknowledges a page by polling with its cursor, once both are stored.
func (a *adapter) Receive(ctx context.Context, inbox chat.Inbox) error {
	cursor, hold, idle := inbox.Cursor(), a.timing.Poll, wire.NewIdler(a.timing.Poll)
	for {
		began := time.Now()
		page, err := a.poll(ctx, cursor, hold, inbox.Alive)
		if err != nil {
			return wire.AsRetryable(err)
		}
		inbox.Alive()
		if page.HoldMs > 0 {
			hold = time.Duration(min(page.HoldMs, maxHold.Milliseconds())) * time.Millisecond
		}
		next := cmp.Or(page.Cursor, cursor)
		if len(page.Messages) > 0 || next != cursor {
			if err := a.store(ctx, inbox, page); err != nil {
				return fmt.Errorf("store updates: %w", err)
			}
		}
		if len(page.Messages) > 0 && next != cursor {
			idle.Reset()
		} else if err := idle.Rest(ctx, began); err != nil {
			return err
		}
		cursor = next
	}
}

// poll calls held once the server has kept the request for a second without
// refusing it. No poll can be made short, and status should not wait for a whole one.
func (a *adapter) poll(ctx context.Context, cursor string, hold time.Duration, held func()) (page updates, err error) {
	timeout := hold + a.timing.Silence
	proof := time.AfterFunc(2*timeout, held)
	defer proof.Stop()
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		WroteHeaders: func() {
			if proof.Stop() {
				proof.Reset(min(a.timing.Poll, time.Second))
			}
		},
	})
	err = a.api.call(ctx, "getupdates", &struct {
		signed
		Cursor string `json:"get_updates_buf"`
	}{Cursor: cursor}, &page, timeout)
	return page, err
}

// store saves the context tokens first: accepting a message releases held replies.
func (a *adapter) store(ctx context.Context, inbox chat.Inbox, page updates) error {
	batch := chat.Batch{Cursor: page.Cursor}
	tokens := map[chat.ID]contextToken{}
	for _, raw := range page.Messages {
		var m message
		if err := json.Unmarshal(raw, &m); err != nil {
			a.log.Warn("skipping a message that cannot be read", "error", err)
			continue
		}
		if m.Type != fromPerson || m.From == "" || m.Group != "" {
			a.log.Debug("skipping a message that is not from a person in a direct chat", "message", m.ID)
			continue
		}
		e := a.envelope(&m)
		if m.Context != "" && m.SentMs >= tokens[e.Reply.Chat].SentMs {
			tokens[e.Reply.Chat] = contextToken{m.Context, m.SentMs}
		}
		if e.ID == "" {
			a.log.Warn("skipping a message with no ID")
			continue
		}
		batch.Envelopes = append(batch.Envelopes, e)
	}
	for person, token := range tokens {
		if err := a.contexts.offer(ctx, person, token); err != nil {
			return err
		}
	}
	return inbox.Accept(ctx, batch)
}
