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

// voiceMessage is a flag of a message.
const voiceMessage = 1 << 13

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
	Flags     int        `json:"flags"`
	Embeds    []embed    `json:"embeds"`
	Stickers  []struct{} `json:"sticker_items"`
	Poll      *struct{}  `json:"poll"`
	RepliedTo *message   `json:"referenced_message"`
	Forwarded []struct {
		Message message `json:"message"`
	} `json:"message_snapshots"`
}

// embed is how bots and webhooks write, such as an alert or a failed build.
type embed struct {
	Title       string `json:"title"`
	URL         string `json:"url"`
	Description string `json:"description"`
	Fields      []struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	} `json:"fields"`
}

// readMessage returns nil for a message that holds nothing for the bot.
func (e *events) readMessage(ctx context.Context, data json.RawMessage, edit bool) (*chat.Envelope, error) {
	var m message
	if err := wire.Decode(data, &m); err != nil {
		return nil, err
	}
	blank := m.Content == "" && len(m.Attachments) == 0 && len(m.Forwarded) == 0
	forOthers := m.Guild != "" && len(m.Roles) == 0 && (m.RepliedTo == nil || m.RepliedTo.Author.ID != e.me)
	// An update with no time of editing is Discord's own, such as a link's preview.
	if blank && (forOthers || edit) || edit && m.Edited == "" || m.Author.ID == e.me || m.Type != ordinaryMessage && m.Type != replyMessage {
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
			envelope.Attachments = append(envelope.Attachments, wire.Quoted(earlier.files())...)
		}
		envelope.Quote = &chat.Quote{ID: earlier.ID, Author: earlier.Author.sender(nil).Name, Text: earlier.words()}
	}
	for _, forwarded := range m.Forwarded {
		envelope.Attachments = append(envelope.Attachments, forwarded.Message.files()...)
		envelope.Forwarded = append(envelope.Forwarded, chat.Quote{Text: forwarded.Message.words()}) // Discord does not name the author.
	}
	envelope.Unread = e.unread(&m, blank)
	if edit {
		*envelope = wire.AsEdit(*envelope, m.Edited)
	}
	return envelope, nil
}

func (e *events) unread(m *message, blank bool) []string {
	switch {
	case len(m.Stickers) > 0:
		return []string{"sticker"}
	case m.Poll != nil:
		return []string{"poll"}
	case blank && m.Guild != "" && !e.readsAll:
		return []string{e.language.T("Discord hides its text unless it mentions me, and my role of the same name does not count")}
	case blank:
		return []string{e.language.T("an unknown kind")}
	}
	return nil
}

// words is the text of a message, with that of its embeds.
func (m *message) words() string {
	lines := []string{m.Content}
	for _, card := range m.Embeds {
		lines = append(lines, card.Title, card.Description)
		for _, field := range card.Fields {
			lines = append(lines, field.Name+": "+field.Value)
		}
		if !strings.Contains(m.Content, card.URL) {
			lines = append(lines, card.URL)
		}
	}
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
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
		files = append(files, chat.Attachment{Ref: file.URL, Name: file.Name, MIME: file.MIME, Size: file.Size, Voice: m.Flags&voiceMessage != 0})
	}
	return files
}
