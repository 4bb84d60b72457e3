// Package discord is a fake of Discord's gateway and REST API that enforces their
// limits and errors.
package discord

import (
	"crypto/rand"
	"math"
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

// The bot, its own role, and the one server that it is in.
const (
	BotID   = "900"
	RoleID  = "901"
	GuildID = "902"
)

// The first digit of a channel's ID tells its kind. A direct channel's is followed by
// its user's ID.
const (
	groupKind  = "2"
	threadKind = "3"
	directKind = "4"
)

// Fields are the members of a JSON object.
type Fields = gateway.Fields

// Options switch on rules that most tests do not want.
type Options struct {
	// NoMessageContent withholds that privileged intent.
	NoMessageContent bool
	// NoHistory withholds the permission that a reply needs.
	NoHistory bool
	// FloodControl allows a channel 5 messages in 5 seconds.
	FloodControl bool
	// SessionsUsed is how many of the day's 1000 were begun before.
	SessionsUsed int
}

// Server is Discord for one bot. It is a fake.Platform.
type Server struct {
	*fake.Core
	*gateway.Gateway
	Token string
	// Pings counts the messages that could have notified whom they name, and
	// Unfurls those whose links could have been fetched.
	Pings, Unfurls atomic.Int64

	options    Options
	perChannel fake.Window
	threads    sync.Map // a thread's ID to its fake.Place
	answered   sync.Map // of interaction IDs
}

// Start serves until Close.
func Start(options Options) *Server {
	s := &Server{Token: rand.Text(), options: options, perChannel: fake.Window{Most: 5, Per: 5 * time.Second}}
	s.Core = fake.NewCore(fake.Spec{
		Type: "discord",
		Traits: fake.Traits{
			Direct: true, Groups: true, Threads: true, Overhears: !options.NoMessageContent,
			Quotes: true, Bots: true, Redelivery: true, StatesWait: true,
			QuoteIDs: true, Forwards: true, Edits: true, UnknownKinds: true, VoiceNotes: true,
		},
		Settings: func(url string) map[string]any { return map[string]any{"token": s.Token, "baseUrl": url} },
		Secrets:  []string{s.Token},
	})
	granted := intentGuilds | intentGuildMessages | intentDirectMessages | intentMessageContent
	if options.NoMessageContent {
		granted &^= intentMessageContent
	}
	s.Gateway = gateway.New(s.Core, gateway.Rules{
		Valid:   func(token string) bool { return strings.TrimPrefix(token, "Bot ") == s.Token },
		Granted: granted, Word: s.word,
		Ready: func() Fields {
			return Fields{"v": 10, "user": bot(), "guilds": []Fields{{"id": GuildID, "unavailable": true}}, "resume_gateway_url": s.SocketURL("/resume")}
		},
	})
	routes := http.NewServeMux()
	routes.Handle("GET /socket/", s.Gateway)
	routes.Handle("GET /socket", s.Gateway)
	routes.Handle("GET /resume", s.Gateway)
	routes.HandleFunc("GET /attachments/{ref}", s.download)
	for _, r := range []route{
		{"GET /users/@me", fake.Connect, func(*http.Request, fake.Place) gateway.Answer { return gateway.OK(bot()) }},
		{"GET /applications/@me", fake.Connect, s.application},
		{"GET /gateway", fake.Connect, s.locate},
		{"GET /gateway/bot", fake.Connect, s.locate},
		{"GET /guilds/" + GuildID + "/roles", fake.Other, roles},
		{"GET /channels/{channel}", fake.Other, channel},
		{"POST /users/@me/channels", fake.Other, openDirect},
		{"POST /interactions/{id}/{token}/callback", fake.Other, s.answerPress},
		{"POST /channels/{channel}/typing", fake.Typing, func(*http.Request, fake.Place) gateway.Answer { return noContent() }},
		{"POST /channels/{channel}/messages", fake.Send, s.create},
		{"PATCH /channels/{channel}/messages/{id}", fake.Edit, s.edit},
		{"DELETE /channels/{channel}/messages/{id}", fake.Edit, s.delete},
	} {
		routes.HandleFunc(strings.Replace(r.pattern, " ", " /api/{version}", 1), func(w http.ResponseWriter, req *http.Request) { s.serve(w, req, r) })
	}
	s.Start(routes)
	return s
}

// Thread implements fake.Platform. A thread is a channel, so its ID is unique.
func (s *Server) Thread(group, n int) fake.Place {
	place := s.Group(group)
	place.Thread = chat.ThreadID(threadKind + strconv.Itoa(n) + string(place.Chat))
	s.threads.Store(string(place.Thread), place)
	return place
}

// ChannelID is the channel behind a place.
func ChannelID(in fake.Place) string {
	switch {
	case in.Thread != "":
		return string(in.Thread)
	case in.Group:
		return string(in.Chat)
	}
	return directKind + string(in.Chat)
}

func (s *Server) place(id string) (in fake.Place, exists bool) {
	if user, direct := strings.CutPrefix(id, directKind); direct {
		return fake.Place{Chat: chat.ID(user)}, true
	}
	if thread, known := s.threads.Load(id); known {
		return thread.(fake.Place), true
	}
	return fake.Place{Chat: chat.ID(id), Group: true}, strings.HasPrefix(id, groupKind)
}

type route struct {
	pattern string
	op      fake.Op
	answer  func(*http.Request, fake.Place) gateway.Answer
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request, to route) {
	in, exists := fake.Place{}, true
	if id := r.PathValue("channel"); id != "" {
		in, exists = s.place(id)
	}
	if isUpload(r) {
		to.op = fake.Upload
	}
	switch {
	case !strings.HasPrefix(r.UserAgent(), "DiscordBot ("):
		http.Error(w, "error code: 1010", http.StatusForbidden)
	case r.Header.Get("Authorization") != "Bot "+s.Token:
		refuse(w, fake.Fault{Kind: fake.Revoked})
	case !exists:
		gateway.Failure(http.StatusNotFound, 10003, "Unknown Channel").Write(w)
	default:
		s.Serve(w, to.op, in.Chat, func(fault fake.Fault) { refuse(w, fault) }, func(w http.ResponseWriter) {
			if s.options.FloodControl && to.op == fake.Send {
				if wait := s.perChannel.Take(ChannelID(in)); wait > 0 {
					refuse(w, fake.Fault{Kind: fake.RateLimit, Wait: wait})
					return
				}
			}
			to.answer(r, in).Write(w)
		})
	}
}

func refuse(w http.ResponseWriter, fault fake.Fault) {
	answer := gateway.Failure(http.StatusServiceUnavailable, 0, "503: Service Unavailable")
	switch fault.Kind {
	case fake.RateLimit:
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(fault.Wait.Seconds()))))
		answer = gateway.Answer{
			Status: http.StatusTooManyRequests,
			Body:   Fields{"message": "You are being rate limited.", "retry_after": fault.Wait.Seconds(), "global": false},
		}
	case fake.Revoked:
		answer = gateway.Failure(http.StatusUnauthorized, 0, "401: Unauthorized")
	case fake.Forbidden:
		answer = gateway.Failure(http.StatusForbidden, 50013, "Missing Permissions")
	}
	answer.Write(w)
}

func noContent() gateway.Answer { return gateway.Answer{Status: http.StatusNoContent} }

func invalid(why string) gateway.Answer {
	return gateway.Failure(http.StatusBadRequest, 50035, "Invalid Form Body: "+why)
}
