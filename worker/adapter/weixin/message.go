package weixin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// Values of message.Type and message.State.
const (
	fromPerson = 1
	fromBot    = 2
	finished   = 2
)

// Values of item.Type.
const (
	textItem  = 1
	imageItem = 2
	fileItem  = 4
	videoItem = 5
)

// message has the same shape in both directions.
type message struct {
	ID       digits `json:"message_id,omitempty"`
	From     string `json:"from_user_id"`
	To       string `json:"to_user_id"`
	Group    string `json:"group_id,omitempty"`
	ClientID string `json:"client_id"`
	SentMs   int64  `json:"create_time_ms,omitempty"`
	Type     int    `json:"message_type"`
	State    int    `json:"message_state"`
	Context  string `json:"context_token,omitempty"`
	Items    []item `json:"item_list"`
}

type item struct {
	Type  int        `json:"type"`
	ID    digits     `json:"msg_id,omitempty"`
	Text  *content   `json:"text_item,omitempty"`
	Image *content   `json:"image_item,omitempty"`
	Voice *content   `json:"voice_item,omitempty"`
	File  *content   `json:"file_item,omitempty"`
	Video *content   `json:"video_item,omitempty"`
	Ref   *reference `json:"ref_msg,omitempty"`
}

// content has the members of all kinds of item.
type content struct {
	// Text is also the transcript of a voice message.
	Text   string `json:"text,omitempty"`
	Media  media  `json:"media,omitzero"`
	HexKey string `json:"aeskey,omitempty"`
	Name   string `json:"file_name,omitempty"`
	// Length counts plain bytes, and the two sizes encrypted ones.
	Length    digits `json:"len,omitempty"`
	ImageSize int    `json:"mid_size,omitempty"`
	VideoSize int    `json:"video_size,omitempty"`
}

// reference is a quote. Newer phones give only the quoted message's ID.
type reference struct {
	ID    digits `json:"svr_id"`
	Title string `json:"title"`
	Item  item   `json:"message_item"`
}

// digits is a number, often beyond 2^53, that may come with or without quotes.
type digits string

func (d *digits) UnmarshalJSON(raw []byte) error {
	if raw[0] == '"' {
		return json.Unmarshal(raw, (*string)(d))
	}
	return json.Unmarshal(raw, (*json.Number)(d))
}

func (i *item) words() string {
	if said := cmp.Or(i.Text, i.Voice); said != nil {
		return said.Text
	}
	return ""
}

// envelope translates an inbound message, and remembers it for later quotes.
func (a *adapter) envelope(m *message) chat.Envelope {
	e := chat.Envelope{
		ID:     chat.MessageID(cmp.Or(string(m.ID), m.ClientID)),
		Sender: chat.Sender{ID: chat.UserID(m.From)},
		Reply:  chat.Target{Chat: chat.ID(m.From), User: chat.UserID(m.From)},
	}
	if m.SentMs > 0 {
		e.Sent = time.UnixMilli(m.SentMs)
	}
	var lines []string
	var quoted *reference
	for _, it := range m.Items {
		words, files := it.words(), it.attachments()
		if words != "" {
			lines, e.Spoken = append(lines, words), it.Voice != nil
		} else if len(files) == 0 && it.Type != textItem {
			e.Unread = append(e.Unread, fmt.Sprint("type ", it.Type))
		}
		e.Attachments, quoted = append(e.Attachments, files...), cmp.Or(quoted, it.Ref)
	}
	e.Text = strings.Join(lines, "\n")
	a.recent.add(remembered{e.Reply.Chat, e.ID, e.Text, slices.Clone(e.Attachments)})
	if quoted != nil {
		a.addQuote(&e, quoted)
	}
	return e
}

func (a *adapter) addQuote(e *chat.Envelope, ref *reference) {
	id := chat.MessageID(cmp.Or(ref.ID, ref.Item.ID))
	known := a.recent.find(e.Reply.Chat, id)
	files := ref.Item.attachments()
	if len(files) == 0 {
		files = slices.Clone(known.files)
	}
	e.Quote = &chat.Quote{ID: id, Text: cmp.Or(ref.Item.words(), known.text, ref.Title)}
	e.Attachments = append(e.Attachments, wire.Quoted(files)...)
	if e.Quote.Text == "" && len(files) == 0 {
		e.Unread = append(e.Unread, a.language.T("the quoted message"))
	}
}
