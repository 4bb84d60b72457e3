package routes

import (
	"context"
	"net/http"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"

	"github.com/chanfleet/chanfleet/manager"
	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/internal/body"
)

// notify sends a message with no turn.
type notify struct{ fleet *manager.Manager }

func (n notify) mount(r router) { r.scoped("POST /notify", n.send) }

func (n notify) send(w http.ResponseWriter, r *http.Request, root string) error {
	message, err := readNotification(w, r)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(r.Context(), callTimeout)
	defer cancel()
	link, err := n.fleet.Link(ctx, message.GetChannel())
	if err != nil {
		return err
	}
	if link.Root != root {
		return api.Errorf(api.CodeWorkerUnavailable, "channel %q runs in the workspace %s; send to that one", message.GetChannel(), link.Root)
	}
	sent, err := link.Client.Notify(ctx, message)
	if err != nil {
		return meanings{
			codes.InvalidArgument:    {api.CodeDeliveryInvalid, "the worker refused the message; mend it and send it again"},
			codes.FailedPrecondition: {api.CodeDeliveryRejected, "the channel cannot write to this target; check its type and ID"},
			codes.PermissionDenied:   {api.CodeDeliveryRejected, "check that the chat exists and that the bot may write to it"},
			codes.ResourceExhausted:  {api.CodeDeliveryQueueFull, "too many messages are waiting; see `channel outbox`"},
			codes.DeadlineExceeded:   {api.CodeDeliveryTimeout, "the worker did not answer in time; see `channel outbox` before you send it again"},
			codes.Unknown:            {api.CodeDeliveryFailed, "the message was not sent; see the daemon's log, then send it again"},
		}.of(err)
	}
	result := api.Notified{Delivered: sent.GetDelivered(), DeliveryID: strconv.FormatInt(sent.GetId(), 10)}
	if !result.Delivered {
		// An error would invite the caller to send what the outbox will send too.
		return reply(w, http.StatusAccepted, result)
	}
	return reply(w, http.StatusOK, result)
}

func readNotification(w http.ResponseWriter, r *http.Request) (*workerpb.Notification, error) {
	format := body.Format{
		Code: api.CodeDeliveryInvalid, Strict: true,
		Example: `{"text":"hi","delivery":{"kind":"channel","target":{"channelName":"ops","type":"user","id":"42"}}}`,
	}
	var request api.Notification
	if err := format.Read(w, r, &request); err != nil {
		return nil, err
	}
	target := request.Delivery.Target
	switch {
	case blank(request.Text):
		return nil, format.Refuse(`"text" is empty`)
	case request.Delivery.Kind != api.DeliveryChannel:
		return nil, format.Refuse(`"delivery.kind" must be "channel"`)
	case target.Type != api.TargetUser && target.Type != api.TargetChat:
		return nil, format.Refuse(`the target's "type" must be "user" or "chat"`)
	case blank(target.ChannelName) || blank(target.ID):
		return nil, format.Refuse(`the target needs "channelName" and "id"`)
	}
	return &workerpb.Notification{
		Channel: target.ChannelName, Text: request.Text,
		Target: &workerpb.Target{Chat: target.ID, Thread: target.ThreadID, Group: target.Type == api.TargetChat},
	}, nil
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }
