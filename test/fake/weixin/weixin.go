// Package weixin is a fake of WeChat's iLink bot API, with its file servers, its
// login and its send budget.
package weixin

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// BotID is the bot's identity.
const BotID = "demo@im.bot"

// Options choose among behaviours that WeChat has shown or may show.
type Options struct {
	// Hold is how long an empty poll is held: 35 seconds unless set.
	Hold time.Duration
	// Budget is the number of sends for each inbound message: 10 unless set.
	Budget int
	// MaxText is the longest text: 4000 unless set.
	MaxText int
	// BareQuotes gives a quoted message's ID in place of its text, as newer phones do.
	BareQuotes bool
	// BareMedia names no full addresses for files.
	BareMedia bool
}

// Server is iLink for one bot. It is a fake.Platform.
type Server struct {
	*fake.Core
	Token string
	// Typing is true from a signal until the bot cancels it.
	Typing atomic.Bool

	options Options
	login   login
	uploads sync.Map // a file's name on the file servers to its upload

	mu    sync.Mutex
	spent map[chat.MessageID]int // sends, by the message whose context token they used
}

// Start serves until Close.
func Start(options Options) *Server {
	options.Hold, options.Budget = cmp.Or(options.Hold, 35*time.Second), cmp.Or(options.Budget, 10)
	secret := rand.Text()
	s := &Server{Token: BotID + ":" + secret, options: options, spent: map[chat.MessageID]int{}}
	s.Core = fake.NewCore(fake.Spec{
		Type:   "weixin",
		Traits: fake.Traits{Direct: true, Quotes: true, Redelivery: true, ErrorsIn200: true, Handles: true, UnknownKinds: true, VoiceNotes: true},
		Settings: func(url string) map[string]any {
			return map[string]any{"token": s.Token, "botId": BotID, "baseUrl": url, "cdnBaseUrl": url + "/c2c"}
		},
		Secrets: []string{secret, contextPrefix},
		User:    func(n int) string { return fmt.Sprintf("user%d@im.wechat", n) },
		Message: func(n int) string { return strconv.FormatUint(math.MaxInt64+uint64(n), 10) },
	})
	routes := http.NewServeMux()
	for path, m := range map[string]method{
		"msg/notifystart": {fake.Connect, func(call) Fields { return Fields{} }},
		"msg/notifystop":  {fake.Other, func(call) Fields { return Fields{} }},
		"getupdates":      {fake.Receive, s.getUpdates},
		"sendmessage":     {fake.Send, s.sendMessage},
		"getuploadurl":    {fake.Upload, s.getUploadURL},
		"getconfig":       {fake.Other, func(c call) Fields { return Fields{"typing_ticket": "ticket-" + c.Person} }},
		"sendtyping":      {fake.Typing, s.sendTyping},
	} {
		routes.HandleFunc("POST /ilink/bot/"+path, func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, m) })
	}
	routes.HandleFunc("POST /ilink/bot/get_bot_qrcode", s.serveQRCode)
	routes.HandleFunc("GET /ilink/bot/get_qrcode_status", s.serveScan)
	routes.HandleFunc("GET /c2c/download", s.serveDownload)
	routes.HandleFunc("POST /c2c/upload", s.serveUpload)
	s.Start(routes)
	return s
}

// Fields are members of an iLink object.
type Fields map[string]any

type method struct {
	op  fake.Op
	run func(call) Fields
}

// call has the members of all requests.
type call struct {
	*http.Request `json:"-"`
	upload
	Info struct {
		Version string `json:"channel_version"`
	} `json:"base_info"`
	Cursor  string   `json:"get_updates_buf"`
	Message outbound `json:"msg"`
	Person  string   `json:"ilink_user_id"`
	Ticket  string   `json:"typing_ticket"`
	Status  int      `json:"status"`
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request, m method) {
	c := call{Request: r}
	err := json.NewDecoder(r.Body).Decode(&c)
	switch {
	case r.Header.Get("Authorization") != "Bearer "+s.Token:
		refuse(w, fake.Fault{Kind: fake.Revoked})
	case err != nil || !identified(r):
		http.Error(w, "bad request", http.StatusBadRequest)
	case !current(r, c.Info.Version):
		answer(w, failure(-3, "please upgrade the client"))
	default:
		s.Serve(w, m.op, c.Message.To, func(f fake.Fault) {
			if f.Kind == fake.Forbidden && m.op == fake.Upload { // Some accounts get this for every file.
				answer(w, Fields{"ret": -2})
			} else {
				refuse(w, f)
			}
		}, func(w http.ResponseWriter) { answer(w, m.run(c)) })
	}
}

// identified checks the headers of a POST.
func identified(r *http.Request) bool {
	uin, _ := base64.StdEncoding.DecodeString(r.Header.Get("X-Wechat-Uin"))
	_, err := strconv.ParseUint(string(uin), 10, 32)
	return err == nil && r.Header.Get("AuthorizationType") == "ilink_bot_token" && r.Header.Get("Ilink-App-Id") == "bot"
}

// current checks that header and body name the same version, of 2 or later.
func current(r *http.Request, version string) bool {
	packed, _ := strconv.Atoi(r.Header.Get("Ilink-App-Clientversion"))
	return packed >= 2<<16 && version == fmt.Sprintf("%d.%d.%d", packed>>16, packed>>8&0xff, packed&0xff)
}

func (s *Server) sendTyping(c call) Fields {
	if c.Ticket != "ticket-"+c.Person || c.Status != 1 && c.Status != 2 {
		return failure(-3, "invalid typing ticket")
	}
	s.Typing.Store(c.Status == 1)
	return Fields{}
}

func refuse(w http.ResponseWriter, fault fake.Fault) {
	switch fault.Kind {
	case fake.Revoked:
		answer(w, Fields{"errcode": -14, "errmsg": "session timeout"})
	case fake.ErrorIn200:
		answer(w, failure(-1, "system error"))
	case fake.RateLimit:
		http.Error(w, "too many requests", http.StatusTooManyRequests)
	case fake.Forbidden:
		http.Error(w, `{"errmsg":"forbidden"}`, http.StatusForbidden)
	default:
		http.Error(w, "bad gateway", http.StatusBadGateway)
	}
}

func failure(ret int, why string) Fields { return Fields{"ret": ret, "errmsg": why} }

func answer(w http.ResponseWriter, body Fields) {
	if err := json.NewEncoder(w).Encode(body); err != nil {
		panic(http.ErrAbortHandler)
	}
}
