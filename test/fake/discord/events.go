package discord

import (
	"encoding/json"
	"maps"
	"net/http"
	"time"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/gateway"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	intentGuilds         = 1 << 0
	intentGuildMessages  = 1 << 9
	intentDirectMessages = 1 << 12
	intentMessageContent = 1 << 15
	everyIntent          = -1
)

// SayWith is Say with some members of the message replaced.
func (s *Server) SayWith(in fake.Inbound, fields Fields) chat.MessageID {
	return s.Push(fake.Event{Inbound: in, Native: fields})
}

// Answered reports whether the bot has responded to a press.
func (s *Server) Answered(press chat.MessageID) bool {
	_, done := s.answered.Load(press)
	return done
}

func (s *Server) word(e fake.Event, intents int) gateway.Dispatch {
	if e.Garbled {
		return gateway.Dispatch{Intent: everyIntent, Name: "MESSAGE_CREATE", Data: Fields{"id": e.ID, "author": 7}}
	}
	from := Fields{"id": e.From.ID, "username": e.From.Name, "global_name": nil, "bot": e.From.Bot}
	data, intent := Fields{"id": e.ID, "channel_id": ChannelID(e.In)}, intentDirectMessages
	if e.In.Group {
		data["guild_id"], intent = GuildID, intentGuildMessages
	}
	if e.Under != nil {
		maps.Copy(data, Fields{
			"type": 3, "application_id": BotID, "token": pressToken(e.ID), "version": 1, "message": shown(*e.Under),
			"data": Fields{"component_type": 2, "custom_id": e.Button.Command},
		})
		if e.In.Group {
			data["member"] = Fields{"user": from}
		} else {
			data["user"] = from
		}
		return gateway.Dispatch{Intent: everyIntent, Name: "INTERACTION_CREATE", Data: data}
	}
	maps.Copy(data, Fields{"type": 0, "author": from, "timestamp": e.At, "content": "", "mentions": []Fields{}})
	if !e.In.Group || e.Mention || intents&intentMessageContent != 0 {
		data["content"], data["attachments"] = e.Text, s.attachments(e.Files)
	}
	if e.Mention {
		data["content"], data["mentions"] = "<@"+BotID+"> "+e.Text, []Fields{bot()}
	}
	if e.Quote != nil {
		data["type"], data["referenced_message"] = 19, shown(*e.Quote)
	}
	switch {
	case e.Forward:
		data["content"], data["message_snapshots"] = "", []Fields{{"message": Fields{"content": e.Text}}}
	case e.Replaces != "":
		data["id"], data["edited_timestamp"] = e.Replaces, e.At
	case e.UnknownKind:
		data["hologram"] = Fields{"id": "1"}
	case len(e.Files) == 1 && e.Files[0].MIME == "audio/ogg":
		data["flags"] = 1 << 13
	}
	native, _ := e.Native.(Fields)
	maps.Copy(data, native)
	if e.Replaces != "" {
		return gateway.Dispatch{Intent: intent, Name: "MESSAGE_UPDATE", Data: data}
	}
	return gateway.Dispatch{Intent: intent, Name: "MESSAGE_CREATE", Data: data}
}

// echo tells the bot of its own message, as Discord does.
func (s *Server) echo(m fake.Message) {
	s.Push(fake.Event{ID: m.ID, Inbound: fake.Inbound{In: m.In}, Native: shown(m)})
}

func shown(m fake.Message) Fields {
	return Fields{"id": m.ID, "type": 0, "channel_id": ChannelID(m.In), "author": bot(), "content": m.Source, "timestamp": m.At}
}

func (s *Server) attachments(files []fake.File) []Fields {
	listed := []Fields{}
	for _, file := range files {
		listed = append(listed, Fields{
			"id": "1", "filename": file.Name, "content_type": file.MIME, "size": len(file.Data),
			"url": s.URL() + "/attachments/" + file.Ref + "?hm=signed",
		})
	}
	return listed
}

func (s *Server) download(w http.ResponseWriter, r *http.Request) {
	s.Serve(w, fake.Download, "", func(fault fake.Fault) { refuse(w, fault) }, func(w http.ResponseWriter) {
		// The token has no business here.
		if file, ok := s.File(r.PathValue("ref")); ok && r.FormValue("hm") == "signed" && r.Header.Get("Authorization") == "" {
			_, _ = w.Write(file.Data)
		} else {
			http.Error(w, "This content is no longer available.", http.StatusNotFound)
		}
	})
}

func pressToken(id chat.MessageID) string { return "interaction-" + string(id) }

func (s *Server) answerPress(r *http.Request, _ fake.Place) gateway.Answer {
	const tokenLife = 15 * time.Minute
	id := chat.MessageID(r.PathValue("id"))
	if e, ok := s.Event(id); !ok || r.PathValue("token") != pressToken(id) || time.Since(e.At) > tokenLife {
		return gateway.Failure(http.StatusNotFound, 10062, "Unknown interaction")
	}
	var body struct{ Type int }
	if json.NewDecoder(r.Body).Decode(&body) != nil || body.Type < 4 || body.Type > 7 {
		return invalid("type")
	}
	if _, again := s.answered.LoadOrStore(id, true); again {
		return gateway.Failure(http.StatusBadRequest, 40060, "Interaction has already been acknowledged.")
	}
	return noContent()
}
