package rpc

import (
	"context"
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/worker"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/feature/pairing"
	"github.com/chanfleet/chanfleet/worker/feature/webhook"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
)

// translate is the one place where the worker's errors get their gRPC codes.
func (s *service) translate(err error) error {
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
	} {
		if errors.Is(err, known) {
			code = its
		}
	}
	return status.Error(code, s.secrets.Bounded(err.Error(), maxMessage))
}

// running calls use if the channels run.
func (s *service) running(use func(*worker.Worker) error) error {
	w := s.worker.Load()
	if w == nil || s.life.Err() != nil {
		return s.translate(worker.ErrNotRunning)
	}
	return s.translate(use(w))
}

func target(t *workerpb.Target) chat.Target {
	return chat.Target{Chat: chat.ID(t.GetChat()), Thread: chat.ThreadID(t.GetThread()), Group: t.GetGroup()}
}

func (s *service) Drain(ctx context.Context, _ *emptypb.Empty) (*emptypb.Empty, error) {
	if w := s.worker.Load(); w != nil {
		w.Drain(ctx)
	}
	return &emptypb.Empty{}, nil
}

func (s *service) Depths(context.Context, *emptypb.Empty) (*workerpb.DepthList, error) {
	list := &workerpb.DepthList{}
	return list, s.running(func(w *worker.Worker) error {
		depths, err := w.Depths()
		list.StoreIncident = w.StoreIncident()
		for _, d := range depths {
			list.Channels = append(list.Channels, &workerpb.Depth{
				Channel: d.Channel, Running: int32(d.Running), Queued: int32(d.Queued), Outbox: int32(d.Outbox), Held: int32(d.Held),
			})
		}
		return err
	})
}

func (s *service) SubmitWebhook(_ context.Context, in *workerpb.WebhookTask) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, s.running(func(w *worker.Worker) error {
		return w.SubmitWebhook(in.GetChannel(), webhook.Task{
			Source: in.GetSource(), DeliveryID: in.GetDeliveryId(), To: target(in.GetTarget()), Sender: chat.UserID(in.GetSender()),
			EventType: in.GetEventType(), Title: in.GetTitle(), Summary: in.GetSummary(), Payload: in.GetPayload(),
		})
	})
}

func (s *service) Notify(ctx context.Context, in *workerpb.Notification) (*workerpb.Notified, error) {
	out := &workerpb.Notified{}
	return out, s.running(func(w *worker.Worker) (err error) {
		out.Id, out.Delivered, err = w.Notify(ctx, in.GetChannel(), target(in.GetTarget()), in.GetText())
		return err
	})
}
