package forge

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// maxPages bounds one list, at 100 entries a page.
const maxPages = 100

// API calls a forge's REST API. It is safe for concurrent use.
type API struct {
	HTTP *http.Client
	Log  *slog.Logger
	// Base has no trailing slash.
	Base string
	// Token gives the credential for one request.
	Token func(context.Context) (string, error)
	// Silence bounds a GET; zero means wire's usual timeout.
	Silence time.Duration
	// Explain corrects a failure that its status alone has classified.
	Explain func(*wire.Response, *chat.Error)

	date, pollSeconds atomic.Int64
}

// Do is wire.Do, for a URL that may be a path below Base.
func (a *API) Do(ctx context.Context, r wire.Request, out any) (*wire.Response, error) {
	token, err := a.Token(ctx)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(r.URL, "/") {
		r.URL = a.Base + r.URL
	}
	if r.Header = r.Header.Clone(); r.Header == nil {
		r.Header = http.Header{}
	}
	// Unlike GitLab's PRIVATE-TOKEN, this header does not follow a redirect to another host.
	r.Header.Set("Authorization", "Bearer "+token)
	r.Header.Set("User-Agent", "chanfleet")
	if r.Method == "" && r.JSON == nil {
		r.Timeout = a.Silence
	}
	r.Refine = a.refine
	return wire.Do(ctx, a.HTTP, r, out)
}

func (a *API) refine(answer *wire.Response, failure *chat.Error) *chat.Error {
	if failure != nil {
		a.Explain(answer, failure)
		return failure
	}
	date, err := http.ParseTime(answer.Header.Get("Date"))
	if err != nil {
		date = time.Now()
	}
	a.date.Store(date.Unix())
	if seconds, err := strconv.ParseInt(answer.Header.Get("X-Poll-Interval"), 10, 32); err == nil {
		a.pollSeconds.Store(seconds)
	}
	return nil
}

// Now is the forge's time at its last good answer, to the second. Ours may be off.
func (a *API) Now() time.Time { return time.Unix(a.date.Load(), 0) }

func (a *API) leastPause() time.Duration { return time.Duration(a.pollSeconds.Load()) * time.Second }

// Query names a list.
type Query[T any] struct {
	Path   string
	Values url.Values
	// Header goes with the first page only.
	Header http.Header
	// Last, if set, ends the list with the page that has such an entry.
	Last func(T) bool
}

// List reads all pages, and also returns the first one's answer. An entry that
// cannot be read is logged and skipped.
func List[T any](ctx context.Context, api *API, q Query[T]) (entries []T, first *wire.Response, err error) {
	listed := 0
	for page, more := 1, true; more; page++ {
		if page > maxPages {
			api.Log.Warn("a list is too long; its end is not read", "path", q.Path, "entries", len(entries))
			break
		}
		var raw []json.RawMessage
		address := strings.TrimSuffix(fmt.Sprintf("%s?per_page=100&page=%d&%s", q.Path, page, q.Values.Encode()), "&")
		answer, err := api.Do(ctx, wire.Request{URL: address, Header: q.Header}, &raw)
		if err != nil {
			return nil, nil, err
		}
		first, q.Header = cmp.Or(first, answer), nil
		// The link itself is not followed: behind a proxy it may name another host.
		more = strings.Contains(answer.Header.Get("Link"), `rel="next"`)
		// For some lists Gitea gives only their length.
		total, _ := strconv.Atoi(answer.Header.Get("X-Total-Count"))
		listed += len(raw)
		more = more || len(raw) > 0 && listed < total
		for _, text := range raw {
			var entry T
			if err := json.Unmarshal(text, &entry); err != nil {
				api.Log.Warn("skipping an entry that cannot be read", "path", q.Path, "error", err)
				continue
			}
			entries = append(entries, entry)
			more = more && (q.Last == nil || !q.Last(entry))
		}
	}
	return entries, first, nil
}
