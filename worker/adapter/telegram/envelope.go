package telegram

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"github.com/chanfleet/chanfleet/worker/chat"
)

// cutText is the length from which a text may be a piece of a longer one. Apps cut
// at a paragraph or word, so a piece can be well short of the limit.
const cutText = maxText * 3 / 4

// translate returns an update's envelope, or else the reason to skip it.
func translate(update *gotgbot.Update, me *gotgbot.User) (e chat.Envelope, skip string) {
	m := update.Message
	switch {
	case update.CallbackQuery != nil:
		return press(update.CallbackQuery)
	case m == nil:
		return e, "neither a message nor a press"
	case m.MigrateToChatId != 0:
		return moved(m.Chat.Id, m.MigrateToChatId), ""
	case m.MigrateFromChatId != 0:
		return moved(m.MigrateFromChatId, m.Chat.Id), ""
	case m.From == nil && m.SenderChat == nil:
		return e, "no sender"
	}
	return message(m, me)
}

// moved gives the notices in the old and the new chat one ID, so that one counts.
func moved(from, to int64) chat.Envelope {
	return chat.Envelope{
		ID:        "moved:" + decimal[chat.MessageID](from),
		Reply:     chat.Target{Chat: decimal[chat.ID](to), Group: true},
		MovedFrom: decimal[chat.ID](from),
	}
}

func press(query *gotgbot.CallbackQuery) (e chat.Envelope, skip string) {
	under, whole := query.Message.(gotgbot.Message)
	if !whole {
		// Of a deleted message only the chat is known, and in a forum that is not enough.
		if query.Message == nil || query.Message.GetChat().IsForum {
			return e, "a press with no place to answer"
		}
		under.Chat = query.Message.GetChat()
	}
	from := person(&query.From)
	return chat.Envelope{
		ID:     chat.MessageID("press:" + query.Id),
		Sender: from, Reply: place(&under, from), ChatName: under.Chat.Title,
		Text: query.Data, Pressed: true, Mentioned: true,
	}, ""
}

func message(m *gotgbot.Message, me *gotgbot.User) (e chat.Envelope, skip string) {
	units, entities := utf16.Encode([]rune(cmp.Or(m.Text, m.Caption))), m.Entities
	if m.Text == "" {
		entities = m.CaptionEntities
	}
	said := address(units, entities, me)
	e = chat.Envelope{
		ID: decimal[chat.MessageID](m.MessageId), Sender: author(m), ChatName: m.Chat.Title,
		Text: cmp.Or(said.text, describe(m)), Mentioned: said.toUs, Attachments: attachments(m),
		Partial: m.MediaGroupId != "" || len(units) >= cutText,
	}
	e.Reply = place(m, e.Sender)
	e.Reply.ReplyTo = e.ID
	if m.Date != 0 {
		e.Sent = time.Unix(m.Date, 0)
	}
	if said.toOther && e.Reply.Group {
		return e, "a command for another bot"
	}
	if e.Text == "" && len(e.Attachments) == 0 && !said.toUs {
		return e, "no text or file"
	}
	if earlier := repliedTo(m); earlier != nil {
		if earlier.From != nil && earlier.From.Id == me.Id {
			e.Mentioned = true
		} else { // A reply is how a group hands over a file that is already there.
			e.Attachments = append(e.Attachments, attachments(earlier)...)
		}
		if text := cmp.Or(earlier.Text, earlier.Caption); text != "" {
			e.Quote = &chat.Quote{Author: author(earlier).Name, Text: text}
		}
	}
	if m.Quote != nil { // the passage that the sender selected
		e.Quote = cmp.Or(e.Quote, &chat.Quote{})
		e.Quote.Text = m.Quote.Text
	}
	return e, ""
}

// repliedTo ignores a topic's opening notice, to which all its messages seem to reply.
func repliedTo(m *gotgbot.Message) *gotgbot.Message {
	earlier := m.ReplyToMessage
	if earlier == nil || earlier.ForumTopicCreated != nil || m.IsTopicMessage && earlier.MessageId == m.MessageThreadId {
		return nil
	}
	return earlier
}

func place(m *gotgbot.Message, from chat.Sender) chat.Target {
	to := chat.Target{Chat: decimal[chat.ID](m.Chat.Id), Group: m.Chat.Type != gotgbot.ChatTypePrivate, User: from.ID}
	// Outside topics, the thread ID only names a chain of replies.
	if m.IsTopicMessage && m.MessageThreadId > generalTopic {
		to.Thread = decimal[chat.ThreadID](m.MessageThreadId)
	}
	return to
}

func author(m *gotgbot.Message) chat.Sender {
	switch {
	case m.SenderChat != nil:
		// From is then a placeholder that all anonymous senders share.
		return chat.Sender{ID: decimal[chat.UserID](m.SenderChat.Id), Name: m.SenderChat.Title, Bot: m.IsAutomaticForward}
	case m.From != nil:
		return person(m.From)
	}
	return chat.Sender{}
}

func person(u *gotgbot.User) chat.Sender {
	return chat.Sender{ID: decimal[chat.UserID](u.Id), Name: strings.TrimSpace(u.FirstName + " " + u.LastName), Bot: u.IsBot}
}

// describe puts into words what has neither text nor file.
func describe(m *gotgbot.Message) string {
	switch {
	case m.Sticker != nil:
		return m.Sticker.Emoji
	case m.Location != nil:
		return fmt.Sprintf("Location: %v, %v", m.Location.Latitude, m.Location.Longitude)
	case m.Contact != nil:
		return fmt.Sprintf("Contact: %s, %s", m.Contact.FirstName, m.Contact.PhoneNumber)
	case m.RichMessage != nil:
		return m.RichMessage.PlainText()
	}
	return ""
}
