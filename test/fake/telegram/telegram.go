// Package telegram is a fake Bot API that enforces Telegram's limits and errors.
package telegram

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"math"
	"net/http"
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
	Username = "demo_bot"
	BotID    = 111
)

// Options switch on rules that most tests do not want.
type Options struct {
	// FloodControl allows 1 message a second in a chat, 20 a minute in a group
	// and 30 a second in all.
	FloodControl bool
	// GroupLimit is only the 20 a minute of FloodControl.
	GroupLimit bool
	// LocalDir makes this a server that runs with --local and keeps files there.
	LocalDir string
	// NeedsContact refuses a direct message to someone who has not written.
	NeedsContact bool
	// ID makes getMe name another bot than BotID.
	ID int
}

// Server is the Bot API for one bot. It is a fake.Platform.
type Server struct {
	*fake.Core
	Token string
	// Webhook makes polls fail until the bot deletes it.
	Webhook atomic.Bool
	// TypingTopic is the topic of the last typing signal. A forum shows none that has no topic.
	TypingTopic atomic.Int64
	// Menu is the bot's list of commands.
	Menu atomic.Pointer[[]Command]

	options                   Options
	perChat, perGroup, perBot fake.Window
	moved                     sync.Map // a group's old ID to its new one
	poller                    atomic.Pointer[context.CancelCauseFunc]
}

// Start serves until Close.
func Start(options Options) *Server {
	secret := rand.Text()
	s := &Server{
		Token: strconv.Itoa(BotID) + ":" + secret, options: options,
		perChat:  fake.Window{Most: 1, Per: time.Second},
		perGroup: fake.Window{Most: 20, Per: time.Minute},
		perBot:   fake.Window{Most: 30, Per: time.Second},
	}
	s.Core = fake.NewCore(fake.Spec{
		Type: "telegram",
		Traits: fake.Traits{
			Direct: true, Groups: true, Threads: true, Overhears: true, Quotes: true, Bots: true,
			Redelivery: true, ErrorsIn200: true, StatesWait: true,
			QuoteIDs: true, Forwards: true, Edits: true, UnknownKinds: true, VoiceNotes: true,
		},
		Settings: func(url string) map[string]any { return map[string]any{"token": s.Token, "baseUrl": url} },
		Secrets:  []string{secret},
		Group:    func(n int) string { return strconv.Itoa(-1_000_000_000_000 - n) },
	})
	routes := http.NewServeMux()
	routes.HandleFunc("/{bot}/{method}", s.serveMethod)
	routes.HandleFunc("GET /file/{bot}/files/{ref}", s.serveFile)
	s.Start(routes)
	return s
}

// Fields are members of a Bot API object.
type Fields map[string]any

// refusal is a Bot API error.
type refusal struct {
	status      int
	description string
	parameters  Fields
}

func badRequest(why string) *refusal {
	return &refusal{status: http.StatusBadRequest, description: "Bad Request: " + why}
}

func tooMany(wait time.Duration) *refusal {
	seconds := max(1, int(math.Ceil(wait.Seconds())))
	return &refusal{http.StatusTooManyRequests, "Too Many Requests: retry after " + strconv.Itoa(seconds), Fields{"retry_after": seconds}}
}

func (s *Server) method(name string) (fake.Op, func(call) (any, *refusal)) {
	done := func(call) (any, *refusal) { return true, nil }
	switch name {
	case "getme":
		return fake.Connect, s.getMe
	case "getupdates":
		return fake.Receive, s.getUpdates
	case "deletewebhook":
		return fake.Other, s.deleteWebhook
	case "sendmessage":
		return fake.Send, s.sendMessage
	case "editmessagetext":
		return fake.Edit, s.editMessageText
	case "deletemessage":
		return fake.Edit, s.deleteMessage
	case "sendchataction":
		return fake.Typing, func(c call) (any, *refusal) {
			s.TypingTopic.Store(int64(integer(c.values["message_thread_id"])))
			return true, nil
		}
	case "setmycommands":
		return fake.Connect, s.setMyCommands
	case "answercallbackquery":
		return fake.Other, done
	case "getfile":
		return fake.Download, s.getFile
	case "sendphoto", "senddocument", "sendvideo", "sendvoice", "sendaudio":
		return fake.Upload, func(c call) (any, *refusal) { return s.sendFile(c, strings.TrimPrefix(name, "send")) }
	}
	return fake.Other, func(call) (any, *refusal) {
		return nil, &refusal{status: http.StatusNotFound, description: "Not Found"}
	}
}

func (s *Server) serveMethod(w http.ResponseWriter, r *http.Request) {
	if r.PathValue("bot") != "bot"+s.Token {
		refuse(w, fake.Fault{Kind: fake.Revoked})
		return
	}
	c, err := readCall(r)
	if err != nil {
		answer(w, nil, badRequest(err.Error()))
		return
	}
	op, run := s.method(strings.ToLower(r.PathValue("method")))
	s.Serve(w, op, chat.ID(c.values["chat_id"]), func(f fake.Fault) { refuse(w, f) }, func(w http.ResponseWriter) {
		result, refused := run(c)
		answer(w, result, refused)
	})
}

func refuse(w http.ResponseWriter, fault fake.Fault) {
	switch fault.Kind {
	case fake.RateLimit:
		answer(w, nil, tooMany(fault.Wait))
	case fake.Revoked:
		answer(w, nil, &refusal{status: http.StatusUnauthorized, description: "Unauthorized"})
	case fake.Forbidden:
		answer(w, nil, &refusal{status: http.StatusForbidden, description: "Forbidden: bot was blocked by the user"})
	case fake.ErrorIn200:
		w.WriteHeader(http.StatusOK)
		encode(w, Fields{"ok": false, "error_code": http.StatusInternalServerError, "description": "Internal Server Error"})
	default:
		http.Error(w, "<html>502 Bad Gateway</html>", http.StatusBadGateway)
	}
}

func answer(w http.ResponseWriter, result any, refused *refusal) {
	w.Header().Set("Content-Type", "application/json")
	if refused == nil {
		encode(w, Fields{"ok": true, "result": result})
		return
	}
	w.WriteHeader(refused.status)
	encode(w, Fields{"ok": false, "error_code": refused.status, "description": refused.description, "parameters": refused.parameters})
}

func encode(w http.ResponseWriter, body Fields) {
	if err := json.NewEncoder(w).Encode(body); err != nil {
		panic(http.ErrAbortHandler)
	}
}

// call is a request's parameters, however they were encoded.
type call struct {
	*http.Request
	values map[string]string
}

func readCall(r *http.Request) (call, error) {
	c := call{r, map[string]string{}}
	if strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		var members map[string]json.RawMessage
		err := json.NewDecoder(r.Body).Decode(&members)
		for name, raw := range members {
			text := string(raw)
			if raw[0] == '"' {
				err = cmp.Or(err, json.Unmarshal(raw, &text))
			}
			c.values[name] = text
		}
		return c, err
	}
	_ = r.ParseMultipartForm(2 * maxUpload) // it also reads a plain form, and then complains
	for name := range r.Form {
		c.values[name] = r.Form.Get(name)
	}
	return c, nil
}

func integer[S ~string](text S) int {
	n, _ := strconv.Atoi(string(text))
	return n
}
