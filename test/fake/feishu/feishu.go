// Package feishu is a fake of Feishu's Open Platform for one app: its REST API,
// its WebSocket and its encrypted webhook, with their limits and errors.
package feishu

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"io"
	"math"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// The bot's identity.
const (
	AppID  = "cli_demo"
	OpenID = "ou_bot"
)

// Options choose how events travel, and switch on rules that most tests do not want.
type Options struct {
	// Webhook posts events to WebhookAddress, and offers no WebSocket.
	Webhook bool
	// Retry is the pause before a refused event comes again: 15 seconds on Feishu,
	// and here 50 milliseconds unless set.
	Retry time.Duration
	// FrameSize splits larger events on the socket, and sends the parts last first.
	FrameSize int
	// FrameGap is a pause before each frame of an event.
	FrameGap time.Duration
	// FloodControl allows 5 messages a second in a chat.
	FloodControl bool
	// NoRecall forbids deleting a message.
	NoRecall bool
	// NoCards refuses cards, as some groups do.
	NoCards bool
	// Audit refuses a text with an email address, as some organisations do.
	Audit bool
}

// Server is the Open Platform for one app. It is a fake.Platform.
type Server struct {
	*fake.Core
	AppSecret, VerificationToken, EncryptKey string
	// Crowded refuses WebSockets, as when the app has 50.
	Crowded atomic.Bool
	// Code, unless 0, refuses every call that needs a token with that code.
	Code atomic.Int64

	options     Options
	tokenPrefix string
	tokenAge    atomic.Int64
	perChat     fake.Window
	courier     *courier
	pings       atomic.Int64
	tickets     sync.Map // unused ones, for a WebSocket
	uploads     sync.Map // a key to its fake.File
	kinds       sync.Map // the ID of a message of the bot's to its msg_type
	recalled    sync.Map // a message's ID to its fake.Place
}

// Start serves until Close.
func Start(options Options) *Server {
	options.Retry = cmp.Or(options.Retry, 50*time.Millisecond)
	s := &Server{
		AppSecret: rand.Text(), VerificationToken: rand.Text(), EncryptKey: rand.Text(),
		options: options, tokenPrefix: "t-" + rand.Text(), perChat: fake.Window{Most: 5, Per: time.Second},
	}
	spell := func(prefix string) func(int) string { return func(n int) string { return prefix + strconv.Itoa(n) } }
	s.Core = fake.NewCore(fake.Spec{
		Type: "feishu",
		Traits: fake.Traits{
			Direct: true, Groups: true, Threads: true, Overhears: true, Quotes: true, Bots: true,
			Redelivery: true, ErrorsIn200: true, StatesWait: true,
			QuoteIDs: true, Forwards: true, UnknownKinds: true, VoiceNotes: true,
		},
		Settings: s.settings,
		Secrets:  []string{s.AppSecret, s.VerificationToken, s.EncryptKey, s.tokenPrefix},
		User:     spell(userPrefix), Direct: spell(directPrefix), Group: spell(groupPrefix), Thread: spell("omt_"), Message: spell("om_"),
	})
	routes := http.NewServeMux()
	for pattern, e := range map[string]endpoint{
		"GET /open-apis/bot/v3/info":                         {fake.Connect, botInfo},
		"POST /open-apis/im/v1/messages":                     {fake.Send, s.create},
		"POST /open-apis/im/v1/messages/{id}/reply":          {fake.Send, s.reply},
		"PATCH /open-apis/im/v1/messages/{id}":               {fake.Edit, s.patch},
		"DELETE /open-apis/im/v1/messages/{id}":              {fake.Edit, s.remove},
		"GET /open-apis/im/v1/messages/{id}":                 {fake.Other, s.get},
		"GET /open-apis/im/v1/messages":                      {fake.Other, s.list},
		"POST /open-apis/im/v1/images":                       {fake.Upload, s.uploadImage},
		"POST /open-apis/im/v1/files":                        {fake.Upload, s.uploadFile},
		"GET /open-apis/im/v1/messages/{id}/resources/{key}": {fake.Download, s.download},
	} {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, e) })
	}
	routes.HandleFunc("POST /open-apis/auth/v3/tenant_access_token/internal", s.serveToken)
	if options.Webhook {
		s.courier = startCourier(s)
	} else {
		routes.HandleFunc("POST /callback/ws/endpoint", s.serveEndpoint)
		routes.HandleFunc("GET /ws/v2", s.serveSocket)
	}
	s.Start(routes)
	return s
}

func (s *Server) settings(url string) map[string]any {
	keys := map[string]any{"clientId": AppID, "clientSecret": s.AppSecret, "baseUrl": url}
	if s.courier != nil {
		keys["webhookPort"], keys["verificationToken"], keys["encryptKey"] = s.courier.port, s.VerificationToken, s.EncryptKey
	}
	return keys
}

// Close implements fake.Platform.
func (s *Server) Close() {
	if s.courier != nil {
		s.courier.stop()
	}
	s.Core.Close()
}

// ExpireTokens ends the access tokens given out so far, ahead of their time.
func (s *Server) ExpireTokens() { s.tokenAge.Add(1) }

func (s *Server) token() string { return s.tokenPrefix + strconv.FormatInt(s.tokenAge.Load(), 10) }

// Fields are members of an Open Platform object.
type Fields map[string]any

type endpoint struct {
	op  fake.Op
	run func(call) http.Handler
}

// call is an authorised request.
type call struct {
	*http.Request `json:"-"`
	size          int
	Receiver      string `json:"receive_id"`
	Type          string `json:"msg_type"`
	Content       string `json:"content"`
	Key           string `json:"uuid"`
	InThread      bool   `json:"reply_in_thread"`
}

func (c call) id() chat.MessageID { return chat.MessageID(c.PathValue("id")) }

func (s *Server) serve(w http.ResponseWriter, r *http.Request, e endpoint) {
	c := call{Request: r}
	if r.Header.Get("Authorization") != "Bearer "+s.token() {
		refusal(fake.Fault{Kind: fake.Revoked}).ServeHTTP(w, r)
		return
	}
	if code := s.Code.Load(); code != 0 {
		refused(int(code), "refused").ServeHTTP(w, r)
		return
	}
	if e.op == fake.Send || r.Method == http.MethodPatch {
		body, _ := io.ReadAll(r.Body)
		if c.size = len(body); json.Unmarshal(body, &c) != nil {
			refused(9499, "Bad Request").ServeHTTP(w, r)
			return
		}
	}
	about, _ := s.locate(c.id())
	s.Serve(w, e.op, cmp.Or(about.Chat, receiver(c).Chat),
		func(f fake.Fault) { refusal(f).ServeHTTP(w, r) },
		func(w http.ResponseWriter) { e.run(c).ServeHTTP(w, r) })
}

func (s *Server) serveToken(w http.ResponseWriter, r *http.Request) {
	var app struct {
		ID     string `json:"app_id"`
		Secret string `json:"app_secret"`
	}
	err := json.NewDecoder(r.Body).Decode(&app)
	s.logIn(w, r, fake.Connect, err == nil && app.ID == AppID && app.Secret == s.AppSecret,
		Fields{"code": 10014, "msg": "app secret invalid"},
		Fields{"code": 0, "msg": "ok", "tenant_access_token": s.token(), "expire": 7200})
}

// logIn answers a request that carries the app's secret: with HTTP 200, even if it is wrong.
func (s *Server) logIn(w http.ResponseWriter, r *http.Request, op fake.Op, valid bool, rejected, granted Fields) {
	if !valid {
		granted = rejected
	}
	s.Serve(w, op, "", func(f fake.Fault) {
		if f.Kind == fake.Revoked {
			answer(http.StatusOK, rejected).ServeHTTP(w, r)
		} else {
			refusal(f).ServeHTTP(w, r)
		}
	}, func(w http.ResponseWriter) { answer(http.StatusOK, granted).ServeHTTP(w, r) })
}

func botInfo(call) http.Handler {
	return answer(http.StatusOK, Fields{"code": 0, "msg": "ok", "bot": Fields{"activate_status": 2, "app_name": "Demo", "open_id": OpenID}})
}

func refusal(fault fake.Fault) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch fault.Kind {
		case fake.RateLimit:
			w.Header().Set("X-Ogw-Ratelimit-Reset", strconv.Itoa(int(math.Ceil(fault.Wait.Seconds()))))
			refused(99991400, "request trigger frequency limit").ServeHTTP(w, r)
		case fake.Revoked:
			refused(99991663, "Invalid access token for authorization.").ServeHTTP(w, r)
		case fake.Forbidden:
			refused(230002, "Bot/User can NOT be out of the chat.").ServeHTTP(w, r)
		case fake.ErrorIn200:
			answer(http.StatusOK, Fields{"code": 2200, "msg": "internal error"}).ServeHTTP(w, r)
		default:
			http.Error(w, "<html>503 Service Unavailable</html>", http.StatusServiceUnavailable)
		}
	})
}

func success(data Fields) http.Handler {
	return answer(http.StatusOK, Fields{"code": 0, "msg": "success", "data": data})
}

func refused(code int, why string) http.Handler {
	return answer(http.StatusBadRequest, Fields{"code": code, "msg": why})
}

func answer(status int, body Fields) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body.String())
	})
}

// String is the JSON text, as a message's content is written.
func (f Fields) String() string {
	encoded, err := json.Marshal(f)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}
