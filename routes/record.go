package routes

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"google.golang.org/grpc/codes"

	"github.com/chanfleet/chanfleet/internal/ipc"
	"github.com/chanfleet/chanfleet/manager"
	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/routes/api"
)

// record shows who has written, who asked for what, and how much they used.
type record struct{ fleet *manager.Manager }

func (c record) mount(r router) {
	r.scoped("GET /channel/observed-contacts", c.contacts)
	r.scoped("GET /channel/audit", c.audit)
	r.scoped("GET /channel/usage", c.usage)
}

func (c record) audit(w http.ResponseWriter, r *http.Request, root string) error {
	p := parameters{values: r.URL.Query()}
	q := api.AuditQuery{
		Channel: p.text("channel"), Sender: p.text("sender"), Kind: p.text("kind"), Search: p.text("search"),
		Since: p.time("since"), Before: p.number("before", math.MaxInt64), Limit: int(p.number("limit", api.MaxAuditLimit)),
	}
	if q.Kind != "" && !slices.Contains(api.AuditKinds(), q.Kind) {
		p.refuse("kind", "one of "+strings.Join(api.AuditKinds(), ", "))
	}
	if p.err != nil {
		return p.err
	}
	entries, err := recordsOf(c.fleet, root, nil).Audit(r.Context(), q)
	return replyWith(w)(api.Audit{Entries: entries}, err)
}

func (c record) usage(w http.ResponseWriter, r *http.Request, root string) error {
	p := parameters{values: r.URL.Query()}
	q := api.UsageQuery{Channel: p.text("channel"), Sender: p.text("sender"), Days: int(p.number("days", api.MaxUsageDays))}
	if p.err != nil {
		return p.err
	}
	rows, err := recordsOf(c.fleet, root, meanings{codes.OutOfRange: {api.CodeInvalidRequest, "the answer would be too large"}}).Usage(r.Context(), q)
	return replyWith(w)(api.Usage{Rows: rows}, err)
}

// parameters reads a query, and keeps the first mistake. A missing or empty value is zero.
type parameters struct {
	values url.Values
	err    error
}

func (p *parameters) refuse(name, want string) {
	p.err = cmp.Or[error](p.err, api.Errorf(api.CodeInvalidRequest, "%s must be %s", name, want))
}

func (p *parameters) text(name string) string {
	if len(p.values[name]) > 1 || !utf8.ValidString(p.values.Get(name)) {
		p.refuse(name, "given once, in UTF-8")
	}
	return p.values.Get(name)
}

func (p *parameters) number(name string, most int64) int64 {
	n, err := strconv.ParseInt(p.text(name), 10, 64)
	if p.text(name) != "" && (err != nil || n < 1 || n > most) {
		p.refuse(name, "a whole number from 1 to "+strconv.FormatInt(most, 10))
	}
	return n
}

func (p *parameters) time(name string) time.Time {
	t, err := time.Parse(time.RFC3339, p.text(name))
	if p.text(name) != "" && err != nil {
		p.refuse(name, "a time such as 2027-01-02T15:04:05Z")
	}
	return t
}

// usageToday gathers the rows of the workers that answer in time.
func usageToday(ctx context.Context, fleet *manager.Manager) (rows []*workerpb.UsageRow) {
	for _, list := range askEach(ctx, fleet.Links(), ipc.Worker.ListUsage, &workerpb.UsageQuery{Days: 1}) {
		rows = append(rows, list.GetRows()...)
	}
	return rows
}

const (
	defaultFreshSeconds = 7 * 24 * 60 * 60
	maxFreshSeconds     = 365 * 24 * 60 * 60
)

func (c record) contacts(w http.ResponseWriter, r *http.Request, root string) error {
	seconds := defaultFreshSeconds
	if given, ok := r.URL.Query()["freshWithinSeconds"]; ok {
		var err error
		if seconds, err = strconv.Atoi(given[0]); err != nil || len(given) > 1 || seconds < 1 || seconds > maxFreshSeconds {
			return api.Errorf(api.CodeInvalidFreshness, "freshWithinSeconds must be one whole number from 1 to %d", maxFreshSeconds)
		}
	}
	return replyWith(w)(recordsOf(c.fleet, root, nil).Contacts(r.Context(), time.Duration(seconds)*time.Second))
}
