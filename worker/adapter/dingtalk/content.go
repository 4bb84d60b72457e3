package dingtalk

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/chanfleet/chanfleet/worker/chat"
)

// content is the body of any message that is not plain text, and of a quoted one.
type content struct {
	piece
	RichText []piece `json:"richText"`
	// Replied is here when the reply itself is a rich text.
	Replied *nestedMessage `json:"repliedMsg"`
	// Link is that of a shared document's card.
	Link string `json:"biz_custom_action_url"`
	// Record holds forwarded messages. Some clients give only its Summary.
	Record  record `json:"chatRecord"`
	Summary string `json:"summary"`
}

type piece struct {
	Text string `json:"text"`
	// Quoted is where a quoted rich text has its words.
	Quoted       string `json:"content"`
	Recognition  string `json:"recognition"`
	DownloadCode string `json:"downloadCode"`
	FileName     string `json:"fileName"`
}

// nestedMessage is one that is quoted or forwarded.
type nestedMessage struct {
	Kind       string      `json:"msgType"`
	SenderID   chat.UserID `json:"senderId"`
	SenderNick string      `json:"senderNick"`
	SenderName string      `json:"senderName"`
	Content    content     `json:"content"`
}

func (m nestedMessage) author() string { return cmp.Or(m.SenderNick, m.SenderName) }

type record []nestedMessage

// UnmarshalJSON also takes the list inside a string.
func (r *record) UnmarshalJSON(raw []byte) error {
	if text := ""; json.Unmarshal(raw, &text) == nil {
		raw = []byte(text)
	}
	_ = json.Unmarshal(raw, (*[]nestedMessage)(r)) // The summary stands in for what does not fit.
	return nil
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
	return strings.TrimSpace(text + "\n" + c.Link), files
}

// addRecord passes on the forwarded messages that c holds, if any.
func (c content) addRecord(e *chat.Envelope) {
	for _, m := range c.Record {
		text, files := m.Content.read(m.Kind)
		e.Forwarded, e.Attachments = append(e.Forwarded, chat.Quote{Author: m.author(), Text: text}), append(e.Attachments, files...)
		if text == "" && len(files) == 0 {
			e.Unread = append(e.Unread, cmp.Or(m.Kind, "chatRecord"))
		}
	}
	if len(c.Record) == 0 && strings.Trim(c.Summary, "[] ") != "" {
		e.Forwarded = append(e.Forwarded, chat.Quote{Text: c.Summary})
	}
}

// attachment assumes the usual format of a kind, since DingTalk names none.
func (p piece) attachment(kind string) chat.Attachment {
	switch {
	case p.FileName != "":
		return chat.Attachment{Ref: p.DownloadCode, Name: p.FileName}
	case kind == "audio":
		return chat.Attachment{Ref: p.DownloadCode, Name: "voice.amr", MIME: "audio/amr", Voice: true}
	case kind == "video":
		return chat.Attachment{Ref: p.DownloadCode, Name: "video.mp4", MIME: "video/mp4"}
	}
	return chat.Attachment{Ref: p.DownloadCode, Name: "image.jpg", MIME: "image/jpeg"}
}
