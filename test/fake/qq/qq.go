// Package qq is a fake of the QQ bot gateway and API that enforces their limits
// and errors.
package qq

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
	"github.com/chanfleet/chanfleet/test/fake/gateway"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// AppID is the bot's.
const AppID = "102000001"

const (
	userPrefix  = "USER"
	groupPrefix = "GROUP"
)

// Fields are the members of a JSON object.
type Fields = gateway.Fields

// Options withhold what not every bot may do.
type Options struct {
	// NoProactive refuses every message that is not a reply.
	NoProactive bool
	// PushLimit is how many of those a chat takes in a minute; 0 means any number.
	PushLimit  int
	NoMarkdown bool
	// NoButtons refuses keyboards, and the intent for their presses.
	NoButtons bool
	// NoLinks refuses a text with a host name, since none is registered.
	NoLinks bool
	// AllMessages also delivers what is said in a group without a mention.
	AllMessages bool
}

// Server is QQ for one bot. It is a fake.Platform.
type Server struct {
	*fake.Core
	*gateway.Gateway
	AppSecret string
	// Pushes counts the proactive messages that were shown.
	Pushes atomic.Int64

	options Options
	// tokenStem starts every access token.
	tokenStem string
	tokenAge  atomic.Int64
	pushed    fake.Window
	uploads   sync.Map // a file_info to its upload
	answered  sync.Map // of interaction IDs

	mu sync.Mutex
	// replies has the msg_seq of each reply, by what it answers.
	replies map[chat.MessageID][]uint32
}

// Start serves until Close.
func Start(options Options) *Server {
	s := &Server{AppSecret: rand.Text(), tokenStem: rand.Text(), options: options, replies: map[chat.MessageID][]uint32{}}
	s.pushed.Most, s.pushed.Per = options.PushLimit, time.Minute
	s.Core = fake.NewCore(fake.Spec{
		Type: "qq",
		Traits: fake.Traits{
			Direct: true, Groups: true, Overhears: options.AllMessages, Quotes: !options.AllMessages,
			Redelivery: true, ErrorsIn200: true, Handles: true, UnknownKinds: true,
		},
		Settings: func(url string) map[string]any {
			settings := map[string]any{"appID": AppID, "appSecret": s.AppSecret, "baseUrl": url}
			if options.NoButtons {
				settings["buttons"] = false
			}
			return settings
		},
		Secrets: []string{s.AppSecret, s.tokenStem},
		User:    func(n int) string { return userPrefix + strconv.Itoa(n) },
		Group:   func(n int) string { return groupPrefix + strconv.Itoa(n) },
		Message: func(n int) string { return "ROBOT1.0_" + strconv.Itoa(n) + "!" },
	})
	granted := intentMessages | intentPresses
	if options.NoButtons {
		granted = intentMessages
	}
	s.Gateway = gateway.New(s.Core, gateway.Rules{
		Valid:   func(token string) bool { return token == "QQBot "+s.token() },
		Granted: granted, Word: s.word,
		Ready: func() Fields { return Fields{"version": 1, "user": bot(), "shard": []int{0, 1}} },
	})
	routes := http.NewServeMux()
	routes.Handle("GET /websocket", s.Gateway)
	routes.HandleFunc("POST /app/getAppAccessToken", s.accessToken)
	routes.HandleFunc("GET /download/{ref}", s.download)
	routes.HandleFunc("GET /users/@me", s.authorized(fake.Connect, func(*http.Request, fake.Place) gateway.Answer { return gateway.OK(bot()) }))
	routes.HandleFunc("GET /gateway", s.authorized(fake.Connect, func(*http.Request, fake.Place) gateway.Answer {
		return gateway.OK(Fields{"url": s.SocketURL("/websocket")})
	}))
	routes.HandleFunc("PUT /interactions/{id}", s.authorized(fake.Other, s.answerPress))
	routes.HandleFunc("POST /v2/{kind}/{chat}/messages", s.authorized(fake.Send, s.send))
	routes.HandleFunc("POST /v2/{kind}/{chat}/files", s.authorized(fake.Upload, s.upload))
	s.Start(routes)
	return s
}

func bot() Fields { return Fields{"id": "7000", "username": "demo", "bot": true} }

// ExpireTokens ends the access tokens given out so far.
func (s *Server) ExpireTokens() { s.tokenAge.Add(1) }

func (s *Server) token() string { return s.tokenStem + strconv.FormatInt(s.tokenAge.Load(), 10) }

func failure(status, code int, message string) gateway.Answer {
	return gateway.Answer{Status: status, Body: Fields{"code": code, "err_code": code, "message": message, "trace_id": "0"}}
}

func invalid(code int, message string) gateway.Answer {
	return failure(http.StatusBadRequest, code, message)
}

func refusal(kind fake.FaultKind) gateway.Answer {
	switch kind {
	case fake.RateLimit:
		return invalid(100017, "接口调用超过频率限制")
	case fake.Revoked: // with this status, not 401
		return failure(http.StatusInternalServerError, 11244, "token not exist or expire")
	case fake.Forbidden:
		return invalid(40054003, "机器人不是群成员")
	case fake.ErrorIn200:
		return failure(http.StatusOK, 50055001, "消息发送异常，请稍后重试")
	}
	return gateway.Answer{Status: http.StatusServiceUnavailable}
}

func (s *Server) accessToken(w http.ResponseWriter, r *http.Request) {
	rejected := gateway.Failure(http.StatusOK, 100016, "invalid appid or secret")
	s.Serve(w, fake.Connect, "", func(fault fake.Fault) {
		if fault.Kind == fake.Revoked {
			rejected.Write(w)
		} else {
			refusal(fake.Outage).Write(w)
		}
	}, func(w http.ResponseWriter) {
		var body struct{ AppID, ClientSecret string }
		if json.NewDecoder(r.Body).Decode(&body) != nil || body.AppID != AppID || body.ClientSecret != s.AppSecret {
			rejected.Write(w)
		} else {
			gateway.OK(Fields{"access_token": s.token(), "expires_in": "7200"}).Write(w)
		}
	})
}

func (s *Server) authorized(op fake.Op, answer func(*http.Request, fake.Place) gateway.Answer) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		in := fake.Place{Chat: chat.ID(r.PathValue("chat")), Group: r.PathValue("kind") == "groups"}
		prefix := map[string]string{"users": userPrefix, "groups": groupPrefix}[r.PathValue("kind")]
		switch {
		case r.Header.Get("Authorization") != "QQBot "+s.token():
			refusal(fake.Revoked).Write(w)
		case !strings.HasPrefix(string(in.Chat), prefix):
			invalid(11255, "invalid request").Write(w)
		default:
			s.Serve(w, op, in.Chat, func(fault fake.Fault) { refusal(fault.Kind).Write(w) }, func(w http.ResponseWriter) { answer(r, in).Write(w) })
		}
	}
}
