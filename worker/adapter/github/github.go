// Package github is the adapter for GitHub, and for Gitea. It polls an account's notifications.
package github

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/worker/adapter/forge"
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	publicAPI  = "https://api.github.com"
	maxComment = 65536
)

type options struct {
	forge.Options
	UseLocalGh   bool     `json:"useLocalGh"`
	ReasonFilter []string `json:"reasonFilter"`
}

// site is a forge.Site.
type site struct {
	api     *forge.API
	gitea   bool
	reasons []string
	// quietSince is the Last-Modified of a list that held nothing new.
	quietSince string
}

func (s *site) name() string {
	if s.gitea {
		return "Gitea"
	}
	return "GitHub"
}

// New is the chat.Factory of the "github" type.
func New(config chat.Config) (chat.Adapter, error) { return NewTimed(config, wire.Timing{}) }

// NewTimed is New with other waits.
func NewTimed(config chat.Config, timing wire.Timing) (chat.Adapter, error) {
	var o options
	if err := wire.DecodeOptions(config, &o); err != nil {
		return nil, err
	}
	o.BaseURL = strings.TrimRight(cmp.Or(o.BaseURL, publicAPI), "/")
	login, err := newCredential(o, config.Hide)
	if err != nil {
		return nil, err
	}
	s := &site{gitea: isGitea(o.BaseURL), reasons: o.ReasonFilter}
	if s.gitea && len(s.reasons) > 0 {
		return nil, errors.New(`remove "reasonFilter": Gitea's notifications have no reasons`)
	}
	s.api = &forge.API{
		HTTP: config.HTTP, Log: config.Log, Base: o.BaseURL, Token: login.token, Silence: timing.Silence,
		Explain: func(answer *wire.Response, failure *chat.Error) {
			if failure.Fault == chat.Unauthorized {
				failure.Err = fmt.Errorf("%s rejected the token (%w): %s", s.name(), failure.Err, login.rejected())
			} else if wait := limit(answer); wait > 0 {
				failure.Fault, failure.Wait = chat.Limited, wait
			}
		},
	}
	format := chat.Format{Markup: chat.GitHubMarkdown, Limit: maxComment, Unit: chat.Runes}
	return forge.New(config, o.Options, timing, s.api, s, format), nil
}

// limit returns the pause that a failure asks for, or 0 if it is no rate limit.
func limit(answer *wire.Response) time.Duration {
	header := answer.Header
	switch refusal := answer.Status == http.StatusForbidden || answer.Status == http.StatusTooManyRequests; {
	case refusal && header.Get("Retry-After") != "":
		return wire.RetryAfter(header)
	case refusal && header.Get("X-Ratelimit-Remaining") == "0":
		reset, _ := strconv.ParseInt(header.Get("X-Ratelimit-Reset"), 10, 64)
		now, _ := http.ParseTime(header.Get("Date"))
		return min(max(time.Unix(reset, 0).Sub(now), time.Second), time.Hour)
	case answer.Status == http.StatusTooManyRequests,
		refusal && bytes.Contains(answer.Body, []byte("rate limit")),
		answer.Status == http.StatusUnprocessableEntity && bytes.Contains(answer.Body, []byte("too quickly")):
		return time.Minute
	}
	return 0
}

func issuePath(at forge.Address) string {
	return fmt.Sprintf("/repos/%s/issues/%d", at.Repository, at.Number)
}

func pullPath(at forge.Address) string {
	return fmt.Sprintf("/repos/%s/pulls/%d", at.Repository, at.Number)
}

func (s *site) Comments(ctx context.Context, to forge.Address, since time.Time) (comments []forge.Comment, err error) {
	paths := []string{issuePath(to)}
	if to.Discussion != "" {
		paths = append(paths, pullPath(to))
	}
	for _, path := range paths {
		posts, err := s.list(ctx, path+"/comments", since)
		if err != nil {
			return nil, err
		}
		for _, p := range posts {
			comments = append(comments, forge.Comment{ID: p.ID, Author: p.User.ID, Body: p.Body})
		}
	}
	return comments, nil
}

func (s *site) Post(ctx context.Context, to forge.Address, body string) (int64, error) {
	if to.Internal {
		return 0, &chat.Error{Fault: chat.Refused, Err: errors.New(s.name() + " has no internal comments")}
	}
	path := issuePath(to) + "/comments"
	if to.Discussion != "" {
		path = pullPath(to) + "/comments/" + url.PathEscape(to.Discussion) + "/replies"
	}
	var created post
	_, err := s.api.Do(ctx, wire.Request{URL: path, JSON: map[string]string{"body": body}}, &created)
	return created.ID, err
}
