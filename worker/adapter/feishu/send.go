package feishu

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

type outgoing struct {
	To       chat.ID `json:"receive_id,omitempty"`
	Type     string  `json:"msg_type,omitempty"`
	Content  string  `json:"content"`
	Key      string  `json:"uuid,omitempty"`
	InThread bool    `json:"reply_in_thread,omitempty"`
}

func (a *adapter) Send(ctx context.Context, to chat.Target, part chat.Part) (chat.MessageID, error) {
	if part.Preview && to.Thread == "" {
		to.ReplyTo = "" // a reply would notify the person
	}
	id, err := a.deliver(ctx, to, outgoing{Type: "interactive", Content: cardOf(to, part), Key: part.Key})
	switch {
	case !wire.HasCode(err, codeNoCards) || part.Preview:
		return id, err
	case !part.Plain:
		return "", wire.Reclassify(err, chat.BadMarkup, "this chat takes no cards")
	}
	// The text names the commands of the buttons, and its <at> tags are defused.
	text := wire.Encode(map[string]string{"text": part.Text})
	return a.deliver(ctx, to, outgoing{Type: "text", Content: string(text), Key: part.Key})
}

// deliver replies to the message being answered where that tells the readers
// something, and does without if it is gone.
func (a *adapter) deliver(ctx context.Context, to chat.Target, m outgoing) (chat.MessageID, error) {
	if to.Thread != "" {
		return a.deliverInThread(ctx, to, m)
	}
	if to.Group && to.ReplyTo != "" {
		if id, err := a.post(ctx, messagePath(to.ReplyTo)+"/reply", m); !isGone(err) {
			return id, err
		}
	}
	kind := "chat_id"
	if strings.HasPrefix(string(to.Chat), "ou_") {
		kind = "open_id"
	}
	m.To = to.Chat
	return a.post(ctx, "/im/v1/messages?receive_id_type="+kind, m)
}

// deliverInThread needs some message of the thread: only a reply gets in.
func (a *adapter) deliverInThread(ctx context.Context, to chat.Target, m outgoing) (chat.MessageID, error) {
	m.InThread = true
	for _, known := range []chat.MessageID{to.ReplyTo, chat.MessageID(to.Handle)} {
		if known == "" {
			continue
		}
		if id, err := a.post(ctx, messagePath(known)+"/reply", m); !isGone(err) {
			return id, err
		}
	}
	var thread result[storedList]
	query := url.Values{"container_id_type": {"thread"}, "container_id": {string(to.Thread)}}
	if err := a.api.do(ctx, wire.Request{URL: "/im/v1/messages?" + query.Encode()}, &thread); err != nil {
		return "", fmt.Errorf("look up the thread: %w", err)
	}
	for _, found := range thread.Data.Items {
		if !found.Deleted {
			return a.post(ctx, messagePath(found.ID)+"/reply", m)
		}
	}
	return "", &chat.Error{Fault: chat.Refused, Err: errors.New("the thread has no message left to reply to")}
}

func (a *adapter) post(ctx context.Context, path string, m outgoing) (chat.MessageID, error) {
	var sent result[stored]
	if err := a.api.do(ctx, wire.Request{URL: path, JSON: m}, &sent); err != nil {
		return "", fmt.Errorf("send a message: %w", err)
	}
	if sent.Data.ID == "" {
		return "", &chat.Error{Fault: chat.Unconfirmed, Err: errors.New("send a message: the answer has no ID")}
	}
	return sent.Data.ID, nil
}

func (a *adapter) Edit(ctx context.Context, to chat.Target, id chat.MessageID, part chat.Part) error {
	return a.api.do(ctx, wire.Request{Method: http.MethodPatch, URL: messagePath(id), JSON: outgoing{Content: cardOf(to, part)}}, nil)
}

func (a *adapter) Remove(ctx context.Context, to chat.Target, id chat.MessageID) error {
	err := a.api.do(ctx, wire.Request{Method: http.MethodDelete, URL: messagePath(id)}, nil)
	if wire.Is(err, chat.Refused) && !isGone(err) { // the organisation limits recalls
		err = a.Edit(ctx, to, id, chat.Part{Text: "…", Plain: true})
	}
	if isGone(err) {
		return nil
	}
	return err
}
