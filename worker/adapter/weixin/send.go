package weixin

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"

	"github.com/chanfleet/chanfleet/worker/chat"
)

func (a *adapter) Send(ctx context.Context, to chat.Target, part chat.Part) (chat.MessageID, error) {
	id, err := a.send(ctx, to, part.Key, item{Type: textItem, Text: &content{Text: part.Text}})
	a.recent.add(remembered{chat: to.Chat, id: id, text: part.Text})
	return id, err
}

// send may succeed with no ID: WeChat does not promise one.
func (a *adapter) send(ctx context.Context, to chat.Target, key string, it item) (chat.MessageID, error) {
	if to.Group {
		return "", &chat.Error{Fault: chat.Refused, Err: errors.New("a WeChat bot has only direct chats")}
	}
	used, err := a.contexts.newest(ctx, to.Chat)
	if err != nil {
		return "", err
	}
	var sent struct {
		ID digits `json:"message_id"`
	}
	err = a.api.call(ctx, "sendmessage", &struct {
		signed
		Message message `json:"msg"`
	}{Message: message{
		To: string(to.Chat), ClientID: cmp.Or(key, rand.Text()), Type: fromBot, State: finished,
		Context: used.Token, Items: []item{it},
	}}, &sent, 0)
	if err == nil {
		a.stopTyping(ctx, to.Chat)
		return chat.MessageID(sent.ID), nil
	}
	if chat.Classify(err).Fault == chat.Held {
		// If the person wrote meanwhile, the message that a hold would wait for has passed.
		if now, _ := a.contexts.newest(ctx, to.Chat); now != used {
			return "", &chat.Error{Fault: chat.Passing, Err: err}
		}
	}
	return "", err
}
