package client

import (
	"context"
	"maps"
	"net/url"
	"strconv"
	"time"

	"github.com/chanfleet/chanfleet/routes/api"
)

// Audit lists the newest entries of the record that match.
func (w Workspace) Audit(ctx context.Context, q api.AuditQuery) ([]api.AuditEntry, error) {
	query := url.Values{"channel": {q.Channel}, "sender": {q.Sender}, "kind": {q.Kind}, "search": {q.Search}, "before": number(q.Before), "limit": number(q.Limit)}
	if !q.Since.IsZero() {
		query.Set("since", q.Since.Format(time.RFC3339Nano))
	}
	audit, err := call[api.Audit](ctx, w.client, get(w.path+"/channel/audit?"+given(query)))
	return audit.Entries, err
}

// Usage lists turns, tokens and cost by day, channel and person.
func (w Workspace) Usage(ctx context.Context, q api.UsageQuery) ([]api.UsageRow, error) {
	query := url.Values{"channel": {q.Channel}, "sender": {q.Sender}, "days": number(q.Days)}
	usage, err := call[api.Usage](ctx, w.client, get(w.path+"/channel/usage?"+given(query)))
	return usage.Rows, err
}

// DenyPairing turns away whoever was given the code.
func (c Channel) DenyPairing(ctx context.Context, code string) (api.PairingDenied, error) {
	return call[api.PairingDenied](ctx, c.client, post(c.path+"/pairing-requests/deny", api.PairingCode{Code: code}))
}

func number[N int | int64](n N) []string {
	if n == 0 {
		return []string{""}
	}
	return []string{strconv.FormatInt(int64(n), 10)}
}

func given(query url.Values) string {
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	return query.Encode()
}
