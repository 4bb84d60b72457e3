package wecom

import (
	"regexp"
	"time"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	maxText    = 20480 // bytes
	maxButtons = 6
	replyLife  = 24 * time.Hour
	streamLife = 6 * time.Minute
)

type message struct {
	Chat     chat.ID `json:"chatid"`
	ChatType int     `json:"chat_type"`
	Msgtype  string
	Markdown struct{ Content string }
	Stream   struct {
		ID      chat.MessageID
		Content string
		Finish  bool
	}
	Card        card `json:"template_card"`
	Image, File struct {
		ID string `json:"media_id"`
	}
}

type card struct {
	Type    string                       `json:"card_type"`
	Task    chat.MessageID               `json:"task_id"`
	Title   struct{ Title string }       `json:"main_title"`
	Buttons []struct{ Text, Key string } `json:"button_list"`
}

func (s *Server) respond(request string, m message) answer {
	stored, known := s.requests.Load(request)
	if !known {
		return answer{Code: 846605, Message: "invalid req_id"}
	}
	asked, op := stored.(fake.Event), fake.Send
	if _, shown := s.Find(m.Stream.ID); shown {
		op = fake.Edit
	}
	return s.attempt(op, asked.In.Chat, func() answer {
		if s.Expired(asked.Seq) || time.Since(asked.At) > replyLife {
			return answer{Code: 846604, Message: "websocket request expired"}
		}
		return s.show(asked.In, m)
	})
}

func (s *Server) push(m message) answer {
	in := fake.Place{Chat: m.Chat, Group: m.ChatType == 2}
	return s.attempt(fake.Send, in.Chat, func() answer {
		_, written := s.contacts.Load(in)
		switch {
		case m.Msgtype == "stream":
			return invalid("msgtype")
		case !written:
			return refusal(fake.RateLimit) // WeCom has one code for both
		case in.Group && s.options.NoGroupPush:
			return answer{Code: 600039, Message: "device type not support"}
		}
		return s.show(in, m)
	})
}

func (s *Server) show(in fake.Place, m message) answer {
	if s.options.BeforeSend != nil {
		s.options.BeforeSend()
	}
	if s.options.FloodControl && (s.perMinute.Take(string(in.Chat)) > 0 || s.perHour.Take(string(in.Chat)) > 0) {
		return refusal(fake.RateLimit)
	}
	shown, valid := fake.Message{In: in}, false
	switch m.Msgtype {
	case "stream":
		return s.stream(in, m)
	case "markdown":
		valid = setText(&shown, m.Markdown.Content)
	case "template_card":
		valid = s.setCard(&shown, m.Card)
	case "image":
		shown.File, valid = s.uploaded(m.Msgtype, m.Image.ID)
	case "file":
		shown.File, valid = s.uploaded(m.Msgtype, m.File.ID)
	}
	if !valid {
		return invalid(m.Msgtype)
	}
	s.Post(shown)
	return ok(nil)
}

func setText(m *fake.Message, markdown string) bool {
	m.Source, m.Text = markdown, fake.MarkdownText(markdown)
	return markdown != "" && len(markdown) <= maxText
}

func (s *Server) setCard(m *fake.Message, c card) bool {
	m.ID, m.Text = c.Task, c.Title.Title
	keys := map[string]bool{}
	for _, button := range c.Buttons {
		keys[button.Key] = true
		m.Buttons = append(m.Buttons, chat.Button{Label: button.Text, Command: button.Key})
	}
	_, used := s.tasks.LoadOrStore(c.Task, true)
	wellNamed, _ := regexp.MatchString(`^[\w@-]{1,128}$`, string(c.Task))
	return c.Type == "button_interaction" && wellNamed && !used && m.Text != "" &&
		len(keys) == len(c.Buttons) && len(keys) > 0 && len(keys) <= maxButtons
}

func (s *Server) stream(in fake.Place, m message) answer {
	next := fake.Message{ID: m.Stream.ID, In: in}
	earlier, shown := s.Find(next.ID)
	_, finished := s.finished.Load(next.ID)
	switch {
	case next.ID == "" || !setText(&next, m.Stream.Content):
		return invalid("stream")
	case finished || shown && time.Since(earlier.At) > streamLife:
		return answer{Code: 846608, Message: "stream message update expired"}
	case shown:
		s.Edit(next.ID, func(m *fake.Message) { m.Source, m.Text = next.Source, next.Text })
	default:
		s.Post(next)
	}
	if m.Stream.Finish {
		s.finished.Store(next.ID, true)
	}
	return ok(nil)
}
