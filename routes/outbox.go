package routes

import (
	"context"
	"net/http"
	"strconv"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/routes/api"
)

// outbox lists, retries and drops undelivered replies.
type outbox struct {
	stores  Stores
	secrets *redact.Set
}

func (o outbox) mount(r router) {
	r.scoped("GET /channel/outbox", o.list)
	r.scoped("POST /channel/outbox/{reply}/retry", o.change(workerpb.WorkerClient.RetryReply))
	r.scoped("DELETE /channel/outbox/{reply}", o.change(workerpb.WorkerClient.DropReply))
}

func (o outbox) list(w http.ResponseWriter, r *http.Request, root string) error {
	list, err := inStore(r.Context(), o.stores, root, nil, func(ctx context.Context, worker workerpb.WorkerClient) (*workerpb.ReplyList, error) {
		return worker.ListOutbox(ctx, &emptypb.Empty{})
	})
	if err != nil {
		return err
	}
	var result api.Outbox
	for _, stored := range list.GetReplies() {
		result.Replies = append(result.Replies, api.Reply{
			ID: stored.GetId(), ChannelName: stored.GetChannel(),
			ChatID: stored.GetTarget().GetChat(), ThreadID: stored.GetTarget().GetThread(),
			State: stored.GetState(), Error: o.secrets.String(stored.GetError()),
			Parts: int(stored.GetParts()), Sent: int(stored.GetSent()), CreatedAt: stored.GetCreated().AsTime(),
		})
	}
	return reply(w, http.StatusOK, result)
}

type replyCall func(workerpb.WorkerClient, context.Context, *workerpb.ReplyID, ...grpc.CallOption) (*emptypb.Empty, error)

func (o outbox) change(call replyCall) scopedHandler {
	return func(w http.ResponseWriter, r *http.Request, root string) error {
		id, err := strconv.ParseInt(param(r, "reply"), 10, 64)
		if err != nil {
			return api.Errorf(api.CodeInvalidRequest, "a reply's ID is a number; see `channel outbox`")
		}
		errs := meanings{codes.NotFound: {api.CodeReplyNotFound, "no such reply is waiting; see `channel outbox`"}}
		_, err = inStore(r.Context(), o.stores, root, errs, func(ctx context.Context, worker workerpb.WorkerClient) (*emptypb.Empty, error) {
			return call(worker, ctx, &workerpb.ReplyID{Id: id})
		})
		return noContent(w, err)
	}
}
