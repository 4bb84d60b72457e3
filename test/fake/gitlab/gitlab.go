// Package gitlab is a fake of GitLab's API that enforces its limits and errors.
// A merge request is a place whose thread is "mr:N", and a thread's internal notes
// are a place whose thread ends in ":internal".
package gitlab

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/forge"
)

// Options switch on rules that most tests do not want.
type Options struct {
	// NoteLimit allows 60 notes a minute.
	NoteLimit bool
}

// Server is GitLab for one account. It is a fake.Platform.
type Server struct {
	*forge.Server
	// Guest takes away the bot's right to read and write internal notes.
	Guest atomic.Bool
	// Confidential makes all issues so.
	Confidential atomic.Bool

	options Options
	notes   fake.Window

	mu      sync.Mutex
	actions []string
}

// Start serves until Close.
func Start(options Options) *Server {
	s := &Server{Server: forge.New("gitlab"), options: options, notes: fake.Window{Most: 60, Per: time.Minute}}
	routes := http.NewServeMux()
	route := func(method, path string, op fake.Op, serve http.HandlerFunc) {
		routes.Handle(method+" /api/v4"+path, s.Route(op, func(r *http.Request) string { return r.PathValue("project") }, refuse, serve))
	}
	route("GET", "/user", fake.Connect, func(w http.ResponseWriter, _ *http.Request) {
		forge.Reply(w, http.StatusOK, forge.Object{"id": forge.AccountID(forge.Bot), "username": forge.Bot})
	})
	route("GET", "/todos", fake.Receive, s.todos)
	route("POST", "/todos/{id}/mark_as_done", fake.Other, s.markDone)
	const thread = "/projects/{project}/{collection}/{iid}"
	route("GET", thread+"/discussions", fake.Other, s.discussions)
	route("POST", thread+"/notes", fake.Send, s.note)
	route("POST", thread+"/discussions/{discussion}/notes", fake.Send, s.note)
	routes.Handle("POST /api/graphql", s.Route(fake.Other, func(*http.Request) string { return "" }, refuse, s.graphQL))
	s.Start(routes)
	return s
}

func fail(w http.ResponseWriter, status int, why string) {
	forge.Reply(w, status, forge.Object{"message": fmt.Sprint(status, " ", cmp.Or(why, http.StatusText(status)))})
}

func refuse(w http.ResponseWriter, fault fake.Fault) {
	switch fault.Kind {
	case fake.Revoked:
		fail(w, http.StatusUnauthorized, "")
	case fake.Forbidden:
		fail(w, http.StatusForbidden, "")
	case fake.RateLimit:
		w.Header().Set("Retry-After", forge.Seconds(fault.Wait))
		http.Error(w, "Retry later", http.StatusTooManyRequests)
	default:
		http.Error(w, "<html>502 Bad Gateway</html>", http.StatusBadGateway)
	}
}

func stamp(at time.Time) string { return at.UTC().Format("2006-01-02T15:04:05.000Z") }

func author(c forge.Comment) forge.Object {
	if c.Author.Bot {
		return forge.Object{"id": c.AuthorID(), "username": "project_7_bot_" + c.Author.ID}
	}
	return forge.Object{"id": c.AuthorID(), "username": c.Author.ID}
}

// todos has an item for each delivery that names the bot, the latest first.
func (s *Server) todos(w http.ResponseWriter, r *http.Request) {
	var entries []forge.Object
	state := cmp.Or(r.FormValue("state"), "pending")
	for _, e := range slices.Backward(s.Since(0)) {
		switch c := forge.CommentOf(e); {
		case s.Acked(e.ID) != (state == "done"):
		case e.Garbled:
			entries = append(entries, forge.Object{"id": "?"})
		case c.Action != "" || strings.Contains(strings.ToLower(c.Body), "@"+forge.Bot):
			entries = append(entries, s.todo(e, state))
		}
	}
	forge.Page(w, r, entries, 20, 100)
}

func (s *Server) todo(e fake.Event, state string) forge.Object {
	c := forge.CommentOf(e)
	kind, iid, _ := forge.Split(e.In)
	targetType, collection := "Issue", "issues"
	if kind == "mr" {
		targetType, collection = "MergeRequest", "merge_requests"
	}
	address := fmt.Sprintf("%s/%s/-/%s/%d", s.URL(), e.In.Chat, collection, iid)
	description := c
	if c.Form != forge.Description {
		description, _ = s.Read()
		address += fmt.Sprint("#note_", c.ID)
	}
	action := "mentioned"
	if e.Mention {
		action = "directly_addressed"
	}

	return forge.Object{
		"id": e.Seq, "action_name": cmp.Or(c.Action, action), "author": author(c), "body": c.Body, "state": state,
		"created_at": stamp(e.At), "project": forge.Object{"id": 7, "path_with_namespace": e.In.Chat},
		"target_type": targetType, "target_url": address,
		"target": forge.Object{
			"id": iid, "iid": iid, "title": "Crash on start", "description": description.Body,
			"author": author(description), "created_at": stamp(description.Created), "confidential": kind == "issue" && s.Confidential.Load(),
		},
	}
}

func (s *Server) markDone(w http.ResponseWriter, r *http.Request) {
	seq := forge.Number(r.PathValue("id"))
	if seq < 1 || len(s.Since(seq-1)) == 0 {
		fail(w, http.StatusNotFound, "")
		return
	}
	s.Ack(seq)
	forge.Reply(w, http.StatusCreated, s.todo(s.Since(seq - 1)[0], "done"))
}
