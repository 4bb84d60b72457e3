package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/worker/adapter/forge"
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// post is anything that someone wrote: a description, a comment or a review.
type post struct {
	ID     int64  `json:"id"`
	NodeID string `json:"node_id"`
	Body   string `json:"body"`
	URL    string `json:"html_url"`
	User   struct {
		ID    int64  `json:"id"`
		Login string `json:"login"`
		Type  string `json:"type"`
	} `json:"user"`
	Created time.Time `json:"created_at"`
	Updated time.Time `json:"updated_at"`

	Title     string    `json:"title"`          // of an issue
	Submitted time.Time `json:"submitted_at"`   // of a review
	Comments  int       `json:"comments_count"` // of a review at Gitea
	// These are of a comment on the diff.
	Position  int    `json:"position"` // Gitea's Line
	Path      string `json:"path"`
	Line      int    `json:"line"`
	InReplyTo int64  `json:"in_reply_to_id"`
}

func (s *site) list(ctx context.Context, path string, from time.Time) ([]post, error) {
	posts, _, err := forge.List(ctx, s.api, forge.Query[post]{Path: path, Values: since(from)})
	return posts, err
}

// posts are those of one kind. Each kind has its own range of IDs.
type posts struct {
	kind string
	all  []post
}

// thread reads all that was written since a time, and the description.
func (s *site) thread(ctx context.Context, at forge.Address, from time.Time) (issue post, written []posts, err error) {
	if _, err := s.api.Do(ctx, wire.Request{URL: issuePath(at)}, &issue); err != nil {
		return issue, nil, err
	}
	comments, err := s.list(ctx, issuePath(at)+"/comments", from)
	written = []posts{{"description", []post{issue}}, {"comment", comments}}
	if err != nil || at.Kind != forge.PullRequest {
		return issue, written, err
	}
	reviews, err := s.list(ctx, pullPath(at)+"/reviews", from)
	if err != nil {
		return issue, nil, err
	}
	var lines []post
	if s.gitea {
		lines, err = s.giteaLineComments(ctx, at, reviews)
	} else {
		lines, err = s.list(ctx, pullPath(at)+"/comments", from)
	}
	return issue, append(written, posts{"review", reviews}, posts{"line", lines}), err
}

// mentions reads a whole thread, since a notification does not say what is new.
func (s *site) mentions(ctx context.Context, window forge.Window, at forge.Address) (found []forge.Mention, err error) {
	issue, written, err := s.thread(ctx, at, window.Floor())
	if err != nil {
		return nil, err
	}
	for _, of := range written {
		for _, p := range of.all {
			m := s.mention(of.kind, p, issue, at)
			var ok bool
			if m.Text, ok = window.Addressed(p.Body); !ok || !window.Wants(m.ID, m.Created) {
				continue
			}
			if s.gitea {
				m.Doubtful = p.touched()
			} else if ok, err = s.inOwnWords(ctx, p); err != nil {
				return nil, err
			}
			if ok {
				found = append(found, m)
			}
		}
	}
	slices.SortStableFunc(found, func(a, b forge.Mention) int { return a.Created.Compare(b.Created) })
	return found, nil
}

func (s *site) mention(kind string, p, issue post, at forge.Address) forge.Mention {
	place := "issue"
	if at.Kind == forge.PullRequest {
		place = "pull request"
	}
	place += " " + p.URL
	if p.Path != "" {
		place += " at " + strings.TrimSuffix(fmt.Sprintf("%s:%d", p.Path, p.Line), ":0")
		if !s.gitea { // Its API cannot reply on a line.
			at.Discussion = strconv.FormatInt(cmp.Or(p.InReplyTo, p.ID), 10)
		}
	}
	return forge.Mention{
		ID: fmt.Sprintf("%s-%d", kind, p.ID), Created: cmp.Or(p.Submitted, p.Created), At: at,
		Author: forge.User{ID: p.User.ID, Login: p.User.Login, Bot: p.User.Type == "Bot"},
		About:  forge.About(issue.User.Login, s.name()+" "+place, issue.Title, issue.Body),
	}
}

// inOwnWords reports whether the text is its author's. Anyone with write access
// can edit anyone's comment, and only the GraphQL API tells who did.
func (s *site) inOwnWords(ctx context.Context, p post) (bool, error) {
	if !p.Created.IsZero() && p.Updated.Equal(p.Created) {
		return true, nil
	}
	var answer struct {
		Data struct {
			Node *struct {
				Editor *struct{ Login string }
			}
		}
		Errors []struct{ Type, Message string }
	}
	_, err := s.api.Do(ctx, wire.Request{URL: strings.TrimSuffix(s.api.Base, "/v3") + "/graphql", JSON: map[string]any{
		"query":     "query($id: ID!) { node(id: $id) { ... on Comment { editor { login } } } }",
		"variables": map[string]string{"id": p.NodeID},
	}}, &answer)
	node := answer.Data.Node
	switch {
	case err != nil:
		return false, wire.AsRetryable(err)
	case len(answer.Errors) > 0 && answer.Errors[0].Type != "NOT_FOUND":
		return false, &chat.Error{Fault: chat.Passing, Code: answer.Errors[0].Type, Err: errors.New("ask who edited a comment: " + answer.Errors[0].Message)}
	case node != nil && node.Editor != nil && !strings.EqualFold(node.Editor.Login, p.User.Login):
		s.api.Log.Warn("skipping a mention that someone else has edited", "url", p.URL, "editor", node.Editor.Login)
		return false, nil
	}
	return node != nil, nil
}
