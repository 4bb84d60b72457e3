// Command plugin is a complete Chanfleet plugin, for a made-up chat service that
// has three calls:
//
//	GET  /me                the bot's {"id"}
//	GET  /messages?after=N  waits up to 25 s for messages, and confirms those up to N
//	POST /messages          sends {"to", "text", "key"}, once for each key
package main

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/chanfleet/chanfleet/worker/adapter/plugin"
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

func main() { plugin.Serve(newAdapter) }

// settings are the channel's own keys.
type settings struct {
	URL   string `json:"url"`
	Token string `json:"token"`
	// TimeoutMs ends a request that gets no answer.
	TimeoutMs int `json:"timeoutMs"`
}

type adapter struct {
	chat.Config
	settings
}

func newAdapter(config chat.Config) (chat.Adapter, error) {
	a := &adapter{config, settings{TimeoutMs: 30_000}}
	if err := json.Unmarshal(config.Options, &a.settings); err != nil {
		return nil, &chat.Error{Fault: chat.Refused, Err: err}
	}
	if a.URL == "" || a.Token == "" {
		return nil, &chat.Error{Fault: chat.Refused, Err: errors.New(`set "url" and "token" in the channel's settings`)}
	}
	return a, nil
}

// Capabilities has Chanfleet turn Markdown into plain text, in parts that fit.
func (*adapter) Capabilities() chat.Capabilities {
	return chat.Capabilities{
		Format:     chat.Format{Markup: chat.PlainText, Limit: 2000, Unit: chat.Runes},
		Idempotent: true,
		Proactive:  true,
	}
}

func (a *adapter) Connect(ctx context.Context) (chat.Account, error) {
	var me struct{ ID string }
	err := a.call(ctx, "/me", nil, &me)
	return chat.Account{ID: me.ID, Name: me.ID}, err
}

// Receive returns on any failure: Chanfleet calls it again, with backoff.
func (a *adapter) Receive(ctx context.Context, inbox chat.Inbox) error {
	for query := "&wait=0"; ; query = "" { // The first poll proves the path at once.
		var page []struct {
			Seq                  int
			Kind, ID, From, Text string
		}
		// The cursor moves only when a batch is on disk, so no message is confirmed before.
		if err := a.call(ctx, "/messages?after="+url.QueryEscape(inbox.Cursor())+query, nil, &page); err != nil {
			return err
		}
		inbox.Alive()
		var batch chat.Batch
		for _, m := range page {
			batch.Cursor = strconv.Itoa(m.Seq)
			if m.Kind != "text" {
				a.Log.Warn("skipping a message", "kind", m.Kind)
				continue
			}
			batch.Envelopes = append(batch.Envelopes, chat.Envelope{
				ID:     chat.MessageID(m.ID),
				Sender: chat.Sender{ID: chat.UserID(m.From)},
				Reply:  chat.Target{Chat: chat.ID(m.From), User: chat.UserID(m.From)},
				Text:   m.Text,
			})
		}
		if err := inbox.Accept(ctx, batch); err != nil {
			return err
		}
	}
}

// Send tries once: Chanfleet retries, as the error's kind allows.
func (a *adapter) Send(ctx context.Context, to chat.Target, part chat.Part) (chat.MessageID, error) {
	var sent struct{ ID chat.MessageID }
	err := a.call(ctx, "/messages", map[string]string{"to": string(to.Chat), "text": part.Text, "key": part.Key}, &sent)
	return sent.ID, err
}

// call posts body, or gets if that is nil. wire.Do classifies failures, and the
// client in the configuration goes through the channel's proxy.
func (a *adapter) call(ctx context.Context, path string, body, answer any) error {
	_, err := wire.Do(ctx, a.HTTP, wire.Request{
		URL: a.URL + path, JSON: body, Timeout: time.Duration(a.TimeoutMs) * time.Millisecond,
		Header: http.Header{"Authorization": {"Bearer " + a.Token}},
	}, answer)
	return err
}
