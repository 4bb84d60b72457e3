package dingtalk

import (
	"cmp"
	"encoding/json"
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
		Content string `json:"content"`
		Replied *struct {
			Kind       string      `json:"msgType"`
			SenderID   chat.UserID `json:"senderId"`
			SenderName string      `json:"senderNick"`
			Content    content     `json:"content"`
		} `json:"repliedMsg"`
	} `json:"text"`
}

// content is the body of any message that is not plain text, and of a quoted one.
type content struct {
	piece
	RichText []piece `json:"richText"`
}

type piece struct {
	Text string `json:"text"`
	// Quoted is where a quoted rich text has its words.
	Quoted       string `json:"content"`
	Recognition  string `json:"recognition"`
	DownloadCode string `json:"downloadCode"`
	FileName     string `json:"fileName"`
}

// UnmarshalJSON also takes the object inside a string, and a bare text. Its shape
// varies with the client, so what does not fit is left out and the message kept.
func (c *content) UnmarshalJSON(raw []byte) error {
	type fields content
	var text string
	if json.Unmarshal(raw, &text) == nil {
		raw = []byte(text)
	}
	if json.Unmarshal(raw, (*fields)(c)) != nil && text != "" {
		c.Text = text
	}
	return nil
}

func (c content) read(kind string) (text string, files []chat.Attachment) {
	if c.Recognition != "" {
		return c.Recognition, nil // an agent has more use for the words than for the sound
	}
	for _, p := range append(c.RichText, c.piece) {
		text += cmp.Or(p.Text, p.Quoted)
		if p.DownloadCode != "" {
			files = append(files, p.attachment(kind))
		}
	}
	return strings.TrimSpace(text), files
}

// attachment assumes the usual format of a kind, since DingTalk names none.
func (p piece) attachment(kind string) chat.Attachment {
	switch {
	case p.FileName != "":
		return chat.Attachment{Ref: p.DownloadCode, Name: p.FileName}
	case kind == "audio":
		return chat.Attachment{Ref: p.DownloadCode, Name: "voice.amr", MIME: "audio/amr"}
	case kind == "video":
		return chat.Attachment{Ref: p.DownloadCode, Name: "video.mp4", MIME: "video/mp4"}
	}
	return chat.Attachment{Ref: p.DownloadCode, Name: "image.jpg", MIME: "image/jpeg"}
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
	e.Text = cmp.Or(strings.TrimSpace(m.Text.Content), e.Text)
	if replied := m.Text.Replied; replied != nil {
		text, files := replied.Content.read(replied.Kind)
		if text != "" {
			e.Quote = &chat.Quote{Author: replied.SenderName, Text: text}
		}
		e.Attachments = append(e.Attachments, files...)
		e.Mentioned = e.Mentioned || m.BotID != "" && replied.SenderID == m.BotID
	}
	switch {
	case e.ID == "" || sender == "" || e.Reply.Chat == "":
		return e, fmt.Errorf("%w: a message with no ID, sender or chat", wire.ErrUnreadable)
	case m.Kind != "text" && e.Text == "" && len(e.Attachments) == 0:
		return e, fmt.Errorf("%w: a message of type %q", wire.ErrUnreadable, m.Kind)
	}
	return e, nil
}
