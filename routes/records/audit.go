package records

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/routes/api"
)

// The defaults of a query.
const (
	DefaultAuditLimit = 100
	DefaultUsageDays  = 30
)

// Audit lists the newest entries of the record that match.
func (w Workspace) Audit(ctx context.Context, q api.AuditQuery) (entries []api.AuditEntry, err error) {
	list, err := call(ctx, w, workerpb.AdminClient.ListAudit, &workerpb.AuditQuery{
		Channel: q.Channel, Sender: q.Sender, Kind: q.Kind, Search: q.Search,
		Since: timestamppb.New(q.Since), Before: q.Before, Limit: int32(cmp.Or(q.Limit, DefaultAuditLimit)),
	})
	for _, e := range list.GetEntries() {
		entries = append(entries, api.AuditEntry{
			ID: e.GetId(), At: e.GetAt().AsTime(), ChannelName: e.GetChannel(), ChatID: e.GetChat(), SenderID: e.GetSender(), SenderName: e.GetSenderName(),
			TurnID: e.GetTurn(), Kind: e.GetKind(), What: e.GetWhat(), Decision: e.GetDecision(), By: e.GetBy(),
			DeciderID: e.GetDecider(), DeciderName: e.GetDeciderName(), Grant: e.GetGrant(),
		})
	}
	return entries, err
}

// Usage lists turns, tokens and cost by day, channel and person.
func (w Workspace) Usage(ctx context.Context, q api.UsageQuery) (rows []api.UsageRow, err error) {
	list, err := call(ctx, w, workerpb.AdminClient.ListUsage,
		&workerpb.UsageQuery{Channel: q.Channel, Sender: q.Sender, Days: int32(cmp.Or(q.Days, DefaultUsageDays))})
	for _, r := range list.GetRows() {
		rows = append(rows, api.UsageRow{
			Day: r.GetDay(), ChannelName: r.GetChannel(), SenderID: r.GetSender(), SenderName: r.GetSenderName(), Turns: r.GetTurns(),
			InputTokens: r.GetInputTokens(), OutputTokens: r.GetOutputTokens(), Cost: r.GetCost(), Currency: r.GetCurrency(),
		})
	}
	return rows, err
}
