package routes

import (
	"context"
	"net/http"
	"strconv"

	"google.golang.org/grpc/codes"

	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/manager"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/records"
)

// outbox lists, retries and drops undelivered replies.
type outbox struct {
	fleet   *manager.Manager
	secrets *redact.Set
}

func (o outbox) mount(r router) {
	r.scoped("GET /channel/outbox", o.list)
	r.scoped("POST /channel/outbox/{reply}/retry", o.change(records.Workspace.RetryReply))
	r.scoped("DELETE /channel/outbox/{reply}", o.change(records.Workspace.DropReply))
}

func (o outbox) list(w http.ResponseWriter, r *http.Request, root string) error {
	replies, err := recordsOf(o.fleet, root, nil).Outbox(r.Context())
	for i := range replies {
		replies[i].Error = o.secrets.String(replies[i].Error)
	}
	return replyWith(w)(api.Outbox{Replies: replies}, err)
}

func (o outbox) change(apply func(records.Workspace, context.Context, int64) error) scopedHandler {
	return func(w http.ResponseWriter, r *http.Request, root string) error {
		id, err := strconv.ParseInt(param(r, "reply"), 10, 64)
		if err != nil {
			return api.Errorf(api.CodeInvalidRequest, "a reply's ID is a number; see `channel outbox`")
		}
		errs := meanings{codes.NotFound: {api.CodeReplyNotFound, "no such reply is waiting; see `channel outbox`"}}
		return noContent(w, apply(recordsOf(o.fleet, root, errs), r.Context(), id))
	}
}
