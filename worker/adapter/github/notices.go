package github

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/chanfleet/chanfleet/worker/adapter/forge"
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// settling covers GitHub's whole-second times: one that recent may stand for a
// further comment too.
const settling = 2 * time.Second

// notification stands for a whole issue or pull request, not for one comment.
type notification struct {
	// ID is quoted by GitHub, and bare from Gitea.
	ID      json.Number `json:"id"`
	Reason  string      `json:"reason"`
	Updated time.Time   `json:"updated_at"`
	Subject struct {
		Type string `json:"type"`
		URL  string `json:"url"`
	} `json:"subject"`
	Repository struct {
		FullName string `json:"full_name"`
	} `json:"repository"`
}

func (n notification) address() (forge.Address, bool) {
	kind := map[string]forge.Kind{"Issue": forge.Issue, "PullRequest": forge.PullRequest, "Pull": forge.PullRequest}[n.Subject.Type]
	number, err := strconv.ParseInt(path.Base(n.Subject.URL), 10, 64)
	return forge.Address{Repository: n.Repository.FullName, Kind: kind, Number: number}, kind != "" && err == nil
}

func (s *site) Notices(ctx context.Context, window forge.Window) (notices []forge.Notice, err error) {
	query := forge.Query[notification]{Path: "/notifications", Values: since(window.Floor())}
	query.Values.Set("all", "true")
	query.Values.Set("participating", "true")
	if s.quietSince != "" {
		query.Header = http.Header{"If-Modified-Since": {s.quietSince}}
	}
	list, answer, err := forge.List(ctx, s.api, query)
	switch {
	case wire.Is(err, chat.Refused):
		return nil, fmt.Errorf("list notifications: %w; %s", err, tokenRemedy(s.api.Base))
	case err != nil:
		return nil, fmt.Errorf("list notifications: %w", err)
	case answer.Status == http.StatusNotModified:
		return nil, nil
	}
	listed, _ := http.ParseTime(answer.Header.Get("Date"))
	unsettled := func(at time.Time) bool { return listed.Sub(at) < settling }
	for _, n := range slices.Backward(list) {
		key := fmt.Sprintf("thread-%s-%d", n.ID, n.Updated.Unix())
		at, ok := n.address()
		if !ok || !window.Wants(key, n.Updated) || len(s.reasons) > 0 && !slices.Contains(s.reasons, n.Reason) {
			continue
		}
		notices = append(notices, forge.Notice{
			Key: key, At: n.Updated, Unsettled: unsettled(n.Updated),
			Read: func(ctx context.Context) ([]forge.Mention, error) { return s.mentions(ctx, window, at) },
			Dismiss: func(ctx context.Context) error {
				_, err := s.api.Do(ctx, wire.Request{Method: http.MethodPatch, URL: "/notifications/threads/" + n.ID.String()}, nil)
				return err
			},
		})
	}
	// A 304 must not hide what has been listed but not yet stored.
	s.quietSince = answer.Header.Get("Last-Modified")
	if modified, err := http.ParseTime(s.quietSince); err != nil || len(notices) > 0 || unsettled(modified) {
		s.quietSince = ""
	}
	return notices, nil
}

// since includes the second of that time, whether or not GitHub does.
func since(at time.Time) url.Values {
	return url.Values{"since": {at.Add(-time.Second).UTC().Format(time.RFC3339)}}
}
