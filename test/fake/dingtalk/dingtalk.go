// Package dingtalk is a fake of DingTalk's Stream gateway and robot APIs that
// enforces their limits and errors.
package dingtalk

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// The app's identity.
const (
	ClientID  = "dingdemo"
	BotUserID = "$:LWCP_v1:$bot"
)

const (
	staffPrefix = "staff"
	groupPrefix = "cidGroup"
)

// Options switch on rules that most tests do not want.
type Options struct {
	// SendsOnce never repeats a message that was not acknowledged.
	SendsOnce bool
	// FloodControl allows a chat's webhooks 20 messages a minute.
	FloodControl bool
	// NoCards and NoProactive withhold those permissions from the app.
	NoCards, NoProactive bool
}

// Server is DingTalk for one app. It is a fake.Platform.
type Server struct {
	*fake.Core
	ClientSecret string
	// Pushes counts the proactive messages that were shown.
	Pushes atomic.Int64

	options Options
	// The stems start every access token and every webhook's session.
	tokenStem, sessionStem string
	tokenAge               atomic.Int64
	perChat                fake.Window
	tickets                sync.Map // to a ticket
	sessions               sync.Map // to a fake.Event
	media                  sync.Map // to a fake.File
}

// Start serves until Close.
func Start(options Options) *Server {
	s := &Server{
		ClientSecret: rand.Text(), tokenStem: rand.Text(), sessionStem: rand.Text(),
		options: options, perChat: fake.Window{Most: 20, Per: time.Minute},
	}
	s.Core = fake.NewCore(fake.Spec{
		Type: "dingtalk",
		Traits: fake.Traits{
			Direct: true, Groups: true, Quotes: true, Redelivery: !options.SendsOnce, ErrorsIn200: true, Handles: true,
			Forwards: true, UnknownKinds: true, VoiceNotes: true,
		},
		Settings: func(url string) map[string]any {
			return map[string]any{"clientId": ClientID, "clientSecret": s.ClientSecret, "baseUrl": url}
		},
		Secrets: []string{s.ClientSecret, s.tokenStem, s.sessionStem},
		User:    func(n int) string { return staffPrefix + strconv.Itoa(n) },
		Group:   func(n int) string { return groupPrefix + strconv.Itoa(n) + "+/==" },
		Message: func(n int) string { return "msg" + strconv.Itoa(n) + "==" },
	})
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1.0/oauth2/accessToken", s.accessToken)
	routes.HandleFunc("POST /v1.0/gateway/connections/open", s.openConnection)
	routes.HandleFunc("GET /connect", s.connect)
	routes.HandleFunc("POST /robot/sendBySession", s.sendBySession)
	routes.HandleFunc("POST /v1.0/robot/oToMessages/batchSend", authorized(s, s.pushToUser))
	routes.HandleFunc("POST /v1.0/robot/groupMessages/send", authorized(s, s.pushToGroup))
	routes.HandleFunc("POST /v1.0/card/instances/createAndDeliver", authorized(s, s.createCard))
	routes.HandleFunc("PUT /v1.0/card/instances", authorized(s, s.updateCard))
	routes.HandleFunc("POST /v1.0/robot/messageFiles/download", authorized(s, s.downloadLink))
	routes.HandleFunc("GET /files/{ref}", s.download)
	routes.HandleFunc("POST /media/upload", s.upload)
	s.Start(routes)
	return s
}

// Fields are the members of a JSON object.
type Fields map[string]any

// answer is an HTTP status and its body.
type answer struct {
	status int
	body   Fields
}

func ok(body Fields) answer { return answer{http.StatusOK, body} }

// invalid and denied are errors of the current API, and errcode of the older one.
func invalid(code string) answer {
	return answer{http.StatusBadRequest, Fields{"code": code, "message": "参数错误"}}
}

func denied(code string) answer {
	return answer{http.StatusForbidden, Fields{"code": "Forbidden.AccessDenied." + code, "message": "没有调用该接口的权限"}}
}

func errcode(code int, message string) answer { return ok(Fields{"errcode": code, "errmsg": message}) }

func (a answer) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(a.status)
	_, _ = w.Write([]byte(encode(a.body)))
}

func encode(fields Fields) string {
	text, err := json.Marshal(fields)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// refusals is how one of the APIs words each fault. Any other is a 503.
type refusals map[fake.FaultKind]answer

func currentRefusals() refusals {
	return refusals{
		fake.RateLimit: denied("QpsLimitForAppkeyAndApi"),
		fake.Revoked:   invalid("InvalidAuthentication"),
		fake.Forbidden: invalid("bot.forbidden.sendMessage"),
	}
}

func legacyRefusals() refusals {
	return refusals{
		fake.RateLimit:  errcode(130101, "send too fast, exceed 20 times per minute"),
		fake.Revoked:    errcode(40014, "不合法的access_token"),
		fake.Forbidden:  errcode(400102, "bot is stopped"),
		fake.ErrorIn200: errcode(-1, "系统繁忙"),
	}
}

func (s *Server) serve(w http.ResponseWriter, op fake.Op, in chat.ID, words refusals, run func() answer) {
	s.Serve(w, op, in, func(fault fake.Fault) {
		refusal, worded := words[fault.Kind]
		if !worded {
			refusal = answer{http.StatusServiceUnavailable, Fields{"code": "ServiceUnavailable", "message": "temporary failure"}}
		}
		refusal.write(w)
	}, func(w http.ResponseWriter) { run().write(w) })
}

// decode answers the request itself unless its body is JSON.
func decode(w http.ResponseWriter, r *http.Request, into any) bool {
	if !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") || json.NewDecoder(r.Body).Decode(into) != nil {
		invalid("InvalidParameter").write(w)
		return false
	}
	return true
}

func authorized[Body any](s *Server, handle func(http.ResponseWriter, Body)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var body Body
		if r.Header.Get("X-Acs-Dingtalk-Access-Token") != s.token() {
			invalid("InvalidAuthentication").write(w)
		} else if decode(w, r, &body) {
			handle(w, body)
		}
	}
}

// ExpireTokens ends the access tokens given out so far.
func (s *Server) ExpireTokens() { s.tokenAge.Add(1) }

func (s *Server) token() string { return s.tokenStem + strconv.FormatInt(s.tokenAge.Load(), 10) }

func (s *Server) accessToken(w http.ResponseWriter, r *http.Request) {
	var body struct{ AppKey, AppSecret string }
	if !decode(w, r, &body) {
		return
	}
	rejected := invalid("invalidClientIdOrSecret")
	s.serve(w, fake.Connect, "", refusals{fake.Revoked: rejected}, func() answer {
		if body.AppKey != ClientID || body.AppSecret != s.ClientSecret {
			return rejected
		}
		return ok(Fields{"accessToken": s.token(), "expireIn": 7200})
	})
}
