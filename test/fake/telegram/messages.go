package telegram

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	maxText       = 4096
	maxCaption    = 1024
	maxButtonData = 64
)

// admit finds where a call writes, if the bot may write there now.
func (s *Server) admit(c call) (fake.Place, *refusal) {
	id := c.values["chat_id"]
	in := fake.Place{Chat: chat.ID(id), Thread: chat.ThreadID(c.values["message_thread_id"]), Group: integer(id) < 0}
	if to, ok := s.moved.Load(in.Chat); ok {
		refused := badRequest("group chat was upgraded to a supergroup chat")
		refused.parameters = Fields{"migrate_to_chat_id": integer(to.(chat.ID))}
		return in, refused
	}
	switch {
	case integer(id) == 0:
		return in, badRequest("chat not found")
	case in.Thread == "1":
		return in, badRequest("message thread not found")
	case s.options.NeedsContact && !in.Group && !slices.ContainsFunc(s.Since(0), func(e fake.Event) bool { return e.In.Chat == in.Chat }):
		return in, &refusal{status: http.StatusForbidden, description: "Forbidden: bot can't initiate conversation with a user"}
	case s.options.GroupLimit && in.Group:
		if wait := s.perGroup.Take(id); wait > 0 {
			return in, tooMany(wait)
		}
		return in, nil
	case !s.options.FloodControl:
		return in, nil
	}
	wait := s.perChat.Take(id)
	if wait == 0 && in.Group {
		wait = s.perGroup.Take(id)
	}
	if wait == 0 {
		wait = s.perBot.Take("")
	}
	if wait > 0 {
		return in, tooMany(wait)
	}
	return in, nil
}

// compose reads a message whose text is in the named parameter.
func (s *Server) compose(c call, field string, limit int) (fake.Message, *refusal) {
	m := fake.Message{Source: c.values[field], Text: c.values[field], Silent: c.values["disable_notification"] == "true"}
	var err error
	if strings.EqualFold(c.values["parse_mode"], "html") {
		if m.Text, err = visible(m.Source); err != nil {
			return m, badRequest("can't parse entities: " + err.Error())
		}
	}
	if field == "text" && strings.TrimSpace(m.Text) == "" {
		return m, badRequest("message text is empty")
	}
	if units(m.Text) > limit {
		return m, badRequest("message is too long")
	}
	if m.Buttons, err = buttons(cmp.Or(c.values["reply_markup"], "{}")); err != nil {
		return m, badRequest(err.Error())
	}
	var reply struct {
		ID json.Number `json:"message_id"`
	}
	if json.Unmarshal([]byte(cmp.Or(c.values["reply_parameters"], "{}")), &reply) != nil {
		return m, badRequest("can't parse reply parameters JSON object")
	}
	m.ReplyTo = chat.MessageID(reply.ID)
	var refused *refusal
	m.In, refused = s.admit(c)
	return m, refused
}

func (s *Server) sendMessage(c call) (any, *refusal) {
	m, refused := s.compose(c, "text", maxText)
	if refused != nil {
		return nil, refused
	}
	m, _ = s.Post(m)
	return own(m), nil
}

func (s *Server) find(c call) (fake.Message, bool) {
	m, ok := s.Find(chat.MessageID(c.values["message_id"]))
	return m, ok && string(m.In.Chat) == c.values["chat_id"]
}

func (s *Server) editMessageText(c call) (any, *refusal) {
	next, refused := s.compose(c, "text", maxText)
	m, ok := s.find(c)
	switch {
	case refused != nil:
		return nil, refused
	case !ok:
		return nil, badRequest("message to edit not found")
	case m.Source == next.Source && slices.Equal(m.Buttons, next.Buttons):
		return nil, badRequest("message is not modified")
	}
	s.Edit(m.ID, func(shown *fake.Message) {
		shown.Text, shown.Source, shown.Buttons = next.Text, next.Source, next.Buttons
		m = *shown
	})
	return own(m), nil
}

func (s *Server) deleteMessage(c call) (any, *refusal) {
	if m, ok := s.find(c); !ok || !s.Delete(m.ID) {
		return nil, badRequest("message to delete not found")
	}
	return true, nil
}

func buttons(markup string) (found []chat.Button, err error) {
	var keyboard struct {
		Rows [][]struct {
			Text string `json:"text"`
			Data string `json:"callback_data"`
		} `json:"inline_keyboard"`
	}
	if json.Unmarshal([]byte(markup), &keyboard) != nil {
		return nil, errors.New("can't parse reply keyboard markup JSON object")
	}
	for _, key := range slices.Concat(keyboard.Rows...) {
		if key.Data == "" || len(key.Data) > maxButtonData {
			return nil, errors.New("BUTTON_DATA_INVALID")
		}
		found = append(found, chat.Button{Label: key.Text, Command: key.Data})
	}
	return found, nil
}

// visible is what a reader sees of Telegram's HTML: only its tags, properly nested.
func visible(source string) (string, error) {
	known := strings.Fields("b strong i em u ins s strike del span tg-spoiler a tg-emoji code pre blockquote")
	decoder := xml.NewDecoder(strings.NewReader(strings.ReplaceAll(source, " expandable>", ">")))
	var text strings.Builder
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return text.String(), nil
		} else if err != nil {
			return "", err
		}
		switch token := token.(type) {
		case xml.CharData:
			text.Write(token)
		case xml.StartElement:
			if !slices.Contains(known, token.Name.Local) {
				return "", fmt.Errorf("unsupported start tag %q", token.Name.Local)
			}
		case xml.EndElement:
		default:
			return "", errors.New("unsupported start tag")
		}
	}
}
