package rpc

import (
	"context"
	"encoding/json"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/worker"
	"github.com/chanfleet/chanfleet/worker/adapter"
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/feature/webhook"
)

// running calls use if the channels run.
func (s *service) running(use func(*worker.Worker) error) error {
	w := s.worker.Load()
	if w == nil || s.life.Err() != nil {
		return s.Translate(worker.ErrNotRunning)
	}
	return s.Translate(use(w))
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

func (s *service) Probe(ctx context.Context, in *workerpb.ProbeRequest) (*workerpb.Adapter, error) {
	var ch config.Channel
	if err := json.Unmarshal(in.GetChannel(), &ch); err != nil {
		return nil, s.Translate(err)
	}
	client, err := wire.NewClient(ch.Proxy)
	if err != nil {
		return nil, s.Translate(err)
	}
	probe, err := worker.NewProbe(ctx, adapter.For(&ch), &ch, client, &s.secrets)
	if err == nil {
		probe.Close()
	}
	return s.adapterState(ch.Name, err), nil
}
