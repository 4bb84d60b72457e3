package weixin

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	maxText       = 4000
	pageSize      = 50
	contextPrefix = "context-of-"
	contextLife   = 24 * time.Hour
)

// SayWith is Say with further or other fields in the message.
func (s *Server) SayWith(in fake.Inbound, fields Fields) chat.MessageID {
	return s.Push(fake.Event{Inbound: in, Native: fields})
}

func (s *Server) getUpdates(c call) Fields {
	link := s.Link(c.Request)
	defer link.Close()
	seen, _ := strconv.Atoi(strings.TrimPrefix(c.Cursor, "after-"))
	s.AckThrough(seen)
	ctx, cancel := context.WithTimeout(c.Context(), s.options.Hold)
	defer cancel()
	page, messages := Fields{"longpolling_timeout_ms": s.options.Hold.Milliseconds(), "get_updates_buf": ""}, []Fields{}
	for _, e := range link.Next(ctx, seen, pageSize) {
		messages = append(messages, s.inbound(e))
		page["get_updates_buf"] = "after-" + strconv.Itoa(e.Seq)
	}
	page["msgs"] = messages
	return page
}

func (s *Server) inbound(e fake.Event) Fields {
	if e.Garbled {
		return Fields{"message_id": []int{1}, "item_list": "?"}
	}
	var items []Fields
	if e.Text != "" {
		items = append(items, text(e.Text))
	}
	for _, file := range e.Files {
		items = append(items, s.attachment(file))
	}
	if e.UnknownKind {
		items = []Fields{{"type": 99, "hologram_item": Fields{}}}
	}
	if e.Quote != nil && len(items) > 0 {
		items[0]["ref_msg"] = Fields{"message_item": text(e.Quote.Text)}
		if s.options.BareQuotes {
			items[0]["ref_msg"] = Fields{"svr_id": e.Quote.ID, "message_item": Fields{"type": 0}}
		}
	}
	m := Fields{
		"seq": e.Seq, "message_id": json.Number(e.ID), "from_user_id": e.From.ID, "to_user_id": BotID,
		"create_time_ms": e.At.UnixMilli(), "message_type": 1, "message_state": 2,
		"context_token": contextPrefix + e.ID, "item_list": items,
	}
	extra, _ := e.Native.(Fields)
	maps.Copy(m, extra)
	return m
}

func text(words string) Fields { return Fields{"type": 1, "text_item": Fields{"text": words}} }

type outbound struct {
	To       chat.ID `json:"to_user_id"`
	ClientID string  `json:"client_id"`
	Type     int     `json:"message_type"`
	State    int     `json:"message_state"`
	Context  string  `json:"context_token"`
	Items    []struct {
		Type int `json:"type"`
		Text struct {
			Text string `json:"text"`
		} `json:"text_item"`
		Image sentFile `json:"image_item"`
		File  sentFile `json:"file_item"`
		Video sentFile `json:"video_item"`
	} `json:"item_list"`
}

// sendMessage takes a repeated client_id for a new message: nothing says otherwise.
func (s *Server) sendMessage(c call) Fields {
	m := c.Message
	if m.Type != 2 || m.State != 2 || m.ClientID == "" || len(m.Items) != 1 {
		return failure(-3, "invalid message")
	}
	it, shown := m.Items[0], fake.Message{In: fake.Place{Chat: m.To}}
	switch it.Type {
	case 1:
		if len(utf16.Encode([]rune(it.Text.Text))) > cmp.Or(s.options.MaxText, maxText) {
			return failure(-2, "prepare failed") // just as for a spent budget
		}
		shown.Text, shown.Source = it.Text.Text, it.Text.Text
	case 2:
		shown.File = s.claim(it.Image, imageKind)
	case 4:
		shown.File = s.claim(it.File, fileKind)
	case 5:
		shown.File = s.claim(it.Video, videoKind)
	}
	if shown.Text == "" && shown.File == nil {
		return failure(-3, "invalid item")
	}
	if !s.spend(m.To, m.Context) {
		return failure(-2, "prepare failed")
	}
	shown, _ = s.Post(shown)
	return Fields{"message_id": json.Number(shown.ID)}
}

// spend takes one send from the budget of a context token, if it has one left.
func (s *Server) spend(to chat.ID, token string) bool {
	e, ok := s.Event(chat.MessageID(strings.TrimPrefix(token, contextPrefix)))
	if !ok || e.In.Chat != to || s.Expired(e.Seq) || time.Since(e.At) > contextLife {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spent[e.ID]++
	return s.spent[e.ID] <= s.options.Budget
}
