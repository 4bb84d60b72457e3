package feishu

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	userPrefix   = "ou_user"
	directPrefix = "oc_direct"
	groupPrefix  = "oc_group"
	rootPrefix   = "om_root-"

	maxCardRequest = 30 << 10
	maxTextRequest = 150 << 10
	maxKey         = 50
)

// rootOf names the first message of a thread, which exists without being said.
func rootOf(in fake.Place) chat.MessageID {
	return chat.MessageID(rootPrefix + string(in.Chat) + "-" + string(in.Thread))
}

// Recall withdraws a person's message.
func (s *Server) Recall(id chat.MessageID) {
	in, _ := s.locate(id)
	s.recalled.Store(id, in)
}

// locate finds the place of anyone's message, recalled or not.
func (s *Server) locate(id chat.MessageID) (fake.Place, bool) {
	if rest, ok := strings.CutPrefix(string(id), rootPrefix); ok {
		in, thread, _ := strings.Cut(rest, "-")
		return fake.Place{Chat: chat.ID(in), Thread: chat.ThreadID(thread), Group: strings.HasPrefix(in, groupPrefix)}, true
	}
	if in, ok := s.recalled.Load(id); ok {
		return in.(fake.Place), true
	}
	if e, ok := s.Event(id); ok {
		return e.In, e.Under == nil
	}
	m, ok := s.Find(id)
	return m.In, ok
}

// unavailable is the refusal for a message that cannot be acted on, or nil.
func (s *Server) unavailable(id chat.MessageID) http.Handler {
	if _, gone := s.recalled.Load(id); gone {
		return refused(230011, "The message was withdrawn.")
	}
	if _, ok := s.locate(id); !ok {
		return refused(99992354, "not a valid open_message_id")
	}
	return nil
}

// receiver is the zero Place if the ID is not of the type that the query names.
func receiver(c call) fake.Place {
	switch kind := c.URL.Query().Get("receive_id_type"); {
	case kind == "open_id" && strings.HasPrefix(c.Receiver, userPrefix):
		return fake.Place{Chat: chat.ID(directPrefix + strings.TrimPrefix(c.Receiver, userPrefix))}
	case kind == "chat_id" && strings.HasPrefix(c.Receiver, "oc_"):
		return fake.Place{Chat: chat.ID(c.Receiver), Group: strings.HasPrefix(c.Receiver, groupPrefix)}
	}
	return fake.Place{}
}

func (s *Server) create(c call) http.Handler {
	in := receiver(c)
	if in.Chat == "" {
		return refused(230001, "invalid receive_id")
	}
	return s.post(c, fake.Message{In: in})
}

func (s *Server) reply(c call) http.Handler {
	if refusal := s.unavailable(c.id()); refusal != nil {
		return refusal
	}
	in, _ := s.locate(c.id())
	if c.InThread && in.Thread == "" {
		in.Thread = chat.ThreadID("omt_" + c.id())
	}
	return s.post(c, fake.Message{In: in, ReplyTo: c.id()})
}

func (s *Server) post(c call, m fake.Message) http.Handler {
	if refusal := s.fill(&m, c); refusal != nil {
		return refusal
	}
	if s.options.FloodControl && s.perChat.Take(string(m.In.Chat)) > 0 {
		return refused(230020, "This operation triggers the frequency limit.")
	}
	m.Key = c.Key
	m, _ = s.Post(m)
	s.kinds.LoadOrStore(m.ID, c.Type)
	return success(Fields{"message_id": m.ID, "chat_id": m.In.Chat, "msg_type": c.Type, "create_time": millis(m.At)})
}

// fill gives m the content of a call, or returns why not.
func (s *Server) fill(m *fake.Message, c call) http.Handler {
	var simple struct {
		Text  string `json:"text"`
		Image string `json:"image_key"`
		File  string `json:"file_key"`
	}
	if json.Unmarshal([]byte(c.Content), &simple) != nil || len(c.Key) > maxKey {
		return refused(230001, "Your request contains an invalid request parameter.")
	}
	if c.size > maxTextRequest || c.size > maxCardRequest && c.Type != "text" {
		return refused(230025, "The length of the message content reaches its limit.")
	}
	m.Source = c.Content
	switch c.Type {
	case "text":
		m.Text = simple.Text
	case "image":
		m.File = s.uploaded("img_", simple.Image)
	case "file":
		m.File = s.uploaded("file_", simple.File)
	case "interactive":
		shown, err := readCard(c.Content)
		if err != nil {
			return refused(230099, "Failed to create card content, ext="+err.Error())
		}
		m.Text, m.Buttons = strings.Join(shown.lines, "\n"), shown.buttons
	}
	if s.options.NoCards && c.Type == "interactive" {
		return refused(230054, "This type of message is unavailable in the group.")
	}
	if email, _ := regexp.MatchString(`\w@\w+\.\w`, m.Text); email && s.options.Audit {
		return refused(230028, "The messages do NOT pass the audit, ext=contain sensitive data: EMAIL_ADDRESS")
	}
	if m.Text == "" && m.File == nil {
		return refused(230001, "invalid message content")
	}
	return nil
}

func (s *Server) patch(c call) http.Handler {
	if refusal := s.unavailable(c.id()); refusal != nil {
		return refusal
	}
	m, _ := s.Find(c.id())
	if before, err := readCard(m.Source); err != nil || !before.editable {
		return refused(230001, "This message is NOT a shared card of this app.")
	}
	c.Type = "interactive"
	if refusal := s.fill(&m, c); refusal != nil {
		return refusal
	}
	s.Edit(m.ID, func(shown *fake.Message) { shown.Text, shown.Source, shown.Buttons = m.Text, m.Source, m.Buttons })
	return success(Fields{})
}

func (s *Server) remove(c call) http.Handler {
	if refusal := s.unavailable(c.id()); refusal != nil {
		return refusal
	}
	if _, own := s.Find(c.id()); !own || s.options.NoRecall {
		return refused(230026, "No permission to recall this message.")
	}
	s.Recall(c.id())
	s.Delete(c.id())
	return success(Fields{})
}

func (s *Server) get(c call) http.Handler {
	if refusal := s.unavailable(c.id()); refusal != nil {
		return refusal
	}
	item := Fields{"message_id": c.id(), "msg_type": "text", "body": Fields{"content": `{"text":"Topic"}`}}
	if e, ok := s.Event(c.id()); ok {
		m := inbound(e)
		item["msg_type"], item["body"] = m["message_type"], Fields{"content": m["content"]}
		item["sender"] = Fields{"id": e.From.ID, "id_type": "open_id", "sender_type": "user"}
		if e.Forward { // The messages inside follow the one that holds them.
			inner := Fields{"message_id": "om_inner", "upper_message_id": e.ID, "sender": Fields{"id": "ou_someone", "sender_type": "user"}}
			e.Forward = false
			kind, encoded := content(e.Inbound)
			inner["msg_type"], inner["body"] = kind, Fields{"content": encoded}
			return success(Fields{"items": []Fields{item, inner}})
		}
	} else if m, ok := s.Find(c.id()); ok {
		item["msg_type"], _ = s.kinds.Load(m.ID)
		if item["msg_type"] == "interactive" && c.FormValue("card_msg_content_type") != "user_card_content" {
			m.Source = `{"title":null,"elements":[[{"tag":"text","text":"请升级至最新版本客户端，以查看内容"}]]}`
		}
		item["body"], item["sender"] = Fields{"content": m.Source}, Fields{"id": AppID, "id_type": "app_id", "sender_type": "app"}
	}
	return success(Fields{"items": []Fields{item}})
}

// list knows only threads, and in them only people's messages.
func (s *Server) list(c call) http.Handler {
	if c.FormValue("container_id_type") != "thread" {
		return refused(230001, "invalid container_id_type")
	}
	items := []Fields{}
	for _, e := range s.Since(0) {
		if e.Under == nil && string(e.In.Thread) == c.FormValue("container_id") {
			_, gone := s.recalled.Load(e.ID)
			items = append(items, Fields{"message_id": e.ID, "thread_id": e.In.Thread, "deleted": gone})
		}
	}
	return success(Fields{"items": items, "has_more": false})
}
