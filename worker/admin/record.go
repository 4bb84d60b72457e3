package admin

import (
	"context"
	"time"

	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/worker/feature/usage"
	"github.com/chanfleet/chanfleet/worker/flow/audit"
	"github.com/chanfleet/chanfleet/worker/store"
)

// ListAudit implements workerpb.AdminServer. It masks again, since a text may have
// become a secret after it was recorded.
func (s Service) ListAudit(_ context.Context, in *workerpb.AuditQuery) (*workerpb.AuditList, error) {
	list := &workerpb.AuditList{}
	return list, s.Translate(s.Store(store.ReadOnly, func(db *store.DB) error {
		entries, err := audit.List(db, audit.Filter{
			Channel: in.GetChannel(), Person: in.GetSender(), Kind: audit.Kind(in.GetKind()), Search: in.GetSearch(),
			Since: in.GetSince().AsTime(), Before: in.GetBefore(), Limit: int(in.GetLimit()),
		})
		for _, e := range entries {
			list.Entries = append(list.Entries, &workerpb.AuditEntry{
				Id: e.ID, At: wireTime(e.At), Channel: e.Channel, Chat: e.Chat, Sender: e.Sender.ID, SenderName: e.Sender.Name, Turn: e.Turn,
				Kind: string(e.Kind), What: s.Secrets.String(e.What), Decision: e.Decision, By: e.By,
				Decider: e.Decider.ID, DeciderName: e.Decider.Name, Grant: s.Secrets.String(e.Grant),
			})
		}
		return err
	}))
}

// ListUsage implements workerpb.AdminServer.
func (s Service) ListUsage(_ context.Context, in *workerpb.UsageQuery) (*workerpb.UsageList, error) {
	list := &workerpb.UsageList{}
	return list, s.read(func(tx *store.Tx) error {
		rows, err := usage.List(tx, usage.Filter{Channel: in.GetChannel(), Sender: in.GetSender(), From: usage.FirstDay(time.Now(), int(in.GetDays()))})
		for _, r := range rows {
			list.Rows = append(list.Rows, &workerpb.UsageRow{
				Day: r.Day, Channel: r.Channel, Sender: r.Sender, SenderName: r.SenderName,
				Turns: r.Turns, InputTokens: r.Input, OutputTokens: r.Output, Cost: r.Cost, Currency: r.Currency,
			})
		}
		return err
	})
}
