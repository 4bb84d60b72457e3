// Package admin is the one implementation of what operators can see and change in a
// workspace's records. A worker serves it to the daemon, `channel start` to other
// commands, and a command calls it in its own process when neither runs.
package admin

import (
	"cmp"
	"context"
	"errors"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/chanfleet/chanfleet/internal/ipc"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/worker"
	"github.com/chanfleet/chanfleet/worker/feature/contacts"
	"github.com/chanfleet/chanfleet/worker/feature/pairing"
	"github.com/chanfleet/chanfleet/worker/feature/usage"
	"github.com/chanfleet/chanfleet/worker/feature/webhook"
	"github.com/chanfleet/chanfleet/worker/flow/audit"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Service implements workerpb.AdminServer.
type Service struct {
	workerpb.UnimplementedAdminServer
	// Store calls use with the store, which needs no more than that access.
	Store func(access store.Access, use func(*store.DB) error) error
	// Worker returns nil while the channels do not run in this process.
	Worker  func() *worker.Worker
	Secrets *redact.Set
}

// Translate is the one place where a worker's errors get their gRPC codes.
func (s Service) Translate(err error) error {
	if err == nil {
		return nil
	}
	code := codes.Internal
	for known, its := range map[error]codes.Code{
		worker.ErrNotRunning:   codes.Unavailable,
		worker.ErrUnreachable:  codes.FailedPrecondition,
		worker.ErrBacklog:      codes.ResourceExhausted,
		webhook.ErrQueueFull:   codes.ResourceExhausted,
		worker.ErrRefused:      codes.PermissionDenied,
		worker.ErrBlank:        codes.InvalidArgument,
		pairing.ErrNoRequest:   codes.NotFound,
		pairing.ErrNoApproval:  codes.NotFound,
		outbox.ErrUnknownReply: codes.NotFound,
		usage.ErrTooMany:       codes.OutOfRange,
	} {
		if errors.Is(err, known) {
			code = its
		}
	}
	return status.Error(code, s.Secrets.Bounded(err.Error(), ipc.MaxErrorLength))
}

func query[T any](s Service, read func(*store.Tx) (T, error)) (result T, err error) {
	err = s.Store(store.ReadOnly, func(db *store.DB) (err error) {
		result, err = store.Query(db, read)
		return err
	})
	return result, s.Translate(err)
}

func (s Service) write(apply func(*store.Tx) error) error {
	return s.Translate(s.Store(store.Guest, func(db *store.DB) error { return cmp.Or(db.Write(apply), db.Sync()) }))
}

func (s Service) outboxOf(channel string) *outbox.Outbox {
	if w := s.Worker(); w != nil {
		return w.Outbox(channel)
	}
	return nil
}

// Status implements workerpb.AdminServer.
func (s Service) Status(context.Context, *emptypb.Empty) (*workerpb.WorkerStatus, error) {
	w := s.Worker()
	if w == nil {
		return nil, s.Translate(worker.ErrNotRunning)
	}
	state, err := w.Status()
	return state, s.Translate(err)
}

// ListContacts implements workerpb.AdminServer.
func (s Service) ListContacts(_ context.Context, in *workerpb.ContactQuery) (*workerpb.ContactList, error) {
	seen, err := query(s, func(tx *store.Tx) ([]*workerpb.Contact, error) { return contacts.List(tx, in.GetSince()) })
	return &workerpb.ContactList{Contacts: seen}, err
}

// ListAudit implements workerpb.AdminServer. It masks again, since a text may have
// become a secret after it was recorded.
func (s Service) ListAudit(_ context.Context, in *workerpb.AuditQuery) (*workerpb.AuditList, error) {
	list := &workerpb.AuditList{}
	return list, s.Translate(s.Store(store.ReadOnly, func(db *store.DB) (err error) {
		list.Entries, err = audit.List(db, in)
		for _, e := range list.GetEntries() {
			e.What, e.Grant = s.Secrets.String(e.GetWhat()), s.Secrets.String(e.GetGrant())
		}
		return err
	}))
}

// ListUsage implements workerpb.AdminServer.
func (s Service) ListUsage(_ context.Context, in *workerpb.UsageQuery) (*workerpb.UsageList, error) {
	filter := usage.Filter{Channel: in.GetChannel(), Sender: in.GetSender(), From: usage.FirstDay(time.Now(), int(in.GetDays()))}
	rows, err := query(s, func(tx *store.Tx) ([]*workerpb.UsageRow, error) { return usage.List(tx, filter) })
	return &workerpb.UsageList{Rows: rows}, err
}

// ListOutbox implements workerpb.AdminServer.
func (s Service) ListOutbox(context.Context, *emptypb.Empty) (*workerpb.ReplyList, error) {
	replies, err := query(s, outbox.List)
	return &workerpb.ReplyList{Replies: replies}, err
}

// RetryReply implements workerpb.AdminServer.
func (s Service) RetryReply(_ context.Context, in *workerpb.ReplyID) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, s.write(func(tx *store.Tx) error { return outbox.Retry(tx, in.GetId(), s.outboxOf) })
}

// DropReply implements workerpb.AdminServer.
func (s Service) DropReply(_ context.Context, in *workerpb.ReplyID) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, s.write(func(tx *store.Tx) error { return outbox.Drop(tx, in.GetId(), s.outboxOf) })
}
