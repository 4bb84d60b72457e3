package qq

import (
	"encoding/json"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/gateway"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	intentMessages = 1 << 25
	intentPresses  = 1 << 26
)

// pressPrefix starts the ID of a press's frame. A reply names that, and not the ID inside.
const pressPrefix = "INTERACTION_CREATE:"

// SayWith is Say with some members of the message replaced.
func (s *Server) SayWith(in fake.Inbound, fields Fields) chat.MessageID {
	return s.Push(fake.Event{Inbound: in, Native: fields})
}

// Answered reports whether the bot has responded to a press.
func (s *Server) Answered(press chat.MessageID) bool {
	_, done := s.answered.Load(press)
	return done
}

func (s *Server) word(e fake.Event, _ int) gateway.Dispatch {
	if e.Under != nil {
		return gateway.Dispatch{Intent: intentPresses, Name: "INTERACTION_CREATE", ID: pressPrefix + string(e.ID), Data: press(e)}
	}
	author := Fields{"id": e.From.ID, "user_openid": e.From.ID}
	m := Fields{"id": e.ID, "author": author, "content": e.Text, "timestamp": e.At.Format(time.RFC3339), "attachments": s.attachments(e.Files)}
	d := gateway.Dispatch{Intent: intentMessages, Name: "C2C_MESSAGE_CREATE", Data: m}
	if e.In.Group {
		m["group_openid"], m["author"] = e.In.Chat, Fields{"id": e.From.ID, "member_openid": e.From.ID, "username": e.From.Name, "bot": e.From.Bot}
	}
	switch {
	case e.Garbled:
		m["author"] = 7
	case e.In.Group && s.options.AllMessages:
		if d.Name = "GROUP_MESSAGE_CREATE"; e.Mention {
			m["content"], m["mentions"] = "<@BOT> "+e.Text, []Fields{{"scope": "single", "member_openid": "BOT", "is_you": true}}
		}
	case e.In.Group && e.Mention:
		d.Name, m["content"] = "GROUP_AT_MESSAGE_CREATE", " "+e.Text // all that is left of the mention
	case e.In.Group:
		return gateway.Dispatch{}
	}
	if e.Quote != nil {
		m["message_type"], m["msg_elements"] = 103, []Fields{{"content": e.Quote.Text}}
	}
	if e.UnknownKind {
		m["message_type"] = 999
	}
	native, _ := e.Native.(Fields)
	maps.Copy(m, native)
	return d
}

func press(e fake.Event) Fields {
	data := Fields{"id": e.ID, "type": 11, "version": 1, "data": Fields{"type": 11, "resolved": Fields{"button_data": e.Button.Command}}}
	if e.In.Group {
		maps.Copy(data, Fields{"scene": "group", "chat_type": 1, "group_openid": e.In.Chat, "group_member_openid": e.From.ID})
	} else {
		maps.Copy(data, Fields{"scene": "c2c", "chat_type": 2, "user_openid": e.From.ID})
	}
	return data
}

func (s *Server) answerPress(r *http.Request, _ fake.Place) gateway.Answer {
	var body struct{ Code *int }
	e, exists := s.Event(chat.MessageID(r.PathValue("id")))
	if !exists || e.Under == nil || json.NewDecoder(r.Body).Decode(&body) != nil || body.Code == nil {
		return invalid(630001, "param invalid")
	}
	s.answered.Store(e.ID, true)
	return gateway.OK(Fields{})
}

func (s *Server) attachments(files []fake.File) (listed []Fields) {
	for _, file := range files {
		kind := "file"
		if strings.HasPrefix(file.MIME, "image/") {
			kind = file.MIME
		}
		listed = append(listed, Fields{"content_type": kind, "filename": file.Name, "size": len(file.Data), "url": s.URL() + "/download/" + file.Ref})
	}
	return listed
}

func (s *Server) download(w http.ResponseWriter, r *http.Request) {
	file, exists := s.File(r.PathValue("ref"))
	if !exists || r.Header.Get("Authorization") != "" { // the token has no business here
		http.NotFound(w, r)
		return
	}
	s.Serve(w, fake.Download, "", func(fake.Fault) { refusal(fake.Outage).Write(w) }, func(w http.ResponseWriter) { _, _ = w.Write(file.Data) })
}
