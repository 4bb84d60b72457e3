package dingtalk

import (
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// Limits, in bytes.
const (
	maxWebhookText = 20000
	maxParam       = 15000
)

// param holds the members of every kind of message.
type param struct {
	Title, Text, Content                  string
	PhotoURL, MediaID, FileName, FileType string
}

// message returns false if the kind is unknown, or lacks a member that it needs.
func (s *Server) message(kind string, p param) (fake.Message, bool) {
	switch kind {
	case "text", "sampleText":
		return fake.Message{Text: p.Content, Source: p.Content}, p.Content != ""
	case "markdown", "sampleMarkdown":
		return fake.Message{Text: fake.MarkdownText(p.Text), Source: p.Text}, p.Title != "" && p.Text != ""
	case "sampleImageMsg":
		file, found := s.uploaded(p.PhotoURL)
		return fake.Message{File: &file}, found && file.Ref == "image"
	case "sampleFile":
		file, found := s.uploaded(p.MediaID)
		file.Name = p.FileName
		return fake.Message{File: &file}, found && p.FileName != "" && p.FileType != ""
	}
	return fake.Message{}, false
}

func (s *Server) sendBySession(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Msgtype        string
		Text, Markdown param
	}
	if !decode(w, r, &body) {
		return
	}
	stored, _ := s.sessions.Load(r.URL.Query().Get("session"))
	asked, _ := stored.(fake.Event)
	s.serve(w, fake.Send, asked.In.Chat, legacyRefusals(), func() answer {
		m, valid := s.message(body.Msgtype, map[string]param{"text": body.Text, "markdown": body.Markdown}[body.Msgtype])
		switch {
		case s.Expired(asked.Seq) || time.Since(asked.At) > webhookLife:
			return errcode(300001, "session 不存在")
		case !valid:
			return errcode(40035, "缺少参数")
		case len(m.Source) > maxWebhookText:
			return errcode(460101, "message too long, exceed 20000 bytes")
		case s.options.FloodControl && s.perChat.Take(string(asked.In.Chat)) > 0:
			return legacyRefusals()[fake.RateLimit]
		}
		m.In = asked.In
		s.Post(m)
		return errcode(0, "ok")
	})
}

type pushRequest struct {
	RobotCode, MsgKey, MsgParam string
	OpenConversationID          chat.ID
	UserIDs                     []chat.ID
}

func known(in fake.Place) bool {
	if in.Group {
		return strings.HasPrefix(string(in.Chat), groupPrefix)
	}
	return strings.HasPrefix(string(in.Chat), staffPrefix)
}

func (s *Server) pushToUser(w http.ResponseWriter, body pushRequest) {
	if len(body.UserIDs) != 1 {
		invalid("invalidParameter.userIds.empty").write(w)
		return
	}
	words := currentRefusals()
	words[fake.RateLimit] = ok(Fields{"flowControlledStaffIdList": body.UserIDs})
	s.push(w, body, fake.Place{Chat: body.UserIDs[0]}, words, ok(Fields{"invalidStaffIdList": body.UserIDs}))
}

func (s *Server) pushToGroup(w http.ResponseWriter, body pushRequest) {
	in := fake.Place{Chat: body.OpenConversationID, Group: true}
	s.push(w, body, in, currentRefusals(), invalid("invalid.openConversationId"))
}

func (s *Server) push(w http.ResponseWriter, body pushRequest, in fake.Place, words refusals, unknown answer) {
	s.serve(w, fake.Send, in.Chat, words, func() answer {
		var p param
		err := json.Unmarshal([]byte(body.MsgParam), &p)
		m, valid := s.message(body.MsgKey, p)
		switch {
		case s.options.NoProactive:
			return denied("AccessTokenPermissionDenied")
		case body.RobotCode != ClientID:
			return invalid("invalidParameter.robotCode.notExsit")
		case err != nil || !valid || !strings.HasPrefix(body.MsgKey, "sample"):
			return invalid("invalidParameter.msgParam.invalid")
		case len(body.MsgParam) > maxParam:
			return invalid("invalidParameter.msgParam.tooLong")
		case !known(in):
			return unknown
		}
		s.Pushes.Add(1)
		m.In = in
		m, _ = s.Post(m)
		return ok(Fields{"processQueryKey": m.ID})
	})
}
