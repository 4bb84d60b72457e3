// Package github is a fake of GitHub's API that enforces its limits and errors.
// A pull request is a place whose thread is "pr:N".
package github

import (
	"net/http"
	"strconv"
	"time"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/forge"
)

// Options switch on rules that most tests do not want.
type Options struct {
	// ContentLimit allows 80 comments a minute.
	ContentLimit bool
	// Quota makes an injected rate limit the hourly one, which has no Retry-After.
	Quota bool
	// PollSeconds is the X-Poll-Interval, which is 60 at GitHub.
	PollSeconds int
}

// Server is GitHub for one account. It is a fake.Platform.
type Server struct {
	*forge.Server
	options Options
	content fake.Window
}

// Start serves until Close.
func Start(options Options) *Server {
	s := &Server{Server: forge.New("github"), options: options, content: fake.Window{Most: 80, Per: time.Minute}}
	routes := http.NewServeMux()
	route := func(pattern string, op fake.Op, serve http.HandlerFunc) {
		routes.Handle(pattern, s.Route(op, repository, s.refuse, serve))
	}
	route("GET /user", fake.Connect, func(w http.ResponseWriter, _ *http.Request) {
		forge.Reply(w, http.StatusOK, forge.Object{"id": forge.AccountID(forge.Bot), "login": forge.Bot, "type": "User"})
	})
	route("GET /notifications", fake.Receive, s.notifications)
	route("PATCH /notifications/threads/{id}", fake.Other, s.markRead)
	route("POST /graphql", fake.Other, s.editor)
	const issue, pull = "/repos/{owner}/{repo}/issues/{number}", "/repos/{owner}/{repo}/pulls/{number}"
	route("GET "+issue, fake.Other, s.issue)
	route("GET "+issue+"/comments", fake.Other, s.list(forge.Plain))
	route("GET "+pull+"/comments", fake.Other, s.list(forge.OnDiff))
	route("GET "+pull+"/reviews", fake.Other, s.list(forge.Review))
	route("POST "+issue+"/comments", fake.Send, s.comment)
	route("POST "+pull+"/comments", fake.Send, s.comment)
	route("POST "+pull+"/comments/{parent}/replies", fake.Send, s.comment)
	s.Start(routes)
	return s
}

func repository(r *http.Request) string {
	if r.PathValue("owner") == "" {
		return ""
	}
	return r.PathValue("owner") + "/" + r.PathValue("repo")
}

func fail(w http.ResponseWriter, status int, message string) {
	forge.Reply(w, status, forge.Object{"message": message, "documentation_url": "https://docs.github.com/rest"})
}

func (s *Server) refuse(w http.ResponseWriter, fault fake.Fault) {
	switch {
	case fault.Kind == fake.Revoked:
		fail(w, http.StatusUnauthorized, "Bad credentials")
	case fault.Kind == fake.Forbidden:
		fail(w, http.StatusForbidden, "Unable to create comment because issue is locked.")
	case fault.Kind == fake.RateLimit && s.options.Quota:
		now := time.Now()
		w.Header().Set("Date", now.UTC().Format(http.TimeFormat))
		w.Header().Set("X-Ratelimit-Remaining", "0")
		w.Header().Set("X-Ratelimit-Reset", strconv.FormatInt(now.Add(fault.Wait).Unix(), 10))
		fail(w, http.StatusForbidden, "API rate limit exceeded for user.")
	case fault.Kind == fake.RateLimit:
		w.Header().Set("Retry-After", forge.Seconds(fault.Wait))
		forge.Reply(w, http.StatusForbidden, forge.Object{
			"message":           "You have exceeded a secondary rate limit.",
			"documentation_url": "https://docs.github.com/rest/overview/rate-limits-for-the-rest-api#about-secondary-rate-limits",
		})
	default:
		fail(w, http.StatusBadGateway, "Server Error")
	}
}

// stamp has whole seconds, like all of GitHub's times.
func stamp(at time.Time) string { return at.UTC().Format(time.RFC3339) }

// after applies the "since" parameter.
func after(r *http.Request, at time.Time) bool {
	since, _ := time.Parse(time.RFC3339, r.URL.Query().Get("since"))
	return at.Unix() > since.Unix()
}
