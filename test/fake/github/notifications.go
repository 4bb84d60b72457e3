package github

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/forge"
	"github.com/chanfleet/chanfleet/worker/chat"
)

func threadID(in fake.Place) string {
	return fmt.Sprint(forge.AccountID(chat.UserID(string(in.Chat) + string(in.Thread))))
}

// notifications has one entry for a thread, the latest first.
func (s *Server) notifications(w http.ResponseWriter, r *http.Request) {
	var entries []forge.Object
	var modified time.Time
	listed := map[fake.Place]bool{}
	for _, e := range slices.Backward(s.Since(0)) {
		if listed[e.In] || e.From.ID == forge.Bot || !after(r, e.At) || s.Acked(e.ID) && r.FormValue("all") != "true" {
			continue
		}
		listed[e.In], modified = true, cmp.Or(modified, e.At)
		if e.Garbled {
			entries = append(entries, forge.Object{"id": e.Seq, "subject": "?"})
			continue
		}
		kind, number, _ := forge.Split(e.In)
		subject := forge.Object{"title": title, "type": "Issue", "url": fmt.Sprintf("%s/repos/%s/issues/%d", s.URL(), e.In.Chat, number)}
		if kind == "pr" {
			subject["type"], subject["url"] = "PullRequest", fmt.Sprintf("%s/repos/%s/pulls/%d", s.URL(), e.In.Chat, number)
		}
		entries = append(entries, forge.Object{
			"id": threadID(e.In), "unread": !s.Acked(e.ID), "reason": cmp.Or(forge.CommentOf(e).Action, "mention"),
			"updated_at": stamp(e.At), "subject": subject, "repository": forge.Object{"full_name": e.In.Chat},
		})
	}
	w.Header().Set("X-Poll-Interval", strconv.Itoa(s.options.PollSeconds))
	if len(entries) > 0 {
		w.Header().Set("Last-Modified", modified.UTC().Format(http.TimeFormat))
	}
	if known, err := http.ParseTime(r.Header.Get("If-Modified-Since")); err == nil && modified.Unix() <= known.Unix() {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	forge.Page(w, r, entries, 50, 50)
}

// markRead covers the whole thread, also what came after the bot has looked.
func (s *Server) markRead(w http.ResponseWriter, r *http.Request) {
	for _, e := range s.Since(0) {
		if threadID(e.In) == r.PathValue("id") {
			s.Ack(e.Seq)
		}
	}
	w.WriteHeader(http.StatusResetContent)
}
