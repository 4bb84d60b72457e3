package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	maxButtons = 25
	maxLabel   = 75
	// lookBack is how old a thread's message may be, to be recognised as already sent.
	lookBack = time.Hour
)

// block is a block or one of its elements.
type block struct {
	Type     string     `json:"type"`
	Text     *blockText `json:"text,omitempty"`
	Elements []block    `json:"elements,omitempty"`
	Action   string     `json:"action_id,omitempty"`
	Command  string     `json:"value,omitempty"`
}

type blockText struct {
	Type string `json:"type"`
	Text string `json:"text"`
	// Verbatim keeps Slack from making mentions of words.
	Verbatim bool `json:"verbatim,omitempty"`
}

// mark is a message's metadata, by which an unconfirmed part is found again.
type mark struct {
	Type    string `json:"event_type"`
	Payload struct {
		Key string `json:"key"`
	} `json:"event_payload"`
}

// content is a part as arguments. Its text has "<" and "&" escaped, even if Plain.
func content(conversation string, part chat.Part) url.Values {
	arguments := url.Values{"channel": {conversation}, "text": {part.Text}, "parse": {"none"}, "mrkdwn": {strconv.FormatBool(!part.Plain)}}
	if len(part.Buttons) == 0 {
		return arguments
	}
	section := block{Type: "section", Text: &blockText{Type: "mrkdwn", Text: part.Text, Verbatim: true}}
	if part.Plain {
		section.Text = &blockText{Type: "plain_text", Text: part.Text}
	}
	actions := block{Type: "actions"}
	for i, button := range part.Buttons[:min(len(part.Buttons), maxButtons)] {
		label := &blockText{Type: "plain_text", Text: fmt.Sprintf("%.*s", maxLabel, button.Label)}
		actions.Elements = append(actions.Elements, block{Type: "button", Text: label, Action: strconv.Itoa(i), Command: button.Command})
	}
	arguments.Set("blocks", string(wire.Encode([]block{section, actions})))
	return arguments
}

// conversation finds the one behind a target, and opens a direct one if need be.
func (a *adapter) conversation(ctx context.Context, to chat.Target) (string, error) {
	if to.Group || to.Handle != "" || isDirect(string(to.Chat)) {
		return cmp.Or(to.Handle, string(to.Chat)), nil
	}
	var opened struct {
		Channel struct {
			ID string `json:"id"`
		} `json:"channel"`
	}
	err := a.api.call(ctx, "conversations.open", url.Values{"users": {string(to.Chat)}}, &opened)
	return opened.Channel.ID, wire.AsRetryable(err)
}

func (a *adapter) Send(ctx context.Context, to chat.Target, part chat.Part) (chat.MessageID, error) {
	conversation, err := a.conversation(ctx, to)
	if err != nil {
		return "", err
	}
	arguments := content(conversation, part)
	// This also keeps Slack from fetching an address that an agent wrote.
	arguments.Set("unfurl_links", "false")
	arguments.Set("unfurl_media", "false")
	if to.Thread != "" {
		arguments.Set("thread_ts", string(to.Thread))
	}
	if part.Key != "" {
		m := mark{Type: "chanfleet_part"}
		m.Payload.Key = part.Key
		arguments.Set("metadata", string(wire.Encode(m)))
		if part.Unconfirmed {
			if id, err := a.findSent(ctx, conversation, to.Thread, m); id != "" || err != nil {
				return id, err
			}
		}
	}
	var sent struct {
		ID chat.MessageID `json:"ts"`
	}
	err = a.api.call(ctx, "chat.postMessage", arguments, &sent)
	return sent.ID, err
}

// findSent looks for a mark among the latest messages, and returns "" for none.
func (a *adapter) findSent(ctx context.Context, conversation string, thread chat.ThreadID, wanted mark) (chat.MessageID, error) {
	method, arguments := "conversations.history", url.Values{"channel": {conversation}, "include_all_metadata": {"true"}, "limit": {"200"}}
	if thread != "" { // which is listed oldest first
		method = "conversations.replies"
		arguments.Set("ts", string(thread))
		arguments.Set("oldest", strconv.FormatInt(time.Now().Add(-lookBack).Unix(), 10))
	}
	var latest struct {
		Messages []struct {
			ID   chat.MessageID  `json:"ts"`
			Mark json.RawMessage `json:"metadata"` // other apps' can have any shape
		} `json:"messages"`
	}
	// Where the app may not read, a part shown twice is better than none.
	if err := a.api.call(ctx, method, arguments, &latest); err != nil && chat.Classify(err).Fault != chat.Refused {
		return "", wire.AsRetryable(err)
	}
	for _, m := range latest.Messages {
		if found := (mark{}); json.Unmarshal(m.Mark, &found) == nil && found == wanted {
			return m.ID, nil
		}
	}
	return "", nil
}

func (a *adapter) Edit(ctx context.Context, to chat.Target, id chat.MessageID, part chat.Part) error {
	conversation, err := a.conversation(ctx, to)
	if err != nil {
		return err
	}
	if part.Preview {
		if err := a.previews.Update(""); err != nil {
			return err
		}
	}
	arguments := content(conversation, part)
	arguments.Set("ts", string(id))
	arguments.Set("blocks", cmp.Or(arguments.Get("blocks"), "[]"))
	return a.api.call(ctx, "chat.update", arguments, nil)
}

func (a *adapter) Remove(ctx context.Context, to chat.Target, id chat.MessageID) error {
	conversation, err := a.conversation(ctx, to)
	if err != nil {
		return err
	}
	err = a.api.call(ctx, "chat.delete", url.Values{"channel": {conversation}, "ts": {string(id)}}, nil)
	if wire.HasCode(err, "message_not_found") {
		return nil
	}
	return err
}
