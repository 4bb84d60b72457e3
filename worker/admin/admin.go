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
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/chanfleet/chanfleet/internal/ipc"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/worker"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/feature/contacts"
	"github.com/chanfleet/chanfleet/worker/feature/pairing"
	"github.com/chanfleet/chanfleet/worker/feature/usage"
	"github.com/chanfleet/chanfleet/worker/feature/webhook"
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

func (s Service) read(query func(*store.Tx) error) error {
	return s.Translate(s.Store(store.ReadOnly, func(db *store.DB) error { return db.Read(query) }))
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

func wireTarget(t chat.Target) *workerpb.Target {
	return &workerpb.Target{Chat: string(t.Chat), Thread: string(t.Thread), Group: t.Group}
}

func wireTime(unixMilli int64) *timestamppb.Timestamp {
	return timestamppb.New(time.UnixMilli(unixMilli))
}

// ListContacts implements workerpb.AdminServer.
func (s Service) ListContacts(_ context.Context, in *workerpb.ContactQuery) (*workerpb.ContactList, error) {
	list := &workerpb.ContactList{}
	return list, s.read(func(tx *store.Tx) error {
		seen, err := contacts.List(tx, in.GetSince().AsTime())
		for _, c := range seen {
			list.Contacts = append(list.Contacts, &workerpb.Contact{
				Channel: c.Channel, Target: wireTarget(chat.Target{Chat: c.Chat, Thread: c.Thread, Group: c.Group}),
				ChatName: c.ChatName, Sender: string(c.Sender), SenderName: c.SenderName, Seen: wireTime(c.At),
			})
		}
		return err
	})
}

// ListOutbox implements workerpb.AdminServer.
func (s Service) ListOutbox(context.Context, *emptypb.Empty) (*workerpb.ReplyList, error) {
	list := &workerpb.ReplyList{}
	return list, s.read(func(tx *store.Tx) error {
		entries, err := outbox.List(tx)
		for _, e := range entries {
			list.Replies = append(list.Replies, &workerpb.Reply{
				Id: e.ID, Channel: e.Channel, Target: wireTarget(e.To), State: string(e.State), Error: e.Error,
				Parts: int32(e.Parts), Sent: int32(e.Sent), Created: timestamppb.New(e.Created), Text: e.Text,
			})
		}
		return err
	})
}

// RetryReply implements workerpb.AdminServer.
func (s Service) RetryReply(_ context.Context, in *workerpb.ReplyID) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, s.write(func(tx *store.Tx) error { return outbox.Retry(tx, in.GetId(), s.outboxOf) })
}

// DropReply implements workerpb.AdminServer.
func (s Service) DropReply(_ context.Context, in *workerpb.ReplyID) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, s.write(func(tx *store.Tx) error { return outbox.Drop(tx, in.GetId(), s.outboxOf) })
}
