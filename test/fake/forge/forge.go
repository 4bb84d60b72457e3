// Package forge is what the fakes of GitHub and GitLab share: threads of comments,
// a bearer token and lists in pages.
package forge

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// Bot is the login of the token's account.
const Bot = "demo-bot"

// Object is a JSON object.
type Object map[string]any

// Form is where in a thread something was written.
type Form int

// The forms of a comment.
const (
	Plain Form = iota
	Description
	// OnDiff opens a discussion on line 7 of main.go.
	OnDiff
	Review
)

// Detail is what a comment has beyond a fake.Inbound.
type Detail struct {
	Form Form
	// Age dates the comment back. Its notice is new all the same.
	Age time.Duration
	// Editor has changed the comment since.
	Editor chat.UserID
	// Account replaces the number that the author's login stands for.
	Account int64
	// Action replaces GitHub's reason or GitLab's action.
	Action string
}

// Comment is a person's or the bot's.
type Comment struct {
	Detail
	ID int
	// Seq is 0 for the bot's.
	Seq     int
	In      fake.Place
	Author  fake.User
	Body    string
	Created time.Time
	// Parent is the comment that opened its discussion, or 0.
	Parent int
}

// AuthorID is the author's account number.
func (c Comment) AuthorID() int64 { return cmp.Or(c.Account, AccountID(c.Author.ID)) }

// AccountID is the number that a login stands for.
func AccountID(login chat.UserID) int64 { return int64(crc32.ChecksumIEEE([]byte(login))) }

// Server is a forge in no wire format. Group(n) is issue 1 of a repository.
type Server struct {
	*fake.Core
	Token string
}

// New returns a forge whose channels poll every 50 ms.
func New(channelType string) *Server {
	token := rand.Text()
	return &Server{Token: token, Core: fake.NewCore(fake.Spec{
		Type:     channelType,
		Traits:   fake.Traits{Groups: true, Threads: true, Bots: true, Redelivery: true, StatesWait: true},
		Settings: func(url string) map[string]any { return Object{"token": token, "baseUrl": url, "pollInterval": 50} },
		Secrets:  []string{token},
		User:     func(n int) string { return fmt.Sprint("user", n) },
		Group:    func(n int) string { return fmt.Sprint("acme/app", n) },
		Thread:   func(n int) string { return fmt.Sprint("issue:", n) },
	})}
}

// Group implements fake.Platform. A repository has no comments outside its threads.
func (s *Server) Group(n int) fake.Place { return s.Thread(n, 1) }

// Address implements fake.Platform.
func (s *Server) Address(n int, text string) fake.Inbound {
	return fake.Inbound{From: s.User(n), In: s.Group(n), Text: text, Mention: true}
}

// Write is Say with details.
func (s *Server) Write(in fake.Inbound, detail Detail) chat.MessageID {
	return s.Push(fake.Event{Inbound: in, Native: detail})
}

// Place names a thread by the parts of a URL.
func Place(repository, kind, number string) fake.Place {
	return fake.Place{Chat: chat.ID(repository), Thread: chat.ThreadID(kind + ":" + number), Group: true}
}

// Split is the reverse of Place, for a thread that may be internal.
func Split(in fake.Place) (kind string, number int, internal bool) {
	thread, internal := strings.CutSuffix(string(in.Thread), ":internal")
	kind, digits, _ := strings.Cut(thread, ":")
	return kind, Number(digits), internal
}

// Number reads an ID, and gives 0 for none.
func Number[S ~string](text S) int {
	n, _ := strconv.Atoi(string(text))
	return n
}

// CommentOf is what an event wrote.
func CommentOf(e fake.Event) Comment {
	detail, _ := e.Native.(Detail)
	c := Comment{Detail: detail, ID: Number(e.ID), Seq: e.Seq, In: e.In, Author: e.From, Body: e.Text, Created: e.At.Add(-detail.Age)}
	if e.Mention {
		c.Body = "@" + Bot + " " + c.Body
	}
	return c
}

// CommentBy is what the bot wrote.
func CommentBy(m fake.Message) Comment {
	return Comment{ID: Number(m.ID), In: m.In, Author: fake.User{ID: Bot}, Body: m.Source, Created: m.At, Parent: Number(m.ReplyTo)}
}

// Read returns a thread's description and its comments, oldest first.
func (s *Server) Read(places ...fake.Place) (description Comment, comments []Comment) {
	description = Comment{ID: 1, Author: fake.User{ID: "reporter"}, Body: "It fails.", Created: time.Now().AddDate(0, -2, 0)}
	for _, e := range s.Since(0) {
		if !slices.Contains(places, e.In) {
			continue
		}
		if c := CommentOf(e); c.Form == Description {
			description = c
		} else {
			comments = append(comments, c)
		}
	}
	for _, in := range places {
		for _, m := range s.Messages(in) {
			comments = append(comments, CommentBy(m))
		}
	}
	slices.SortStableFunc(comments, func(a, b Comment) int { return a.ID - b.ID })
	return description, slices.CompactFunc(comments, func(a, b Comment) bool { return a.ID == b.ID })
}

// Answer shows a comment of the bot's, in the discussion of parent unless that is "".
func (s *Server) Answer(in fake.Place, body, parent string) Comment {
	m, _ := s.Post(fake.Message{In: in, Text: fake.MarkdownText(body), Source: body, ReplyTo: chat.MessageID(parent)})
	return CommentBy(m)
}

// Route checks the token and meets faults before serve runs. A request of the kind
// fake.Receive is a link.
func (s *Server) Route(op fake.Op, repository func(*http.Request) string, refuse func(http.ResponseWriter, fake.Fault), serve http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+s.Token && (s.Type() != "gitlab" || r.Header.Get("Private-Token") != s.Token) {
			refuse(w, fake.Fault{Kind: fake.Revoked})
			return
		}
		s.Serve(w, op, chat.ID(repository(r)), func(f fake.Fault) { refuse(w, f) }, func(w http.ResponseWriter) {
			if op == fake.Receive {
				defer s.Link(r).Close()
			}
			serve(w, r)
		})
	}
}

// Reply answers with JSON.
func Reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	if err := json.NewEncoder(w).Encode(body); err != nil {
		panic(http.ErrAbortHandler)
	}
}

// Page answers with the page that was asked for, of the usual size or up to most.
func Page(w http.ResponseWriter, r *http.Request, entries []Object, usual, most int) {
	query := r.URL.Query()
	size, page := min(cmp.Or(Number(query.Get("per_page")), usual), most), max(Number(query.Get("page")), 1)
	if page*size < len(entries) {
		query.Set("page", strconv.Itoa(page+1))
		w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?%s>; rel="next"`, r.Host, r.URL.EscapedPath(), query.Encode()))
		w.Header().Set("X-Next-Page", query.Get("page"))
	}
	Reply(w, http.StatusOK, append([]Object{}, entries[min((page-1)*size, len(entries)):min(page*size, len(entries))]...))
}

// Seconds rounds a wait up, for a header.
func Seconds(wait time.Duration) string {
	return strconv.Itoa(max(1, int((wait+time.Second-1)/time.Second)))
}

// With returns the platform with further settings.
func With(platform fake.Platform, settings Object) fake.Platform {
	return configured{platform, settings}
}

type configured struct {
	fake.Platform
	further Object
}

func (c configured) Settings() map[string]any {
	settings := c.Platform.Settings()
	maps.Copy(settings, c.further)
	return settings
}
