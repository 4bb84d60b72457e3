package discord

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/worker/adapter/gateway"
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	intentGuilds         = 1 << 0
	intentGuildMessages  = 1 << 9
	intentDirectMessages = 1 << 12
	intentMessageContent = 1 << 15
)

// spareSessions are never used: Discord resets the token of a bot that runs out.
const spareSessions = 10

// events is Discord's gateway.Dialect.
type events struct {
	api       *api
	directory *directory
	language  lang.Language
	// me and readsAll are written by Connect.
	me       chat.UserID
	readsAll bool
}

func (e *events) Locate(ctx context.Context) (string, error) {
	var found struct {
		URL   string `json:"url"`
		Limit *struct {
			Remaining   int   `json:"remaining"`
			ResetMillis int64 `json:"reset_after"`
		} `json:"session_start_limit"`
	}
	if err := e.api.call(ctx, http.MethodGet, "/gateway/bot", nil, &found); err != nil {
		return "", err
	}
	if found.Limit != nil && found.Limit.Remaining <= spareSessions {
		return "", &chat.Error{
			Fault: chat.Limited, Wait: time.Duration(found.Limit.ResetMillis) * time.Millisecond,
			Err: errors.New("the bot has nearly used up today's gateway sessions: look for another program that keeps reconnecting it"),
		}
	}
	return found.URL, nil
}

func (e *events) Token(context.Context) (string, error) { return e.api.token, nil }

// Intents asks for message content only if it is granted, or the gateway would close.
func (e *events) Intents() int {
	intents := intentGuilds | intentGuildMessages | intentDirectMessages
	if e.readsAll {
		intents |= intentMessageContent
	}
	return intents
}

func (e *events) Closed(code int) (resumable bool, failure error) {
	switch code {
	case 4003, 4007, 4009:
		return false, nil
	case 4004:
		return true, &chat.Error{Fault: chat.Unauthorized, Err: errors.New(rejectedToken)}
	case 4010, 4011, 4012, 4013:
		return false, &chat.Error{Fault: chat.Refused, Err: fmt.Errorf("the gateway does not take this bot on one connection (close code %d)", code)}
	case 4014:
		if e.readsAll { // it was switched off while the bot ran
			e.readsAll = false
			return false, errors.New("the bot's Message Content Intent was withdrawn; going on without it")
		}
		return false, &chat.Error{Fault: chat.Refused, Err: errors.New("the gateway refused the bot's intents")}
	}
	return true, nil
}

func (e *events) Read(ctx context.Context, event gateway.Event) (gateway.Reading, error) {
	switch event.Name {
	case "MESSAGE_CREATE", "MESSAGE_UPDATE":
		envelope, err := e.readMessage(ctx, event.Data, event.Name == "MESSAGE_UPDATE")
		return gateway.Reading{Envelope: envelope}, err
	case "INTERACTION_CREATE":
		return e.readPress(ctx, event.Data)
	case "CHANNEL_UPDATE", "GUILD_ROLE_CREATE":
		e.directory.forget()
	}
	return gateway.Reading{}, nil
}

func (e *events) readPress(ctx context.Context, data json.RawMessage) (gateway.Reading, error) {
	const componentUsed, deferredUpdate = 3, 6
	var press struct {
		origin
		ID     string  `json:"id"`
		Type   int     `json:"type"`
		Token  string  `json:"token"`
		User   user    `json:"user"`
		Member *member `json:"member"`
		Data   struct {
			Command string `json:"custom_id"`
		} `json:"data"`
	}
	if err := wire.Decode(data, &press); err != nil || press.Type != componentUsed {
		return gateway.Reading{}, err
	}
	if press.Member != nil {
		press.User = press.Member.User
	}
	envelope, err := e.address(ctx, chat.MessageID(press.ID), press.origin, press.User.sender(press.Member))
	if err != nil {
		return gateway.Reading{}, err
	}
	envelope.Text, envelope.Pressed, envelope.Mentioned = press.Data.Command, true, true
	return gateway.Reading{Envelope: envelope, Then: func(ctx context.Context) error {
		path := "/interactions/" + url.PathEscape(press.ID) + "/" + url.PathEscape(press.Token) + "/callback"
		return e.api.call(ctx, http.MethodPost, path, map[string]int{"type": deferredUpdate}, nil)
	}}, nil
}

// origin is where an event happened.
type origin struct {
	Channel string `json:"channel_id"`
	Guild   string `json:"guild_id"`
}

// address begins an envelope with who wrote, and where to answer.
func (e *events) address(ctx context.Context, id chat.MessageID, in origin, from chat.Sender) (*chat.Envelope, error) {
	if id == "" || in.Channel == "" || from.ID == "" {
		return nil, fmt.Errorf("%w: no ID, channel or sender", wire.ErrUnreadable)
	}
	envelope := &chat.Envelope{ID: id, Sender: from, Reply: chat.Target{Chat: chat.ID(from.ID), User: from.ID, Handle: in.Channel}}
	if in.Guild == "" {
		return envelope, nil
	}
	found, err := e.directory.place(ctx, in.Channel)
	if err != nil {
		return nil, err
	}
	envelope.Reply, envelope.ChatName = chat.Target{Chat: found.channel, Thread: found.thread, Group: true, User: from.ID}, found.name
	return envelope, nil
}
