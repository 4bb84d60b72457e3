package telegram

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode/utf16"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/worker/chat"
)

var errSuperseded = errors.New("terminated by other getUpdates request; make sure that only one bot instance is running")

// Say sends several files as an album: a message each, with the text on the first.
// It returns the ID of the last.
func (s *Server) Say(in fake.Inbound) (id chat.MessageID) {
	if len(in.Files) < 2 {
		return s.Core.Say(in)
	}
	album := Fields{"media_group_id": time.Now().Format("150405.000000000")}
	for _, file := range in.Files {
		in.Files = []fake.File{file}
		id = s.SayWith(in, album)
		in.Text, in.Mention = "", false
	}
	return id
}

// SayWith is Say with further or other fields in the message.
func (s *Server) SayWith(in fake.Inbound, fields Fields) chat.MessageID {
	return s.Push(fake.Event{Inbound: in, Native: fields})
}

// Rewrite is a person's edit of their message. Like Telegram, it keeps the message's ID.
func (s *Server) Rewrite(id chat.MessageID, in fake.Inbound) chat.MessageID {
	return s.SayWith(in, Fields{"message_id": integer(id), "edit_date": time.Now().Unix()})
}

// Migrate turns a group into a supergroup with a new ID, and tells the bot in both.
func (s *Server) Migrate(from, to fake.Place) {
	s.moved.Store(from.Chat, to.Chat)
	s.SayWith(fake.Inbound{From: s.User(1), In: from}, Fields{"migrate_to_chat_id": integer(to.Chat)})
	s.SayWith(fake.Inbound{From: s.User(1), In: to}, Fields{"migrate_from_chat_id": integer(from.Chat)})
}

func (s *Server) getUpdates(c call) (any, *refusal) {
	if s.Webhook.Load() {
		return nil, &refusal{status: http.StatusConflict, description: "Conflict: can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first"}
	}
	link := s.Link(c.Request)
	defer link.Close()
	ctx, supersede := context.WithCancelCause(c.Context())
	defer supersede(nil)
	if earlier := s.poller.Swap(&supersede); earlier != nil {
		(*earlier)(errSuperseded)
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(min(integer(c.values["timeout"]), 50))*time.Second)
	defer cancel()

	s.AckThrough(integer(c.values["offset"]) - 1)
	events := link.Next(ctx, 0, min(cmp.Or(integer(c.values["limit"]), 100), 100))
	if errors.Is(context.Cause(ctx), errSuperseded) {
		return nil, &refusal{status: http.StatusConflict, description: "Conflict: " + errSuperseded.Error()}
	}
	updates := make([]Fields, len(events))
	for i, e := range events {
		updates[i] = update(e)
	}
	return updates, nil
}

func (s *Server) deleteWebhook(c call) (any, *refusal) {
	s.Webhook.Store(false)
	if c.values["drop_pending_updates"] == "true" {
		s.AckThrough(len(s.Since(0)))
	}
	return true, nil
}

func update(e fake.Event) Fields {
	switch {
	case e.Garbled:
		return Fields{"update_id": e.Seq, "message": Fields{"message_id": "?", "chat": []int{1}}}
	case e.Under != nil:
		return Fields{"update_id": e.Seq, "callback_query": Fields{
			"id": e.ID, "from": user(e.From), "chat_instance": "1", "data": e.Button.Command, "message": own(*e.Under),
		}}
	}
	m := message(e.ID, e.In, user(e.From), e.At)
	text := e.Text
	if e.Mention {
		text = strings.TrimSpace("@" + Username + " " + text)
	}
	if len(e.Files) > 0 {
		attach(m, e.Files[0])
		m["caption"], m["caption_entities"] = text, entities(text)
	} else if text != "" {
		m["text"], m["entities"] = text, entities(text)
	}
	if e.Quote != nil {
		m["reply_to_message"] = own(*e.Quote)
	} else if e.In.Thread != "" {
		// The hardest case for a bot: it opened the topic itself.
		opening := message(chat.MessageID(e.In.Thread), e.In, self(), e.At)
		opening["forum_topic_created"] = Fields{"name": "Topic", "icon_color": 0}
		m["reply_to_message"] = opening
	}
	switch {
	case e.Forward:
		m["forward_origin"] = Fields{"type": "hidden_user", "date": e.At.Unix(), "sender_user_name": "Someone"}
	case e.Replaces != "":
		m["message_id"], m["edit_date"] = integer(e.Replaces), e.At.Unix()
	case e.UnknownKind:
		m["hologram"] = Fields{"file_id": "h"}
	}
	extra, _ := e.Native.(Fields)
	maps.Copy(m, extra)
	if m["edit_date"] != nil {
		return Fields{"update_id": e.Seq, "edited_message": m}
	}
	return Fields{"update_id": e.Seq, "message": m}
}

func message(id chat.MessageID, in fake.Place, from Fields, at time.Time) Fields {
	where := Fields{"id": integer(in.Chat), "type": "private"}
	if in.Group {
		where["type"], where["title"], where["is_forum"] = "supergroup", "Team", in.Thread != ""
	}
	m := Fields{"message_id": integer(id), "date": at.Unix(), "from": from, "chat": where}
	if in.Thread != "" {
		m["message_thread_id"], m["is_topic_message"] = integer(in.Thread), true
	}
	return m
}

func own(shown fake.Message) Fields {
	m := message(shown.ID, shown.In, self(), shown.At)
	m["text"] = shown.Text
	return m
}

func self() Fields {
	return Fields{"id": BotID, "is_bot": true, "first_name": "Demo", "username": Username}
}

func user(u fake.User) Fields {
	return Fields{"id": integer(u.ID), "is_bot": u.Bot, "first_name": u.Name}
}

var entityPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\B/\w+(@\w+)?|\B@\w+`) })

func entities(text string) []Fields {
	found := []Fields{}
	for _, at := range entityPattern().FindAllStringIndex(text, -1) {
		kind := "mention"
		if text[at[0]] == '/' {
			kind = "bot_command"
		}
		found = append(found, Fields{"type": kind, "offset": units(text[:at[0]]), "length": units(text[at[0]:at[1]])})
	}
	return found
}

func units(text string) int { return len(utf16.Encode([]rune(text))) }

func (s *Server) getMe(call) (any, *refusal) {
	me := self()
	me["id"] = cmp.Or(s.options.ID, BotID)
	return me, nil
}
