package feishu

import (
	"encoding/json"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// SayWith is Say with further or other fields in the message.
func (s *Server) SayWith(in fake.Inbound, fields Fields) chat.MessageID {
	defer s.wake()
	return s.Push(fake.Event{Inbound: in, Native: fields})
}

// Say implements fake.Platform.
func (s *Server) Say(in fake.Inbound) chat.MessageID { return s.SayWith(in, nil) }

// Press implements fake.Platform.
func (s *Server) Press(by fake.User, under fake.Message, button chat.Button) chat.MessageID {
	defer s.wake()
	return s.Core.Press(by, under, button)
}

// Redeliver implements fake.Platform.
func (s *Server) Redeliver(id chat.MessageID) {
	defer s.wake()
	s.Core.Redeliver(id)
}

// Garble implements fake.Platform.
func (s *Server) Garble() {
	defer s.wake()
	s.Core.Garble()
}

// Payload is an event as JSON. A message has a new event_id in each delivery.
func (s *Server) Payload(e fake.Event) []byte {
	if e.Garbled {
		return []byte(`{"schema":"2.0","header":["?"]}`)
	}
	header := Fields{
		"event_id": "ev_" + strconv.Itoa(e.Seq), "event_type": "im.message.receive_v1", "create_time": millis(e.At),
		"token": s.VerificationToken, "app_id": AppID, "tenant_key": "tenant",
	}
	var body Fields
	if e.Under == nil {
		body = Fields{"sender": Fields{"sender_id": Fields{"open_id": e.From.ID}, "sender_type": senderType(e.From)}, "message": inbound(e)}
	} else {
		header["event_id"], header["event_type"], header["create_time"] = e.ID, "card.action.trigger", millis(e.At)+"000"
		body = Fields{
			"operator": Fields{"open_id": e.From.ID}, "token": "c-" + e.ID, "host": "im_message",
			"action":  Fields{"tag": "button", "value": valueOf(e.Under.Source, e.Button)},
			"context": Fields{"open_message_id": e.Under.ID, "open_chat_id": e.In.Chat},
		}
	}
	return []byte(Fields{"schema": "2.0", "header": header, "event": body}.String())
}

// valueOf finds what the bot put behind a button.
func valueOf(source string, button chat.Button) json.RawMessage {
	shown, _ := readCard(source)
	if value, ok := shown.values[button.Label]; ok {
		return value
	}
	return json.RawMessage(`{}`)
}

func senderType(from fake.User) string {
	if from.Bot {
		return "bot"
	}
	return "user"
}

func inbound(e fake.Event) Fields {
	m := Fields{"message_id": e.ID, "create_time": millis(e.At), "chat_id": e.In.Chat, "chat_type": "p2p"}
	if e.In.Group {
		m["chat_type"] = "group"
	}
	if e.Mention {
		m["mentions"] = []Fields{{"key": "@_user_1", "id": Fields{"open_id": OpenID}, "name": "Demo"}}
	}
	m["message_type"], m["content"] = content(e.Inbound)
	if e.In.Thread != "" {
		m["thread_id"], m["root_id"], m["parent_id"] = e.In.Thread, rootOf(e.In), rootOf(e.In)
	} else if e.Quote != nil {
		m["root_id"], m["parent_id"] = e.Quote.ID, e.Quote.ID
	}
	extra, _ := e.Native.(Fields)
	maps.Copy(m, extra)
	return m
}

// content makes rich text of whatever is more than a text or a single file.
func content(in fake.Inbound) (kind, encoded string) {
	text := in.Text
	if in.Mention {
		text = strings.TrimSpace("@_user_1 " + text)
	}
	switch {
	case in.UnknownKind:
		return "hologram", Fields{"file_key": "h"}.String()
	case in.Forward:
		return "merge_forward", "Merged and Forwarded Message"
	case len(in.Files) == 0:
		return "text", Fields{"text": text}.String()
	case len(in.Files) == 1 && text == "" && isImage(in.Files[0]):
		return "image", Fields{"image_key": in.Files[0].Ref}.String()
	case len(in.Files) == 1 && text == "" && in.Files[0].MIME == "audio/ogg":
		return "audio", Fields{"file_key": in.Files[0].Ref, "duration": 2000}.String()
	case len(in.Files) == 1 && text == "":
		return "file", Fields{"file_key": in.Files[0].Ref, "file_name": in.Files[0].Name}.String()
	}
	lines := [][]Fields{{{"tag": "text", "text": in.Text}}}
	if in.Mention {
		lines[0] = []Fields{{"tag": "at", "user_id": "@_user_1", "user_name": "Demo"}, {"tag": "text", "text": " " + in.Text}}
	}
	files := []Fields{}
	for _, file := range in.Files {
		if isImage(file) {
			lines = append(lines, []Fields{{"tag": "img", "image_key": file.Ref}})
		} else {
			files = append(files, Fields{"file_key": file.Ref, "file_name": file.Name, "is_folder": false})
		}
	}
	return "post", Fields{"title": "", "content": lines, "files": files}.String()
}

func isImage(file fake.File) bool { return strings.HasPrefix(file.MIME, "image/") }

func millis(at time.Time) string { return strconv.FormatInt(at.UnixMilli(), 10) }
