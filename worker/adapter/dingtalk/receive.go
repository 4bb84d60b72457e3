package dingtalk

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	messageTopic = "/v1.0/im/bot/messages/get"
	cardTopic    = "/v1.0/card/instances/callback"
)

type frame struct {
	Headers struct {
		Topic     string `json:"topic"`
		MessageID string `json:"messageId"`
	} `json:"headers"`
	// Data is JSON.
	Data string `json:"data"`
}

type ack struct {
	Code    int               `json:"code"`
	Headers map[string]string `json:"headers"`
	Message string            `json:"message"`
	Data    string            `json:"data"`
}

func (a *adapter) Receive(ctx context.Context, inbox chat.Inbox) error {
	// DingTalk does not promise to repeat a message that was not acknowledged.
	if err := a.keeper.Accept(ctx, inbox); err != nil {
		return err
	}
	socket, err := a.api.dial(ctx)
	if err != nil {
		return err
	}
	inbox.Alive()
	return socket.Run(ctx, wire.Loop{
		Timing:    a.timing,
		KeepAlive: socket.Ping,
		Handle:    func(ctx context.Context, raw []byte) error { return a.handle(ctx, socket, inbox, raw) },
	})
}

func (a *api) dial(ctx context.Context) (*wire.Socket, error) {
	type subscription struct {
		Type  string `json:"type"`
		Topic string `json:"topic"`
	}
	request := struct {
		ClientID      string         `json:"clientId"`
		ClientSecret  string         `json:"clientSecret"`
		Agent         string         `json:"ua"`
		Subscriptions []subscription `json:"subscriptions"`
	}{a.clientID, a.secret, "chanfleet", []subscription{{"CALLBACK", messageTopic}, {"CALLBACK", cardTopic}}}
	var gateway struct {
		Endpoint string `json:"endpoint"`
		Ticket   string `json:"ticket"`
	}
	if err := a.signIn(ctx, "/v1.0/gateway/connections/open", request, &gateway); err != nil {
		return nil, err
	}
	socket, _, err := wire.Dial(ctx, a.http, gateway.Endpoint+"?ticket="+url.QueryEscape(gateway.Ticket))
	return socket, err
}

// handle acknowledges a frame once whatever it brought is stored.
func (a *adapter) handle(ctx context.Context, socket *wire.Socket, inbox chat.Inbox, raw []byte) error {
	var f frame
	if err := json.Unmarshal(raw, &f); err != nil {
		a.log.Warn("skipped a frame that is not DingTalk's", "error", err)
		return nil
	}
	answer := ack{
		Code: http.StatusOK, Message: "OK", Data: `{"response":{}}`,
		Headers: map[string]string{"messageId": f.Headers.MessageID, "contentType": "application/json"},
	}
	switch f.Headers.Topic {
	case "disconnect":
		return wire.ErrHandOver
	case "ping":
		answer.Data = f.Data
	default:
		envelope, err := a.read(ctx, f)
		if err == nil {
			err = a.keeper.Accept(ctx, inbox, envelope)
		}
		if errors.Is(err, wire.ErrUnreadable) {
			a.log.Warn("skipped a frame", "topic", f.Headers.Topic, "error", err)
		} else if err != nil {
			return err
		}
	}
	return socket.WriteJSON(ctx, answer)
}

func (a *adapter) read(ctx context.Context, f frame) (chat.Envelope, error) {
	switch f.Headers.Topic {
	case messageTopic:
		return readMessage(f.Data)
	case cardTopic:
		return a.readPress(ctx, chat.MessageID(f.Headers.MessageID), f.Data)
	}
	return chat.Envelope{}, fmt.Errorf("%w: unknown topic", wire.ErrUnreadable)
}
