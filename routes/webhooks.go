package routes

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/chanfleet/chanfleet/manager"
	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/internal/hook"
)

// changeGrace is how long after a worker has gone the fleet may take to show it.
const changeGrace = 2 * time.Second

// webhooks hands verified deliveries to workers.
type webhooks struct{ fleet *manager.Manager }

func (h webhooks) mount(r router) {
	r.handle("POST /channels/{channel}/webhooks/{source}", h.receive)
}

func (h webhooks) receive(w http.ResponseWriter, r *http.Request) error {
	ctx, cancel := context.WithTimeout(r.Context(), callTimeout)
	defer cancel()
	// Until the boot has committed its routes, a right secret would look wrong.
	select {
	case <-h.fleet.Booted():
	case <-ctx.Done():
		return api.Errorf(api.CodeWorkerUnavailable, "the daemon is still starting; send the delivery again")
	}
	name, source := param(r, "channel"), param(r, "source")
	channel, _ := h.fleet.Channel(name)
	task, err := hook.Read(w, r, channel.Webhooks[source])
	if err != nil {
		return err
	}
	if task.Ignored {
		return reply(w, http.StatusOK, api.WebhookResult{})
	}
	err = h.submit(context.WithoutCancel(ctx), &workerpb.WebhookTask{
		Channel: name, Source: source, DeliveryId: cmp.Or(task.Key, rand.Text()), Sender: task.Target.SenderID,
		Target:    &workerpb.Target{Chat: task.Target.ChatID, Thread: task.Target.ThreadID, Group: task.Target.IsGroup},
		EventType: task.EventType, Title: task.Title, Summary: task.Summary, Payload: string(task.Payload),
	})
	if err != nil {
		return meanings{
			codes.InvalidArgument:    {api.CodeWebhookInvalidTask, "the worker refused the task; mend it and send it again"},
			codes.FailedPrecondition: {api.CodeWebhookTargetUnavailable, "the channel cannot write to this target; check it in the settings"},
			codes.ResourceExhausted:  {api.CodeWebhookQueueFull, "too many tasks are waiting; send this one again later"},
			codes.DeadlineExceeded:   {api.CodeWebhookTimeout, "the worker did not confirm the task in time; send it again under the same ID"},
			codes.Unknown:            {api.CodeWebhookFailed, "the task could not be stored; see the daemon's log, then send it again"},
		}.of(err)
	}
	return reply(w, http.StatusAccepted, api.WebhookResult{Accepted: true})
}

// submit follows the channel to its next worker if this one goes away, and goes
// on if the sender hangs up, because GitHub never sends a delivery again by
// itself. The task's ID makes a repeat safe.
func (h webhooks) submit(ctx context.Context, task *workerpb.WebhookTask) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for {
		changed := h.fleet.Changed()
		link, err := h.fleet.Link(ctx, task.GetChannel())
		if err != nil {
			return err
		}
		if _, err = link.Client.SubmitWebhook(ctx, task); !workerGone(err) {
			return err
		}
		select {
		case <-changed:
		case <-time.After(changeGrace):
			return err
		}
	}
}
