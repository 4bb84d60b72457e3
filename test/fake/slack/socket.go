package slack

import (
	"crypto/rand"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// disconnect is the reason in such a frame.
type disconnect string

// SayWith is Say with some members of the event replaced.
func (s *Server) SayWith(in fake.Inbound, fields Fields) chat.MessageID {
	return s.Push(fake.Event{Inbound: in, Native: fields})
}

// Disconnect announces the end of the socket, which gets nothing more.
func (s *Server) Disconnect(reason string) { s.Push(fake.Event{Native: disconnect(reason)}) }

func (s *Server) openSocket(*http.Request, fake.Place) Fields {
	ticket := rand.Text()
	s.tickets.Store(ticket, true)
	return Fields{"url": "ws" + strings.TrimPrefix(s.URL(), "http") + "/link?ticket=" + ticket}
}

func (s *Server) link(w http.ResponseWriter, r *http.Request) {
	if _, valid := s.tickets.LoadAndDelete(r.FormValue("ticket")); s.Check(fake.Receive, "").Kind != 0 || !valid {
		http.Error(w, "try again", http.StatusServiceUnavailable)
		return
	}
	r.Header.Del("Origin") // Slack takes any
	s.ServeSocket(w, r, func(socket *fake.Socket) {
		c := &connection{Server: s, socket: socket}
		socket.Write(Fields{"type": "hello", "num_connections": 1, "connection_info": Fields{"app_id": "ADEMO"}})
		socket.Deliver(c.deliver)
		for {
			var ack struct {
				ID string `json:"envelope_id"`
			}
			if !socket.Read(&ack) {
				return
			}
			if seq, awaited := c.awaited.LoadAndDelete(ack.ID); awaited {
				s.Ack(seq.(int))
			}
		}
	})
}

type connection struct {
	*Server
	socket  *fake.Socket
	retired bool
	awaited sync.Map // an envelope's ID to its event's Seq
}

func (c *connection) deliver(e fake.Event) {
	reason, ending := e.Native.(disconnect)
	switch {
	case c.retired:
	case ending:
		c.retired = true
		c.Ack(e.Seq)
		c.socket.Write(Fields{"type": "disconnect", "reason": reason})
	case e.Garbled:
		c.socket.Write([]string{"not a frame"})
		c.send(e, "events_api", callback(e, Fields{"type": "message", "text": 7}))
	case e.Under != nil:
		c.send(e, "interactive", press(e))
	case swallowed(e):
		c.Ack(e.Seq)
	case e.Replaces != "":
		c.send(e, "events_api", callback(e, c.change(e)))
	default:
		m := c.message(e)
		c.send(e, "events_api", callback(e, m))
		if e.Mention && e.In.Group {
			m["type"] = "app_mention"
			c.send(e, "events_api", callback(e, m))
		}
	}
}

func (c *connection) send(e fake.Event, kind string, payload Fields) {
	id := rand.Text()
	c.awaited.Store(id, e.Seq)
	c.socket.Write(Fields{"envelope_id": id, "type": kind, "accepts_response_payload": false, "payload": payload})
}

func callback(e fake.Event, event Fields) Fields {
	return Fields{
		"type": "event_callback", "team_id": TeamID, "api_app_id": "ADEMO",
		"event_id": "Ev" + strconv.Itoa(e.Seq), "event_time": e.At.Unix(), "event": event,
	}
}

// swallowed reports whether Slack's apps take a text for a slash command, and send no message.
func swallowed(e fake.Event) bool { return strings.HasPrefix(e.Text, "/") && !e.Mention && !e.Forward }

func (s *Server) change(e fake.Event) Fields {
	earlier, _ := s.Event(e.Replaces)
	previous, m := s.message(earlier), s.message(e)
	m["ts"], m["edited"] = e.Replaces, Fields{"user": e.From.ID, "ts": e.ID}
	delete(m, "channel")
	return Fields{
		"type": "message", "subtype": "message_changed", "hidden": true, "channel": ConversationID(e.In), "ts": e.ID,
		"message": m, "previous_message": previous,
	}
}

func (s *Server) message(e fake.Event) Fields {
	text := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(e.Text)
	if e.Mention {
		text = "<@" + BotUserID + "> " + text

	}
	m := Fields{"type": "message", "channel": ConversationID(e.In), "channel_type": "im", "user": e.From.ID, "text": text, "ts": e.ID, "event_ts": e.ID}
	if e.In.Group {
		m["channel_type"] = "channel"
	}
	if e.In.Thread != "" {
		m["thread_ts"], m["parent_user_id"] = e.In.Thread, s.User(1).ID
		if _, ours := s.Find(chat.MessageID(e.In.Thread)); ours {
			m["parent_user_id"] = BotUserID
		}
	}
	if e.From.Bot {
		m["bot_id"] = "B" + e.From.ID
	}
	switch {
	case e.Quote != nil:
		m["attachments"] = []Fields{{"is_share": true, "ts": e.Quote.ID, "author_id": BotUserID, "author_name": "demo", "text": e.Quote.Source}}
	case e.Forward:
		m["text"], m["attachments"] = "", []Fields{{"is_share": true, "author_id": "U99", "author_name": "Someone", "text": text}}
	case e.UnknownKind:
		m["attachments"] = []Fields{{"id": 1, "fallback": "[no preview available]", "blocks": []Fields{{"type": "hologram"}}}}
	}
	if len(e.Files) > 0 {
		files := make([]Fields, len(e.Files))
		for i, file := range e.Files {
			files[i] = s.describe(file.Ref, file)
		}
		m["subtype"], m["files"] = "file_share", files
	}
	native, _ := e.Native.(Fields)
	maps.Copy(m, native)
	return m
}

func press(e fake.Event) Fields {
	conversation := ConversationID(e.In)
	return Fields{
		"type": "block_actions", "team": Fields{"id": TeamID}, "user": Fields{"id": e.From.ID, "username": strings.ToLower(e.From.Name)},
		"channel": Fields{"id": conversation}, "message": shown(*e.Under),
		"container": Fields{"type": "message", "message_ts": e.Under.ID, "channel_id": conversation},
		"actions":   []Fields{{"type": "button", "block_id": "b", "action_id": "a", "value": e.Button.Command, "action_ts": e.ID}},
	}
}

func shown(m fake.Message) Fields {
	fields := Fields{"type": "message", "user": BotUserID, "bot_id": BotID, "ts": m.ID, "text": m.Source}
	if m.In.Thread != "" {
		fields["thread_ts"] = m.In.Thread
	}
	return fields
}
