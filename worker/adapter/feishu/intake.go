package feishu

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"

	"github.com/chanfleet/chanfleet/worker/chat"
)

// intake turns events into envelopes and stores them.
type intake struct {
	*adapter
	inbox chat.Inbox
}

func (in *intake) parse(payload []byte) (e event, ok bool) {
	if err := json.Unmarshal(payload, &e); err != nil {
		in.log.Warn("skipping an event that cannot be read", "error", err)
		return e, false
	}
	return e, true
}

// take returns nil once the event may be acknowledged: it is stored, or of no use.
func (in *intake) take(ctx context.Context, e event) error {
	var envelope chat.Envelope
	var err error
	switch e.Header.Type {
	case messageEvent:
		envelope, err = in.message(ctx, e)
	case pressEvent:
		envelope, err = press(e)
	default:
		in.log.Debug("skipping an event of another type", "type", e.Header.Type)
		return nil
	}
	if err == nil && (envelope.ID == "" || envelope.Sender.ID == "" || envelope.Reply.Chat == "") {
		err = errors.New("it has no ID, sender or chat")
	}
	switch {
	case errors.Is(err, errAskAgain):
		return err
	case err != nil:
		in.log.Warn("skipping an event", "event", e.Header.ID, "reason", err)
		return nil
	}
	if err := in.inbox.Accept(ctx, chat.Batch{Envelopes: []chat.Envelope{envelope}}); err != nil {
		return fmt.Errorf("store an event: %w", err)
	}
	in.briefed.note(&envelope)
	return nil
}

func press(e event) (chat.Envelope, error) {
	var p pressed
	if err := json.Unmarshal(e.Body, &p); err != nil {
		return chat.Envelope{}, err
	}
	value := p.Action.Value
	if value.Command == "" {
		return chat.Envelope{}, errors.New("the button is another program's")
	}
	return chat.Envelope{
		ID: e.Header.ID, Sender: chat.Sender{ID: p.Operator.OpenID}, Sent: e.Header.Created.time(),
		Text: value.Command, Pressed: true, Mentioned: true,
		Reply: chat.Target{
			Chat: p.Context.Chat, Thread: value.Thread, Group: value.Group,
			User: p.Operator.OpenID, ReplyTo: p.Context.Card, Handle: value.Root,
		},
	}, nil
}

func (in *intake) message(ctx context.Context, e event) (chat.Envelope, error) {
	var got received
	if err := json.Unmarshal(e.Body, &got); err != nil {
		return chat.Envelope{}, err
	}
	m, from := &got.Message, got.Sender.ID.OpenID
	envelope := chat.Envelope{
		ID: m.ID, Sender: chat.Sender{ID: from, Bot: got.Sender.Type != "user"}, Sent: m.Created.time(),
		Reply: chat.Target{Chat: m.Chat, Thread: m.Thread, Group: m.ChatType != "p2p", User: from, ReplyTo: m.ID},
	}
	mentions := make([]mention, len(m.Mentions))
	for i, named := range m.Mentions {
		named.own = string(named.ID.OpenID) == in.openID
		mentions[i], envelope.Mentioned = named.mention, envelope.Mentioned || named.own
	}
	if m.Type == "system" {
		return envelope, errors.New("it is a notice")
	}
	if m.Thread != "" {
		envelope.Reply.Handle = string(m.Root)
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	if m.Type == mergedForward {
		return envelope, in.addForward(ctx, &envelope)
	}
	said := readContent(m.ID, m.Type, m.Content, mentions)
	envelope.Text, envelope.Attachments, envelope.Unread = said.text, said.files, said.unread
	// Every message in a thread names the thread's first as its parent.
	if m.Parent != "" && (m.Thread == "" || m.Parent != m.Root) {
		if err := in.addQuote(ctx, &envelope, m.Parent); err != nil {
			return envelope, err
		}
	}
	if m.Thread != "" && m.Root != "" && m.Root != m.ID {
		in.addRoot(ctx, &envelope, m.Root)
	}
	return envelope, nil
}

func messagePath(id chat.MessageID) string { return "/im/v1/messages/" + url.PathEscape(string(id)) }
