// Package slack is a fake of Slack's Socket Mode and Web API that enforces their
// limits and errors.
package slack

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// The bot's identity.
const (
	BotUserID = "UBOT"
	BotID     = "BBOT"
	TeamID    = "TDEMO"
)

// Options switch on rules that most tests do not want.
type Options struct {
	// FloodControl allows a conversation one message a second, and the app 50 updates a minute.
	FloodControl bool
	// Withheld lists scopes that the app lacks.
	Withheld []string
	// FileHost replaces the start of a file's link.
	FileHost string
}

// Server is Slack for one app. It is a fake.Platform.
type Server struct {
	*fake.Core
	BotToken, AppToken string
	// Pings counts the messages that notified whom they name, and Unfurls those
	// whose links could have been fetched.
	Pings, Unfurls atomic.Int64

	options         Options
	perConversation fake.Window
	updates         fake.Window
	tickets         sync.Map
	uploads         sync.Map // a file's ID to its upload
	metadata        sync.Map // a message's ts to its JSON
}

// Start serves until Close.
func Start(options Options) *Server {
	s := &Server{
		BotToken: "xoxb-" + rand.Text(), AppToken: "xapp-" + rand.Text(),
		options: options, perConversation: fake.Window{Most: 1, Per: time.Second},
		updates: fake.Window{Most: 50, Per: time.Minute},
	}
	s.Core = fake.NewCore(fake.Spec{
		Type: "slack",
		Traits: fake.Traits{
			Direct: true, Groups: true, Threads: true, Overhears: true, Quotes: true, Bots: true,
			Redelivery: true, ErrorsIn200: true, StatesWait: true,
			QuoteIDs: true, Forwards: true, Edits: true, UnknownKinds: true, VoiceNotes: true, CommandPrefix: "!",
		},
		Settings: func(url string) map[string]any {
			return map[string]any{"botToken": s.BotToken, "appToken": s.AppToken, "baseUrl": url}
		},
		Secrets: []string{s.BotToken, s.AppToken},
		User:    func(n int) string { return "U" + strconv.Itoa(n) },
		Group:   func(n int) string { return "C" + strconv.Itoa(n) },
		Thread:  func(n int) string { return fmt.Sprintf("1700000000.%06d", n) },
		Message: func(n int) string { return fmt.Sprintf("%d.%06d", time.Now().Unix(), n) },
	})
	routes := http.NewServeMux()
	routes.HandleFunc("GET /link", s.link)
	routes.HandleFunc("GET /files-pri/{ref}", s.download)
	routes.HandleFunc("POST /upload/{id}", s.receiveFile)
	for name, m := range map[string]method{
		"auth.test":                    {fake.Connect, "", identity},
		"apps.connections.open":        {fake.Connect, appScope, s.openSocket},
		"users.info":                   {fake.Other, "users:read", userInfo},
		"conversations.info":           {fake.Other, "channels:read", conversationInfo},
		"conversations.open":           {fake.Other, "im:write", openDirect},
		"conversations.history":        {fake.Other, "channels:history", s.history},
		"conversations.replies":        {fake.Other, "channels:history", s.history},
		"chat.postMessage":             {fake.Send, "chat:write", s.post},
		"chat.update":                  {fake.Edit, "chat:write", s.update},
		"chat.delete":                  {fake.Edit, "chat:write", s.delete},
		"files.info":                   {fake.Other, "files:read", s.fileInfo},
		"files.getUploadURLExternal":   {fake.Other, "files:write", s.reserveUpload},
		"files.completeUploadExternal": {fake.Upload, "files:write", s.completeUpload},
	} {
		routes.HandleFunc("/api/"+name, func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, m) })
	}
	s.Start(routes)
	return s
}

// Fields are the members of a JSON object.
type Fields map[string]any

// appScope is the one that only the app-level token has.
const appScope = "connections:write"

type method struct {
	op     fake.Op
	scope  string
	answer func(*http.Request, fake.Place) Fields
}

func failure(code string) Fields { return Fields{"ok": false, "error": code} }

func write(w http.ResponseWriter, answer Fields) {
	answer["ok"] = answer["error"] == nil
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	if err := json.NewEncoder(w).Encode(answer); err != nil {
		panic(http.ErrAbortHandler)
	}
}

// ConversationID is the conversation behind a place.
func ConversationID(in fake.Place) string {
	if in.Group {
		return string(in.Chat)
	}
	return "D" + string(in.Chat)
}

// place is where a call is aimed. Its Chat is "" unless the conversation exists.
func place(r *http.Request) fake.Place {
	id, in := cmp.Or(r.FormValue("channel"), r.FormValue("channel_id")), fake.Place{Thread: chat.ThreadID(r.FormValue("thread_ts"))}
	if user, direct := strings.CutPrefix(id, "D"); direct {
		in.Chat = chat.ID(user)
	} else if strings.HasPrefix(id, "C") {
		in.Chat, in.Group = chat.ID(id), true
	}
	return in
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request, m method) {
	token, in := cmp.Or(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), r.PostFormValue("token")), place(r)
	switch {
	case token != s.BotToken && token != s.AppToken:
		write(w, failure("invalid_auth"))
	case (token == s.AppToken) != (m.scope == appScope):
		write(w, failure("not_allowed_token_type"))
	case slices.Contains(s.options.Withheld, m.scope):
		write(w, Fields{"error": "missing_scope", "needed": m.scope})
	case in.Chat == "" && (r.Form.Has("channel") || r.Form.Has("channel_id")):
		write(w, failure("channel_not_found"))
	default:
		s.Serve(w, m.op, in.Chat, func(fault fake.Fault) { refuse(w, fault) }, func(w http.ResponseWriter) {
			if wait := s.limit(m.op, in); wait > 0 {
				refuse(w, fake.Fault{Kind: fake.RateLimit, Wait: wait})
				return
			}
			write(w, m.answer(r, in))
		})
	}
}

func (s *Server) limit(op fake.Op, in fake.Place) time.Duration {
	switch {
	case s.options.FloodControl && op == fake.Send:
		return s.perConversation.Take(string(in.Chat))
	case s.options.FloodControl && op == fake.Edit:
		return s.updates.Take("")
	}
	return 0
}

func refuse(w http.ResponseWriter, fault fake.Fault) {
	switch fault.Kind {
	case fake.RateLimit:
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(fault.Wait.Seconds()))))
		w.WriteHeader(http.StatusTooManyRequests)
		write(w, failure("ratelimited"))
	case fake.Revoked:
		write(w, failure("token_revoked"))
	case fake.Forbidden:
		write(w, failure("not_in_channel"))
	case fake.ErrorIn200:
		write(w, failure("service_unavailable"))
	default:
		http.Error(w, "upstream connect error", http.StatusServiceUnavailable)
	}
}

func identity(*http.Request, fake.Place) Fields {
	return Fields{"user": "demo", "user_id": BotUserID, "bot_id": BotID, "team": "Demo", "team_id": TeamID}
}

func userInfo(r *http.Request, _ fake.Place) Fields {
	number, exists := strings.CutPrefix(r.FormValue("user"), "U")
	if !exists {
		return failure("user_not_found")
	}
	return Fields{"user": Fields{"id": "U" + number, "name": "user" + number, "real_name": "User" + number}}
}

func conversationInfo(_ *http.Request, in fake.Place) Fields {
	return Fields{"channel": Fields{"id": ConversationID(in), "name": "team", "is_channel": in.Group, "is_im": !in.Group}}
}

func openDirect(r *http.Request, _ fake.Place) Fields {
	if user := r.FormValue("users"); strings.HasPrefix(user, "U") {
		return Fields{"channel": Fields{"id": "D" + user}}
	}
	return failure("user_not_found")
}
