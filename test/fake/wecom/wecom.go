// Package wecom is a fake of WeCom's long connection for smart robots that enforces
// its limits and errors. Unlike WeCom, it keeps messages while no robot is connected.
package wecom

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// The robot's identity.
const (
	BotID   = "aibdemo"
	BotName = "Demo"
)

// Options switch on rules that most tests do not want.
type Options struct {
	// FloodControl allows a chat 30 messages a minute and 1000 an hour, updates included.
	FloodControl bool
	// NoGroupPush refuses proactive messages to groups, as some users report.
	NoGroupPush bool
	// BeforeSend runs before a message is shown and answered.
	BeforeSend func()
}

// Server is WeCom for one robot. It is a fake.Platform.
type Server struct {
	*fake.Core
	Secret string

	options            Options
	perMinute, perHour fake.Window

	requests sync.Map // a message callback's request ID to its fake.Event
	contacts sync.Map // each fake.Place that has written
	finished sync.Map // stream IDs
	tasks    sync.Map // cards' task IDs
	uploads  sync.Map // an upload ID to its *upload
	media    sync.Map // a media ID to its fake.File

	mu         sync.Mutex
	subscriber *fake.Socket
}

// Start serves until Close.
func Start(options Options) *Server {
	s := &Server{
		Secret: rand.Text(), options: options,
		perMinute: fake.Window{Most: 30, Per: time.Minute},
		perHour:   fake.Window{Most: 1000, Per: time.Hour},
	}
	s.Core = fake.NewCore(fake.Spec{
		Type:   "wecom",
		Traits: fake.Traits{Direct: true, Groups: true, Quotes: true, ErrorsIn200: true, Handles: true, BarePreviews: true, UnknownKinds: true},
		Settings: func(url string) map[string]any {
			return map[string]any{"botId": BotID, "secret": s.Secret, "wsUrl": "ws" + strings.TrimPrefix(url, "http")}
		},
		Secrets: []string{s.Secret},
		User:    func(n int) string { return "member" + strconv.Itoa(n) },
		Group:   func(n int) string { return "wrGroup" + strconv.Itoa(n) },
	})
	routes := http.NewServeMux()
	routes.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { s.ServeSocket(w, r, s.serve) })
	routes.HandleFunc("GET /files/{ref}", s.download)
	s.Start(routes)
	return s
}

// Fields are the members of a JSON object.
type Fields map[string]any

type headers struct {
	Request string `json:"req_id"`
}

type command struct {
	Cmd     string
	Headers headers
	Body    json.RawMessage
}

type answer struct {
	Headers headers `json:"headers"`
	Code    int     `json:"errcode"`
	Message string  `json:"errmsg"`
	Body    Fields  `json:"body,omitempty"`
	// lost cuts the connection in place of the answer.
	lost bool
}

func ok(body Fields) answer { return answer{Message: "ok", Body: body} }

func invalid(what string) answer { return answer{Code: 40058, Message: "invalid " + what} }

func refusal(kind fake.FaultKind) answer {
	switch kind {
	case fake.RateLimit:
		return answer{Code: 846607, Message: "aibot send msg frequency limit exceeded"}
	case fake.Revoked:
		return answer{Code: 853000, Message: "invalid bot_id or secret"}
	case fake.Forbidden:
		return answer{Code: 48002, Message: "api forbidden"}
	}
	return answer{Code: -1, Message: "system busy"}
}

// attempt carries out a command, unless it meets a fault.
func (s *Server) attempt(op fake.Op, in chat.ID, run func() answer) answer {
	kind := s.Check(op, in).Kind
	if kind != 0 && kind != fake.LoseAnswer {
		return refusal(kind)
	}
	a := run()
	a.lost = kind == fake.LoseAnswer
	return a
}

func (s *Server) serve(socket *fake.Socket) {
	subscribed := false
	for {
		var c command
		if !socket.Read(&c) {
			return
		}
		a := answer{Code: 846609, Message: "aibot websocket not subscribed"}
		switch {
		case c.Headers.Request == "":
			a = invalid("req_id")
		case subscribed:
			a = s.run(c)
		case c.Cmd == "ping":
			a = ok(nil)
		case c.Cmd == "aibot_subscribe":
			a = with(c, func(body credential) answer { return s.subscribe(socket, body) })
		}
		if a.Headers = c.Headers; a.lost || !socket.Write(a) {
			return
		}
		if c.Cmd == "aibot_subscribe" && a.Code == 0 {
			subscribed = true
			s.deliverTo(socket)
		}
	}
}

func (s *Server) run(c command) answer {
	switch c.Cmd {
	case "ping":
		return ok(nil)
	case "aibot_respond_msg":
		return with(c, func(m message) answer { return s.respond(c.Headers.Request, m) })
	case "aibot_send_msg":
		return with(c, s.push)
	case "aibot_upload_media_init":
		return with(c, s.startUpload)
	case "aibot_upload_media_chunk":
		return with(c, s.addChunk)
	case "aibot_upload_media_finish":
		return with(c, s.finishUpload)
	}
	return invalid("cmd")
}

func with[Body any](c command, run func(Body) answer) answer {
	var body Body
	if json.Unmarshal(c.Body, &body) != nil {
		return invalid("body")
	}
	return run(body)
}

type credential struct {
	BotID  string `json:"bot_id"`
	Secret string
}

// subscribe evicts the earlier connection.
func (s *Server) subscribe(socket *fake.Socket, c credential) answer {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.attempt(fake.Receive, "", func() answer {
		if c.BotID != BotID || c.Secret != s.Secret {
			return refusal(fake.Revoked)
		}
		if s.subscriber != nil {
			s.subscriber.Write(callback("aibot_event_callback", rand.Text(), Fields{"msgtype": "event", "event": Fields{"eventtype": "disconnected_event"}}))
			s.subscriber.Close()
		}
		s.subscriber = socket
		return ok(nil)
	})
}

func (s *Server) deliverTo(socket *fake.Socket) {
	s.mu.Lock()
	defer s.mu.Unlock()
	socket.Deliver(func(e fake.Event) {
		if s.deliver(socket, e) {
			s.Ack(e.Seq)
		}
	})
}
