package rpc

import (
	"context"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/feature/contacts"
	"github.com/chanfleet/chanfleet/worker/feature/pairing"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/store"
)

// These calls need only the store, so they also work when no channel runs.

func (s *service) read(query func(*store.Tx) error) error {
	db, err := s.store()
	if err == nil {
		err = db.Read(query)
	}
	return s.translate(err)
}

func (s *service) write(apply func(*store.Tx) error) error {
	db, err := s.store()
	if err == nil {
		err = db.Write(apply)
	}
	if err == nil {
		err = db.Sync()
	}
	return s.translate(err)
}

func wireTarget(t chat.Target) *workerpb.Target {
	return &workerpb.Target{Chat: string(t.Chat), Thread: string(t.Thread), Group: t.Group}
}

func wireTime(unixMilli int64) *timestamppb.Timestamp {
	return timestamppb.New(time.UnixMilli(unixMilli))
}

func wireRequest(r pairing.Request) *workerpb.PairingRequest {
	return &workerpb.PairingRequest{
		Code: r.Code, Sender: r.Sender, SenderName: r.SenderName,
		Subject: r.Subject, SubjectName: r.SubjectName, Group: r.Group, Created: wireTime(r.Created),
	}
}

func (s *service) ListContacts(_ context.Context, in *workerpb.ContactQuery) (*workerpb.ContactList, error) {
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

func (s *service) GetPairing(_ context.Context, in *workerpb.ChannelName) (*workerpb.Pairing, error) {
	out, book := &workerpb.Pairing{}, pairing.Store(in.GetChannel())
	return out, s.read(func(tx *store.Tx) error {
		pending, err := book.Pending(tx)
		if err != nil {
			return err
		}
		for _, r := range pending {
			out.Requests = append(out.Requests, wireRequest(r))
		}
		if out.Senders, err = book.Approved(tx, false); err != nil {
			return err
		}
		out.Groups, err = book.Approved(tx, true)
		return err
	})
}

func (s *service) ApprovePairing(_ context.Context, in *workerpb.PairingApproval) (*workerpb.PairingRequest, error) {
	var approved pairing.Request
	err := s.write(func(tx *store.Tx) (err error) {
		approved, err = pairing.Store(in.GetChannel()).Approve(tx, in.GetCode())
		return err
	})
	return wireRequest(approved), err
}

func (s *service) RevokePairing(_ context.Context, in *workerpb.PairingRevocation) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, s.write(func(tx *store.Tx) error {
		return pairing.Store(in.GetChannel()).Revoke(tx, in.GetSubject(), in.GetGroup())
	})
}

func (s *service) ListOutbox(context.Context, *emptypb.Empty) (*workerpb.ReplyList, error) {
	list := &workerpb.ReplyList{}
	return list, s.read(func(tx *store.Tx) error {
		entries, err := outbox.List(tx)
		for _, e := range entries {
			list.Replies = append(list.Replies, &workerpb.Reply{
				Id: e.ID, Channel: e.Channel, Target: wireTarget(e.To), State: string(e.State), Error: e.Error,
				Parts: int32(e.Parts), Sent: int32(e.Sent), Created: timestamppb.New(e.Created),
			})
		}
		return err
	})
}

func (s *service) RetryReply(_ context.Context, in *workerpb.ReplyID) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, s.write(func(tx *store.Tx) error { return outbox.Retry(tx, in.GetId(), s.outboxOf) })
}

func (s *service) DropReply(_ context.Context, in *workerpb.ReplyID) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, s.write(func(tx *store.Tx) error { return outbox.Drop(tx, in.GetId(), s.outboxOf) })
}

func (s *service) outboxOf(channel string) *outbox.Outbox {
	if w := s.worker.Load(); w != nil {
		return w.Outbox(channel)
	}
	return nil
}
