package gitlab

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
)

const (
	maxCharacters = 1_000_000
	maxBytes      = 1 << 20
)

// places lists what the bot may see of a thread: the public part first.
func (s *Server) places(r *http.Request) []fake.Place {
	kind := map[string]string{"issues": "issue", "merge_requests": "mr"}[r.PathValue("collection")]
	public := forge.Place(r.PathValue("project"), kind, r.PathValue("iid"))
	if s.Guest.Load() {
		return []fake.Place{public}
	}
	internal := public
	internal.Thread += ":internal"
	return []fake.Place{public, internal}
}

func render(c forge.Comment) forge.Object {
	_, _, internal := forge.Split(c.In)
	note := forge.Object{"id": c.ID, "body": c.Body, "author": author(c), "created_at": stamp(c.Created), "internal": internal, "confidential": internal}
	if note["updated_at"] = note["created_at"]; c.Editor != "" {
		note["updated_at"] = stamp(c.Created.Add(time.Second))
	}
	if c.Form == forge.OnDiff {
		note["type"], note["position"] = "DiffNote", forge.Object{"new_path": "main.go", "new_line": 7}
	}
	return note
}

func (s *Server) discussions(w http.ResponseWriter, r *http.Request) {
	description, comments := s.Read(s.places(r)...)
	var entries []forge.Object
	if description.Editor != "" {
		edit := render(forge.Comment{ID: description.ID, Author: fake.User{ID: description.Editor}, Body: "changed the description"})
		edit["system"] = true
		entries = append(entries, forge.Object{"id": "edit", "individual_note": true, "notes": []forge.Object{edit}})
	}
	for _, first := range comments {
		if first.Parent != 0 {
			continue
		}
		var notes []forge.Object
		for _, c := range comments {
			if cmp.Or(c.Parent, c.ID) == first.ID {
				notes = append(notes, render(c))
			}
		}
		entries = append(entries, forge.Object{
			"id": strconv.Itoa(first.ID), "individual_note": len(notes) == 1 && first.Form != forge.OnDiff, "notes": notes,
		})
	}
	forge.Page(w, r, entries, 20, 100)
}

func (s *Server) note(w http.ResponseWriter, r *http.Request) {
	var posted struct {
		Body                   string
		Internal, Confidential bool
	}
	if json.NewDecoder(r.Body).Decode(&posted) != nil || strings.TrimSpace(posted.Body) == "" ||
		len(posted.Body) > maxBytes || utf8.RuneCountInString(posted.Body) > maxCharacters {
		fail(w, http.StatusBadRequest, "Bad request - Note is blank or too long")
		return
	}
	if wait := s.notes.Take(""); wait > 0 && s.options.NoteLimit {
		refuse(w, fake.Fault{Kind: fake.RateLimit, Wait: wait})
		return
	}
	places, parent := s.places(r), r.PathValue("discussion")
	in := places[0]
	if parent != "" { // A reply is as visible as its discussion, whatever it asks for.
		_, comments := s.Read(places...)
		i := slices.IndexFunc(comments, func(c forge.Comment) bool { return c.ID == forge.Number(parent) })
		if i < 0 {
			fail(w, http.StatusNotFound, "Discussion Not Found")
			return
		}
		in = comments[i].In
	} else if posted.Internal || posted.Confidential { // A guest's becomes public.
		in = places[len(places)-1]
	}
	for _, e := range s.Since(0) { // Commenting marks one's items in that thread as done.
		if slices.Contains(places, e.In) {
			s.Ack(e.Seq)
		}
	}
	s.runQuickActions(posted.Body)
	forge.Reply(w, http.StatusCreated, render(s.Answer(in, posted.Body, parent)))
}

// graphQL answers one query: who last edited a note.
func (s *Server) graphQL(w http.ResponseWriter, r *http.Request) {
	var asked struct{ Query string }
	_ = json.NewDecoder(r.Body).Decode(&asked) // No query finds no note.
	var note forge.Object
	for _, e := range s.Since(0) {
		if c := forge.CommentOf(e); strings.Contains(asked.Query, fmt.Sprintf(`note(id: "gid://gitlab/Note/%d")`, c.ID)) {
			note = forge.Object{"lastEditedBy": forge.Object{"username": c.Editor}}
		}
	}
	forge.Reply(w, http.StatusOK, forge.Object{"data": forge.Object{"note": note}})
}

// runQuickActions is stricter than GitLab, which spares code blocks.
func (s *Server) runQuickActions(body string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for line := range strings.Lines(strings.ToLower(strings.ReplaceAll(body, "\r", ""))) {
		if words := strings.Fields(line); line[0] == '/' && slices.Contains([]string{"/close", "/merge", "/approve", "/assign", "/label"}, words[0]) {
			s.actions = append(s.actions, words[0])
		}
	}
}

// QuickActions lists those that the bot's notes have run.
func (s *Server) QuickActions() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.actions)
}
