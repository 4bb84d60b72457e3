package dingtalk

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const groupConversation = "2"

type message struct {
	ID               chat.MessageID `json:"msgId"`
	Kind             string         `json:"msgtype"`
	Created          int64          `json:"createAt"`
	Conversation     chat.ID        `json:"conversationId"`
	ConversationType string         `json:"conversationType"`
	Title            string         `json:"conversationTitle"`
	// StaffID is empty for someone outside the app's organisation.
	StaffID        chat.UserID `json:"senderStaffId"`
	SenderID       chat.UserID `json:"senderId"`
	SenderName     string      `json:"senderNick"`
	BotID          chat.UserID `json:"chatbotUserId"`
	Mentioned      bool        `json:"isInAtList"`
	Webhook        string      `json:"sessionWebhook"`
	WebhookExpires int64       `json:"sessionWebhookExpiredTime"`
	Content        content     `json:"content"`
	Text           struct {
		Content string         `json:"content"`
		Replied *nestedMessage `json:"repliedMsg"`
	} `json:"text"`
}

func readMessage(data string) (chat.Envelope, error) {
	var m message
	if err := wire.Decode([]byte(data), &m); err != nil {
		return chat.Envelope{}, err
	}
	sender := cmp.Or(m.StaffID, m.SenderID)
	e := chat.Envelope{
		ID: m.ID, Sender: chat.Sender{ID: sender, Name: m.SenderName}, ChatName: m.Title, Mentioned: m.Mentioned,
		Reply: chat.Target{Chat: chat.ID(sender), User: sender, ReplyTo: m.ID, Handle: newHandle(m.Webhook, m.WebhookExpires)},
	}
	if m.ConversationType == groupConversation {
		e.Reply.Chat, e.Reply.Group = m.Conversation, true
		// DingTalk takes the mention out of a plain text, but leaves it in a rich one.
		if rich := m.Content.RichText; len(rich) > 0 && strings.HasPrefix(rich[0].Text, "@") {
			rich[0].Text = strings.TrimLeftFunc(rich[0].Text, func(r rune) bool { return !unicode.IsSpace(r) })
		}
	}
	if m.Created > 0 {
		e.Sent = time.UnixMilli(m.Created)
	}
	e.Text, e.Attachments = m.Content.read(m.Kind)
	e.Text, e.Spoken = cmp.Or(strings.TrimSpace(m.Text.Content), e.Text), m.Content.Recognition != ""
	m.Content.addRecord(&e)
	if m.Kind != "text" && m.Kind != "richText" && e.Text == "" && len(e.Attachments) == 0 && len(e.Forwarded) == 0 {
		e.Unread = []string{m.Kind}
	}
	if replied := cmp.Or(m.Text.Replied, m.Content.Replied); replied != nil {
		text, files := replied.Content.read(replied.Kind)
		if text != "" {
			e.Quote = &chat.Quote{Author: replied.author(), Text: text}
		}
		e.Attachments = append(e.Attachments, wire.Quoted(files)...)
		replied.Content.addRecord(&e)
		e.Mentioned = e.Mentioned || m.BotID != "" && replied.SenderID == m.BotID
	}
	if e.ID == "" || sender == "" || e.Reply.Chat == "" {
		return e, fmt.Errorf("%w: a message with no ID, sender or chat", wire.ErrUnreadable)

	}
	return e, nil
}
