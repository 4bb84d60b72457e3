package github

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/forge"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	title      = "Crash on start"
	maxComment = 65536
)

// place tells an issue from a pull request, whose numbers share one range.
func (s *Server) place(r *http.Request) fake.Place {
	pull := forge.Place(repository(r), "pr", r.PathValue("number"))
	if slices.ContainsFunc(s.Since(0), func(e fake.Event) bool { return e.In == pull }) {
		return pull
	}
	return forge.Place(repository(r), "issue", r.PathValue("number"))
}

func updated(c forge.Comment) time.Time {
	if c.Editor == "" {
		return c.Created
	}
	return c.Created.Add(c.Age + time.Second)
}

func formOf(c forge.Comment) forge.Form {
	if c.Parent != 0 {
		return forge.OnDiff
	}
	return c.Form
}

func render(r *http.Request, c forge.Comment) forge.Object {
	user := forge.Object{"id": c.AuthorID(), "login": c.Author.ID, "type": "User"}
	if c.Author.Bot {
		user["type"] = "Bot"
	}
	object := forge.Object{
		"id": c.ID, "node_id": strconv.Itoa(c.ID), "body": c.Body, "user": user,
		"html_url": fmt.Sprintf("https://github.example/%s/issues/%s#issuecomment-%d", repository(r), r.PathValue("number"), c.ID),
	}
	if c.Form == forge.Review {
		object["submitted_at"], object["state"] = stamp(c.Created), "COMMENTED"
		return object
	}
	object["created_at"], object["updated_at"] = stamp(c.Created), stamp(updated(c))
	if formOf(c) == forge.OnDiff {
		object["path"], object["line"] = "main.go", 7
	}
	if c.Parent != 0 {
		object["in_reply_to_id"] = c.Parent
	}
	return object
}

func (s *Server) issue(w http.ResponseWriter, r *http.Request) {
	description, _ := s.Read(s.place(r))
	object := render(r, description)
	object["title"], object["number"] = title, forge.Number(r.PathValue("number"))
	forge.Reply(w, http.StatusOK, object)
}

func (s *Server) list(form forge.Form) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var entries []forge.Object
		_, comments := s.Read(s.place(r))
		for _, c := range comments {
			if formOf(c) == form && (form == forge.Review || after(r, updated(c))) {
				entries = append(entries, render(r, c))
			}
		}
		forge.Page(w, r, entries, 30, 100)
	}
}

func (s *Server) comment(w http.ResponseWriter, r *http.Request) {
	var posted struct {
		Body      string      `json:"body"`
		InReplyTo json.Number `json:"in_reply_to"`
	}
	err := json.NewDecoder(r.Body).Decode(&posted)
	parent := cmp.Or(r.PathValue("parent"), posted.InReplyTo.String())
	if e, ok := s.Event(chat.MessageID(parent)); parent != "" && (!ok || forge.CommentOf(e).Form != forge.OnDiff) {
		fail(w, http.StatusNotFound, "Parent comment not found")
		return
	}
	if err != nil || strings.TrimSpace(posted.Body) == "" || utf8.RuneCountInString(posted.Body) > maxComment {
		fail(w, http.StatusUnprocessableEntity, "Validation Failed")
		return
	}
	if wait := s.content.Take(""); wait > 0 && s.options.ContentLimit {
		s.refuse(w, fake.Fault{Kind: fake.RateLimit, Wait: wait})
		return
	}
	forge.Reply(w, http.StatusCreated, render(r, s.Answer(s.place(r), posted.Body, parent)))
}

// editor answers the one GraphQL query that the fake knows: who edited a node.
func (s *Server) editor(w http.ResponseWriter, r *http.Request) {
	var query struct{ Variables struct{ ID chat.MessageID } }
	_ = json.NewDecoder(r.Body).Decode(&query) // Then there is no such node.
	answer := forge.Object{"data": forge.Object{"node": nil}, "errors": []forge.Object{{"type": "NOT_FOUND"}}}
	if e, ok := s.Event(query.Variables.ID); ok {
		node := forge.Object{"editor": nil}
		if editor := forge.CommentOf(e).Editor; editor != "" {
			node["editor"] = forge.Object{"login": editor}
		}
		answer = forge.Object{"data": forge.Object{"node": node}}
	}
	forge.Reply(w, http.StatusOK, answer)
}
