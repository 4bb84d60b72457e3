package wecom

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/chanfleet/chanfleet/worker/chat"
)

type callback struct {
	content
	ID       chat.MessageID `json:"msgid"`
	Bot      string         `json:"aibotid"`
	Chat     chat.ID        `json:"chatid"`
	ChatType string         `json:"chattype"`
	Created  int64          `json:"create_time"`
	From     struct {
		User chat.UserID `json:"userid"`
	} `json:"from"`
	Quote content `json:"quote"`
	Event struct {
		Type string `json:"eventtype"`
		// WeCom's own libraries disagree on which of the two places has the key.
		Key  string `json:"event_key"`
		Card struct {
			Key string `json:"event_key"`
		} `json:"template_card_event"`
	} `json:"event"`
}

type content struct {
	Kind  string   `json:"msgtype"`
	Text  words    `json:"text"`
	Voice words    `json:"voice"`
	Image download `json:"image"`
	File  download `json:"file"`
	Video download `json:"video"`
	Mixed struct {
		Items []content `json:"msg_item"`
	} `json:"mixed"`
}

type words struct {
	Content string `json:"content"`
}

type download struct {
	URL string `json:"url"`
	Key string `json:"aeskey"`
}

// read assumes the usual format of a kind of file, since WeCom names none.
func (c content) read() (text string, files []chat.Attachment) {
	add := func(d download, name, mime string) {
		if d.URL != "" {
			files = append(files, chat.Attachment{Ref: d.Key + " " + d.URL, Name: name, MIME: mime})
		}
	}
	add(c.Image, "image.jpg", "image/jpeg")
	add(c.Video, "video.mp4", "video/mp4")
	add(c.File, "", "") // Its download tells its name.
	text = cmp.Or(c.Text.Content, c.Voice.Content)
	for _, item := range c.Mixed.Items {
		more, moreFiles := item.read()
		text, files = strings.TrimSpace(text+"\n"+more), append(files, moreFiles...)
	}
	return text, files
}

// unread lists the kinds from which read takes nothing.
func (c content) unread() (kinds []string) {
	for _, item := range c.Mixed.Items {
		kinds = append(kinds, item.unread()...)
	}
	if text, files := c.read(); text == "" && len(files) == 0 && !slices.Contains([]string{"", "text", "mixed"}, c.Kind) {
		kinds = append(kinds, c.Kind)
	}
	return kinds
}

// read returns nil for an event that needs no answer.
func (o options) read(f frame) (*chat.Envelope, error) {
	var c callback
	if err := json.Unmarshal(f.Body, &c); err != nil {
		return nil, err
	}
	e := &chat.Envelope{
		ID: c.ID, Sender: chat.Sender{ID: c.From.User},
		Reply: chat.Target{Chat: chat.ID(c.From.User), User: c.From.User},
	}
	if c.ChatType == "group" {
		e.Reply.Chat, e.Reply.Group, e.Mentioned = c.Chat, true, true // a group delivers only mentions
	}
	if c.Created > 0 {
		e.Sent = time.Unix(c.Created, 0)
	}
	switch {
	case f.Name == "aibot_msg_callback":
		e.Reply.ReplyTo, e.Reply.Handle = c.ID, f.Headers.Request
		o.readMessage(c, e)
	case f.Name != "aibot_event_callback":
		return nil, errors.New("unknown command")
	case c.Event.Type == "disconnected_event":
		return nil, errEvicted
	case c.Event.Type == "template_card_event":
		// An event's request ID takes no replies, so the target has no handle.
		e.Text, e.Pressed, e.Mentioned = cmp.Or(c.Event.Card.Key, c.Event.Key), true, true
	default:
		return nil, nil
	}
	switch {
	case c.Bot != o.BotID:
		return nil, fmt.Errorf("it is for the robot %q", c.Bot)
	case e.ID == "" || e.Sender.ID == "" || e.Reply.Chat == "":
		return nil, errors.New("it has no ID, sender or chat")

	}
	return e, nil
}

func (o options) readMessage(c callback, e *chat.Envelope) {
	e.Text, e.Attachments = c.read()
	e.Spoken, e.Unread = c.Voice.Content != "", append(c.unread(), c.Quote.unread()...)
	if e.Reply.Group {
		e.Text = withoutMention(e.Text, o.BotName)
	}
	quoted, files := c.Quote.read()
	if quoted != "" {
		e.Quote = &chat.Quote{Text: quoted}
	}
	e.Attachments = append(e.Attachments, files...)
}

// withoutMention removes "@name", which WeCom leaves in the text unmarked. With no
// name to go by, the mention is the first word or else the last.
func withoutMention(text, name string) string {
	text = strings.TrimSpace(text)
	inWord := func(r rune) bool { return !unicode.IsSpace(r) }
	if before, after, found := strings.Cut(text, "@"+name); name != "" && found && strings.IndexFunc(after, inWord) != 0 {
		return strings.TrimSpace(before + strings.TrimSpace(after))
	}
	if strings.HasPrefix(text, "@") {
		return strings.TrimSpace(strings.TrimLeftFunc(text, inWord))
	}
	if rest := strings.TrimRightFunc(text, inWord); strings.HasPrefix(text[len(rest):], "@") {
		return strings.TrimSpace(rest)
	}
	return text
}
