package qq

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/chanfleet/chanfleet/worker/adapter/gateway"
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	intentMessages = 1 << 25
	intentPresses  = 1 << 26
)

// events is QQ's gateway.Dialect.
type events struct {
	api     *api
	presses bool
}

func (e events) Locate(ctx context.Context) (string, error) {
	var found struct {
		URL string `json:"url"`
	}
	err := e.api.call(ctx, "/gateway", wire.Request{}, &found)
	return found.URL, err
}

func (e events) Token(ctx context.Context) (string, error) {
	token, err := e.api.token.Get(ctx)
	return "QQBot " + token, err
}

func (e events) Intents() int {
	if e.presses {
		return intentMessages | intentPresses
	}
	return intentMessages
}

// Closed lets a rejected token (4004) pass: the next Locate renews it, or says why not.
func (events) Closed(code int) (resumable bool, failure error) {
	refused := func(why string) error { return &chat.Error{Fault: chat.Refused, Err: errors.New(why)} }
	switch code {
	case 4013, 4014:
		return false, refused(`the bot may not receive these events: set "buttons" to false, and turn on direct and group messages at q.qq.com`)
	case 4914:
		return false, refused("the bot is not published, or has been taken down: see its page at q.qq.com")
	case 4915:
		return false, refused("QQ has banned the bot: see its page at q.qq.com")
	}
	return code != 4006 && code != 4007 && (code < 4900 || code > 4913), nil
}

func (e events) Read(_ context.Context, event gateway.Event) (gateway.Reading, error) {
	switch event.Name {
	case "C2C_MESSAGE_CREATE", "GROUP_AT_MESSAGE_CREATE", "GROUP_MESSAGE_CREATE":
		envelope, err := readMessage(event.Data, event.Name == "GROUP_AT_MESSAGE_CREATE")
		return gateway.Reading{Envelope: envelope}, err
	case "INTERACTION_CREATE":
		return e.readPress(event)
	}
	return gateway.Reading{}, nil
}

func (e events) readPress(event gateway.Event) (gateway.Reading, error) {
	const messageButton = 11
	var press struct {
		ID     chat.MessageID `json:"id"`
		Type   int            `json:"type"`
		Group  chat.ID        `json:"group_openid"`
		Member chat.UserID    `json:"group_member_openid"`
		User   chat.UserID    `json:"user_openid"`
		Data   struct {
			Resolved struct {
				Command string `json:"button_data"`
			} `json:"resolved"`
		} `json:"data"`
	}
	if err := wire.Decode(event.Data, &press); err != nil || press.Type != messageButton {
		return gateway.Reading{}, err
	}
	envelope, err := address(press.ID, press.Group, chat.Sender{ID: cmp.Or(press.Member, press.User)})
	if err != nil {
		return gateway.Reading{}, err
	}
	envelope.Text, envelope.Pressed, envelope.Mentioned = press.Data.Resolved.Command, true, true
	envelope.Reply.Handle = pressHandle + cmp.Or(event.ID, string(press.ID))
	return gateway.Reading{Envelope: envelope, Then: func(ctx context.Context) error {
		done := wire.Request{Method: http.MethodPut, JSON: map[string]int{"code": 0}}
		return e.api.call(ctx, "/interactions/"+url.PathEscape(string(press.ID)), done, nil)
	}}, nil
}

// address begins an envelope with who wrote, and where to answer.
func address(id chat.MessageID, group chat.ID, from chat.Sender) (*chat.Envelope, error) {
	if id == "" || from.ID == "" {
		return nil, fmt.Errorf("%w: no ID or sender", wire.ErrUnreadable)
	}
	to := chat.Target{Chat: cmp.Or(group, chat.ID(from.ID)), Group: group != "", User: from.ID}
	return &chat.Envelope{ID: id, Sender: from, Reply: to}, nil
}
