package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// cutText is the length from which a text may be a piece of a longer one: Slack
// cuts at a line or word before 4000 characters.
const cutText = 3000

// reader turns payloads into envelopes. Only Receive uses it.
type reader struct {
	// me is written by Connect.
	me       chat.UserID
	names    *names
	inThread bool
	language lang.Language
	// threads tells, by threadKey, whether one began with a mention of the bot.
	threads map[string]bool
}

type message struct {
	Type         string        `json:"type"`
	Subtype      string        `json:"subtype"`
	Conversation string        `json:"channel"`
	User         chat.UserID   `json:"user"`
	Bot          string        `json:"bot_id"`
	Text         string        `json:"text"`
	TS           string        `json:"ts"`
	Thread       chat.ThreadID `json:"thread_ts"`
	ThreadAuthor chat.UserID   `json:"parent_user_id"`
	Edited       struct {
		TS string `json:"ts"`
	} `json:"edited"`
	// Changed and Previous are the two versions in a message_changed event.
	Changed     *message     `json:"message"`
	Previous    *message     `json:"previous_message"`
	Files       []file       `json:"files"`
	Attachments []attachment `json:"attachments"`
}

// event reads a message. A mention can come both as that and as an app_mention,
// under the same ID.
func (r *reader) event(ctx context.Context, payload json.RawMessage) ([]chat.Envelope, error) {
	var callback struct {
		Event message `json:"event"`
	}
	// Other events give these names other types, and Unmarshal reads on past those.
	err := json.Unmarshal(payload, &callback)
	m := &callback.Event
	// Slack also reports its own changes, such as a link's preview, which leave the text alone.
	edit := m.Subtype == "message_changed" && m.Changed != nil && m.Previous != nil && m.Changed.Text != m.Previous.Text
	if edit {
		m.Changed.Conversation, m = m.Conversation, m.Changed
	}
	written := slices.Contains([]string{"", "file_share", "thread_broadcast", "me_message"}, m.Subtype)
	switch {
	case m.Type != "" && m.Type != "message" && m.Type != "app_mention", !written, m.User == r.me, m.Bot != "" && m.User == "":
		return nil, nil
	case err != nil:
		return nil, err
	case m.TS == "" || m.User == "" || m.Conversation == "":
		return nil, errors.New("no ID, sender or channel")
	}
	e := r.message(ctx, m)
	switch {
	case e.Reply.Group && m.Thread != "" && string(m.Thread) != m.TS && !e.Sender.Bot:
		if err := r.placeInThread(ctx, m, &e); err != nil {
			return nil, err
		}

	case e.Reply.Group && r.inThread && e.Mentioned:
		r.remember(threadKey(m.Conversation, e.Reply.Thread), true)
	}
	if edit {
		e = wire.AsEdit(e, m.Edited.TS)
	}
	return []chat.Envelope{e}, nil
}

func (r *reader) message(ctx context.Context, m *message) chat.Envelope {
	e := r.address(ctx, m.Conversation, m.Thread, m.User)
	e.ID, e.Reply.ReplyTo, e.Sender.Bot = chat.MessageID(m.TS), chat.MessageID(m.TS), m.Bot != "" || m.User == "USLACKBOT"
	if r.inThread && e.Reply.Group {
		e.Reply.Thread = cmp.Or(m.Thread, chat.ThreadID(m.TS))
	}
	if seconds, err := strconv.ParseFloat(m.TS, 64); err == nil {
		e.Sent = time.UnixMicro(int64(seconds * 1e6))
	}
	text, toUs := spell(m.Text, r.me)
	e.Text, e.Mentioned, e.Partial = command(text), toUs || m.ThreadAuthor == r.me, utf8.RuneCountInString(text) >= cutText
	addFiles(&e.Text, &e.Attachments, m.Files)
	for _, a := range m.Attachments {
		r.addAttachment(&e, a)
	}
	return e
}

func (r *reader) presses(ctx context.Context, payload json.RawMessage) (envelopes []chat.Envelope, err error) {
	var pressed struct {
		Type string `json:"type"`
		User struct {
			ID chat.UserID `json:"id"`
		} `json:"user"`
		Conversation struct {
			ID string `json:"id"`
		} `json:"channel"`
		Under struct {
			TS     chat.ThreadID `json:"ts"`
			Thread chat.ThreadID `json:"thread_ts"`
		} `json:"message"`
		Actions []struct {
			Command string `json:"value"`
			TS      string `json:"action_ts"`
		} `json:"actions"`
	}
	if err := json.Unmarshal(payload, &pressed); err != nil {
		return nil, err
	}
	if pressed.Type != "block_actions" || pressed.User.ID == "" || pressed.Conversation.ID == "" {
		return nil, errors.New("not a press of a message's button")
	}
	thread := pressed.Under.Thread
	if thread == pressed.Under.TS { // a thread grew below the message, which itself is outside
		thread = ""
	}
	for _, action := range pressed.Actions {
		e := r.address(ctx, pressed.Conversation.ID, thread, pressed.User.ID)
		e.ID, e.Text, e.Pressed, e.Mentioned = chat.MessageID("press:"+action.TS), action.Command, true, true
		envelopes = append(envelopes, e)
	}
	return envelopes, nil
}

// address begins an envelope with who wrote, and where to answer.
func (r *reader) address(ctx context.Context, conversation string, thread chat.ThreadID, from chat.UserID) chat.Envelope {
	e := chat.Envelope{
		Sender: chat.Sender{ID: from, Name: r.names.user(ctx, from)},
		Reply:  chat.Target{Chat: chat.ID(from), Thread: thread, User: from, Handle: conversation},
	}
	if !isDirect(conversation) {
		e.Reply.Chat, e.Reply.Group, e.Reply.Handle = chat.ID(conversation), true, ""
		e.ChatName = r.names.channel(ctx, conversation)
	}
	return e
}

func isDirect(conversation string) bool { return strings.HasPrefix(conversation, "D") }
