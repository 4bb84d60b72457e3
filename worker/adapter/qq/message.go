package qq

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// quoteMessage is the kind of message whose first element is the one that it replies to.
const quoteMessage = 103

type message struct {
	ID     chat.MessageID `json:"id"`
	Type   int            `json:"message_type"`
	Group  chat.ID        `json:"group_openid"`
	Author struct {
		User   chat.UserID `json:"user_openid"`
		Member chat.UserID `json:"member_openid"`
		Name   string      `json:"username"`
		Bot    bool        `json:"bot"`
	} `json:"author"`
	Content  string `json:"content"`
	Sent     string `json:"timestamp"`
	Mentions []struct {
		ID     string `json:"id"`
		Member string `json:"member_openid"`
		Scope  string `json:"scope"`
		Us     bool   `json:"is_you"`
	} `json:"mentions"`
	Attachments []attachment `json:"attachments"`
	Elements    []struct {
		Content     string       `json:"content"`
		Attachments []attachment `json:"attachments"`
	} `json:"msg_elements"`
}

type attachment struct {
	URL  string `json:"url"`
	Name string `json:"filename"`
	// Kind is a MIME type, "file" or "voice".
	Kind       string `json:"content_type"`
	Size       int64  `json:"size"`
	WAV        string `json:"voice_wav_url"`
	Transcript string `json:"asr_refer_text"`
}

func readMessage(data json.RawMessage, mentioned bool) (*chat.Envelope, error) {
	var m message
	if err := wire.Decode(data, &m); err != nil {
		return nil, err
	}
	e, err := address(m.ID, m.Group, chat.Sender{ID: cmp.Or(m.Author.Member, m.Author.User), Name: m.Author.Name, Bot: m.Author.Bot})
	if err != nil {
		return nil, err
	}
	e.Reply.ReplyTo, e.Reply.Handle = m.ID, messageHandle+string(m.ID)
	e.Text, e.Mentioned = m.Content, mentioned
	e.Sent, _ = time.Parse(time.RFC3339, m.Sent) // a message is worth more than its date
	for _, named := range m.Mentions {
		if id := cmp.Or(named.Member, named.ID); named.Us && named.Scope != "all" {
			e.Text, e.Mentioned = strings.NewReplacer("<@"+id+">", "", "<@!"+id+">", "").Replace(e.Text), true
		}
	}
	e.Text = strings.TrimSpace(e.Text)
	for _, file := range m.Attachments {
		if e.Text == "" && file.Transcript != "" {
			e.Text, e.Spoken = file.Transcript, true
		} else {
			e.Attachments = append(e.Attachments, file.refer())
		}
	}
	if m.Type != 0 && m.Type != quoteMessage && e.Text == "" && len(e.Attachments) == 0 {
		e.Unread = []string{fmt.Sprint("message_type ", m.Type)}
	}
	if m.Type == quoteMessage && len(m.Elements) > 0 {
		addQuote(e, m.Elements[0].Content, m.Elements[0].Attachments)
	}
	return e, nil
}

func addQuote(e *chat.Envelope, text string, attachments []attachment) {
	var files []chat.Attachment
	for _, file := range attachments {
		if text = cmp.Or(text, file.Transcript); file.Transcript == "" {
			files = append(files, file.refer())
		}
	}
	if e.Attachments = append(e.Attachments, wire.Quoted(files)...); text != "" {
		e.Quote = &chat.Quote{Text: text}
	}
}

// refer uses the file's signed link, which needs no token.
func (a attachment) refer() chat.Attachment {
	file := chat.Attachment{Ref: a.URL, Name: a.Name, Size: a.Size}
	if a.WAV != "" { // the original is SILK, which little else can read
		file = chat.Attachment{Ref: a.WAV, Name: "voice.wav", MIME: "audio/wav"}
	} else if strings.Contains(a.Kind, "/") {
		file.MIME = a.Kind
	}
	file.Voice = a.Kind == "voice"
	if !strings.HasPrefix(file.Ref, "http") {
		file.Ref = "https://" + strings.TrimPrefix(file.Ref, "//")
	}
	return file
}
