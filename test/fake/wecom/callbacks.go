package wecom

import (
	"maps"
	"strconv"
	"strings"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// SayWith is Say with some members of the callback replaced.
func (s *Server) SayWith(in fake.Inbound, fields Fields) chat.MessageID {
	return s.Push(fake.Event{Inbound: in, Native: fields})
}

func callback(cmd, request string, body any) Fields {
	return Fields{"cmd": cmd, "headers": headers{request}, "body": body}
}

// deliver reports whether the event is dealt with.
func (s *Server) deliver(socket *fake.Socket, e fake.Event) bool {
	request := "request" + strconv.Itoa(e.Seq)
	body := Fields{"msgid": e.ID, "aibotid": BotID, "chattype": "single", "from": Fields{"userid": e.From.ID}}
	if e.In.Group {
		body["chattype"], body["chatid"] = "group", e.In.Chat
	}
	switch {
	case e.Garbled:
		return socket.Write([]string{"not a frame"}) && socket.Write(callback("aibot_msg_callback", request, "not a message"))
	case e.Under != nil:
		body["msgtype"], body["create_time"] = "event", e.At.Unix()
		body["event"] = Fields{
			"eventtype":           "template_card_event",
			"template_card_event": Fields{"card_type": "button_interaction", "event_key": e.Button.Command, "task_id": e.Under.ID},
		}
		return socket.Write(callback("aibot_event_callback", request, body))
	case e.In.Group && !e.Mention:
		return true
	}
	maps.Copy(body, s.content(e.Inbound))
	if e.Quote != nil {
		body["quote"] = text(e.Quote.Text)
	}
	native, _ := e.Native.(Fields)
	maps.Copy(body, native)
	s.requests.Store(request, e)
	s.contacts.Store(e.In, true)
	return socket.Write(callback("aibot_msg_callback", request, body))
}

func text(content string) Fields {
	return Fields{"msgtype": "text", "text": Fields{"content": content}}
}

func (s *Server) content(in fake.Inbound) Fields {
	if in.UnknownKind {
		return Fields{"msgtype": "hologram", "hologram": Fields{}}
	}
	if in.In.Group {
		in.Text = "@" + BotName + " " + in.Text
	}
	var items []Fields
	if in.Text != "" || len(in.Files) == 0 {
		items = append(items, text(in.Text))
	}
	for _, file := range in.Files {
		kind := "file"
		if strings.HasPrefix(file.MIME, "image/") {
			kind = "image"
		}
		items = append(items, Fields{"msgtype": kind, kind: s.link(file)})
	}
	if len(items) == 1 {
		return items[0]
	}
	return Fields{"msgtype": "mixed", "mixed": Fields{"msg_item": items}}
}
