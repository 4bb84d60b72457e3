package telegram

import (
	"cmp"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// cutText is the length from which a text may be a piece of a longer one. Apps cut
// at a paragraph or word, so a piece can be well short of the limit.
const cutText = maxText * 3 / 4

// noContent is the reason to skip a notice, and also what a message of an unknown kind looks like.
const noContent = "no text or file"

// generalHandle marks a target in a forum's General topic, whose messages name no topic.
const generalHandle = "general"

// translate returns an update's envelope, or else the reason to skip it.
func translate(update *update, me *gotgbot.User) (e chat.Envelope, skip string) {
	m := update.Message
	switch {
	case update.CallbackQuery != nil:
		return press(update.CallbackQuery)
	case update.EditedMessage != nil:
		return edited(update.EditedMessage, me)
	case m == nil:
		return e, "neither a message nor a press"
	case m.MigrateToChatID != 0:
		return moved(m.Chat.ID, m.MigrateToChatID), ""
	case m.MigrateFromChatID != 0:
		return moved(m.MigrateFromChatID, m.Chat.ID), ""
	case m.From == nil && m.SenderChat == nil:
		return e, "no sender"
	}
	return said(m, me)
}

// edited goes by the date and the text, since Telegram also reports changes that
// nobody made, such as a new reaction or a live location's next position.
func edited(m *message, me *gotgbot.User) (e chat.Envelope, skip string) {
	if m.EditDate == 0 || m.Text == "" && len(attachments(m)) == 0 {
		return e, "an edit of neither text nor file"
	}
	e, skip = said(m, me)
	return wire.AsEdit(e, strconv.FormatInt(m.EditDate, 10)), skip
}

// moved gives the notices in the old and the new chat one ID, so that one counts.
func moved(from, to int64) chat.Envelope {
	return chat.Envelope{
		ID:        "moved:" + decimal[chat.MessageID](from),
		Reply:     chat.Target{Chat: decimal[chat.ID](to), Group: true},
		MovedFrom: decimal[chat.ID](from),
	}
}

func press(query *callbackQuery) (e chat.Envelope, skip string) {
	under := query.Message
	// Of a deleted message only the chat is known, and in a forum that is not enough.
	if under == nil || under.Date == 0 && under.Chat.IsForum {
		return e, "a press with no place to answer"
	}
	from := person(&query.From)
	return chat.Envelope{
		ID:     chat.MessageID("press:" + query.ID),
		Sender: from, Reply: place(under, from), ChatName: under.Chat.Title,
		Text: query.Data, Pressed: true, Mentioned: true,
	}, ""
}

func said(m *message, me *gotgbot.User) (e chat.Envelope, skip string) {
	units, entities := utf16.Encode([]rune(cmp.Or(m.Text, m.Caption))), m.Entities
	if m.Text == "" {
		entities = m.CaptionEntities
	}
	words := address(units, entities, me)
	words.text = cmp.Or(words.text, describe(m))
	var forwarded []chat.Quote
	if m.ForwardOrigin != nil {
		forwarded = []chat.Quote{{Author: m.ForwardOrigin.name(), Text: cmp.Or(address(units, entities, &gotgbot.User{}).text, describe(m))}}
		words = addressed{}
	}
	e = chat.Envelope{
		ID: decimal[chat.MessageID](m.MessageID), Sender: author(m), ChatName: m.Chat.Title,
		Text: words.text, Forwarded: forwarded, Mentioned: words.toUs, Attachments: attachments(m),
		Partial: m.MediaGroupID != "" || len(units) >= cutText,
	}
	e.Reply = place(m, e.Sender)
	e.Reply.ReplyTo = e.ID
	if m.Date != 0 {
		e.Sent = time.Unix(m.Date, 0)
	}
	if words.toOther && e.Reply.Group {
		return e, "a command for another bot"
	}
	if e.Text == "" && len(e.Attachments) == 0 && !words.toUs && (forwarded == nil || forwarded[0].Text == "") {
		skip, e.Forwarded = noContent, nil
	}
	if earlier := repliedTo(m); earlier != nil {
		if earlier.From != nil && earlier.From.Id == me.Id {
			e.Mentioned = true
		} else { // A reply is how a group hands over a file that is already there.
			e.Attachments = append(e.Attachments, wire.Quoted(attachments(earlier))...)
		}
		e.Quote = &chat.Quote{
			ID: decimal[chat.MessageID](earlier.MessageID), Author: author(earlier).Name,
			Text: cmp.Or(earlier.Text, earlier.Caption, describe(earlier)),
		}
	}
	if m.Quote != nil { // the passage that the sender selected
		e.Quote = cmp.Or(e.Quote, &chat.Quote{})
		e.Quote.Text = m.Quote.Text
	}
	return e, skip
}

// repliedTo ignores a topic's opening notice, to which all its messages seem to reply.
func repliedTo(m *message) *message {
	earlier := m.ReplyToMessage
	if earlier == nil || earlier.ForumTopicCreated != nil || m.IsTopicMessage && earlier.MessageID == m.MessageThreadID {
		return nil
	}
	return earlier
}

func place(m *message, from chat.Sender) chat.Target {
	to := chat.Target{Chat: decimal[chat.ID](m.Chat.ID), Group: m.Chat.Type != gotgbot.ChatTypePrivate, User: from.ID}
	// Outside topics, the thread ID only names a chain of replies.
	if m.IsTopicMessage && m.MessageThreadID > generalTopic {
		to.Thread = decimal[chat.ThreadID](m.MessageThreadID)
	} else if m.Chat.IsForum {
		to.Handle = generalHandle
	}
	return to
}

func author(m *message) chat.Sender {
	switch {
	case m.SenderChat != nil:
		// From is then a placeholder that all anonymous senders share.
		return chat.Sender{ID: decimal[chat.UserID](m.SenderChat.ID), Name: m.SenderChat.Title, Bot: m.IsAutomaticForward}
	case m.From != nil:
		return person(m.From)
	}
	return chat.Sender{}
}

func person(u *gotgbot.User) chat.Sender {
	return chat.Sender{ID: decimal[chat.UserID](u.Id), Name: strings.TrimSpace(u.FirstName + " " + u.LastName), Bot: u.IsBot}
}
