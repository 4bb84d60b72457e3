package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// The kinds of message that people write; all others are notices.
const (
	ordinaryMessage = 0
	replyMessage    = 19
)

type user struct {
	ID          chat.UserID `json:"id"`
	Username    string      `json:"username"`
	DisplayName string      `json:"global_name"`
	Bot         bool        `json:"bot"`
}

// member is a user in one server.
type member struct {
	User user   `json:"user"`
	Nick string `json:"nick"`
}

func (u user) sender(in *member) chat.Sender {
	return chat.Sender{ID: u.ID, Name: cmp.Or(cmp.Or(in, &member{}).Nick, u.DisplayName, u.Username), Bot: u.Bot}
}

type message struct {
	origin
	ID          chat.MessageID `json:"id"`
	Type        int            `json:"type"`
	Author      user           `json:"author"`
	Member      *member        `json:"member"`
	Webhook     string         `json:"webhook_id"`
	Content     string         `json:"content"`
	Sent        time.Time      `json:"timestamp"`
	Edited      string         `json:"edited_timestamp"`
	Mentions    []user         `json:"mentions"`
	Roles       []string       `json:"mention_roles"`
	Attachments []struct {
		URL  string `json:"url"`
		Name string `json:"filename"`
		MIME string `json:"content_type"`
		Size int64  `json:"size"`
	} `json:"attachments"`
	RepliedTo *message `json:"referenced_message"`
	Forwarded []struct {
		Message message `json:"message"`
	} `json:"message_snapshots"`
}

// readMessage returns nil for a message that holds nothing for the bot.
func (e *events) readMessage(ctx context.Context, data json.RawMessage, edit bool) (*chat.Envelope, error) {
	var m message
	if err := wire.Decode(data, &m); err != nil {
		return nil, err
	}
	blank := m.Content == "" && len(m.Attachments) == 0 && len(m.Forwarded) == 0
	// An update with no time of editing is Discord's own, such as a link's preview.
	if blank || edit && m.Edited == "" || m.Author.ID == e.me || m.Type != ordinaryMessage && m.Type != replyMessage {
		return nil, nil
	}
	envelope, err := e.address(ctx, m.ID, m.origin, m.Author.sender(m.Member))
	if err != nil {
		return nil, err
	}
	if envelope.Text, envelope.Mentioned, err = e.spell(ctx, &m); err != nil {
		return nil, err
	}
	envelope.Sender.Bot = m.Author.Bot || m.Webhook != ""
	envelope.Reply.ReplyTo, envelope.Sent, envelope.Attachments = m.ID, m.Sent, m.files()
	if earlier := m.RepliedTo; earlier != nil {
		if earlier.Author.ID == e.me {
			envelope.Mentioned = true
		} else { // A reply is how a group hands over a file that is already there.
			envelope.Attachments = append(envelope.Attachments, earlier.files()...)
		}
		if earlier.Content != "" {
			envelope.Quote = &chat.Quote{Author: earlier.Author.sender(nil).Name, Text: earlier.Content}
		}
	}
	for _, forwarded := range m.Forwarded {
		envelope.Attachments = append(envelope.Attachments, forwarded.Message.files()...)
		envelope.Forwarded = append(envelope.Forwarded, chat.Quote{Text: forwarded.Message.Content}) // Discord does not name the author.
	}
	if edit {
		*envelope = wire.AsEdit(*envelope, m.Edited)
	}
	return envelope, nil
}

// spell removes the mentions of the bot, and writes those of others as names. It
// goes by Discord's own lists, which leave out what only looks like a mention.
func (e *events) spell(ctx context.Context, m *message) (text string, toUs bool, err error) {
	var swaps []string
	for _, named := range m.Mentions {
		for _, tag := range []string{"<@" + string(named.ID) + ">", "<@!" + string(named.ID) + ">"} {
			if named.ID == e.me {
				swaps, toUs = append(swaps, tag+" ", "", tag, ""), true
			} else {
				swaps = append(swaps, tag, "@"+named.sender(nil).Name)
			}
		}
	}
	if len(m.Roles) > 0 {
		role, err := e.directory.role(ctx, m.Guild, e.me)
		if err != nil && !errors.Is(err, wire.ErrUnreadable) {
			return "", false, err
		}
		if tag := "<@&" + role + ">"; slices.Contains(m.Roles, role) {
			swaps, toUs = append(swaps, tag+" ", "", tag, ""), true
		}
	}
	if len(swaps) == 0 {
		return m.Content, false, nil
	}
	return strings.TrimSpace(strings.NewReplacer(swaps...).Replace(m.Content)), toUs, nil
}

// files refers to each by its signed link, which needs no token.
func (m *message) files() (files []chat.Attachment) {
	for _, file := range m.Attachments {
		files = append(files, chat.Attachment{Ref: file.URL, Name: file.Name, MIME: file.MIME, Size: file.Size})
	}
	return files
}
