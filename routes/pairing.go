package routes

import (
	"context"
	"net/http"

	"google.golang.org/grpc/codes"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/manager"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/internal/body"
	"github.com/chanfleet/chanfleet/routes/records"
)

// pairing lets senders and groups in, and out again.
type pairing struct{ fleet *manager.Manager }

func (p pairing) mount(r router) {
	r.scoped("GET /channels/{channel}/pairing-requests", p.in(nil, func(w http.ResponseWriter, r *http.Request, c records.Channel) error {
		requests, err := c.PairingRequests(r.Context())
		return replyWith(w)(api.PairingRequests{Requests: requests}, err)
	}))
	r.scoped("GET /channels/{channel}/pairing-approvals", p.in(nil, func(w http.ResponseWriter, r *http.Request, c records.Channel) error {
		return replyWith(w)(c.PairingApprovals(r.Context()))
	}))
	unknownCode := meanings{
		codes.NotFound: {api.CodePairingRequestNotFound, "no request has this code; it may have expired, so have the sender write again"},
	}
	r.scoped("POST /channels/{channel}/pairing-requests/approve", p.in(unknownCode, decidePairing(records.Channel.ApprovePairing)))
	r.scoped("POST /channels/{channel}/pairing-requests/deny", p.in(unknownCode, decidePairing(records.Channel.DenyPairing)))
	r.scoped("DELETE /channels/{channel}/pairing-approvals", p.in(meanings{
		codes.NotFound: {api.CodePairingApprovalNotFound, "this ID was not let in by pairing; see `channel pairing list`"},
	}, revokePairing))
}

// in gives a handler the pairing of the request's channel.
func (p pairing) in(errs meanings, handle pairingHandler) scopedHandler {
	return func(w http.ResponseWriter, r *http.Request, root string) error {
		name := param(r, "channel")
		if err := p.check(root, name); err != nil {
			return err
		}
		return handle(w, r, records.Channel{Workspace: recordsOf(p.fleet, root, errs), Name: name})
	}
}

type pairingHandler func(http.ResponseWriter, *http.Request, records.Channel) error

func decidePairing[Result any](decide func(records.Channel, context.Context, string) (Result, error)) pairingHandler {
	return func(w http.ResponseWriter, r *http.Request, c records.Channel) error {
		format := body.Format{Code: api.CodeInvalidManagement, Example: `{"code":"K7M2QX9D"}`}
		var request api.PairingCode
		if err := format.Read(w, r, &request); err != nil {
			return err
		}
		if blank(request.Code) {
			return format.Refuse(`"code" is missing`)
		}
		return replyWith(w)(decide(c, r.Context(), request.Code))
	}
}

func revokePairing(w http.ResponseWriter, r *http.Request, c records.Channel) error {
	format := body.Format{Code: api.CodeInvalidManagement, Example: `{"senderId":"42"}`}
	var request api.PairingRevocation
	if err := format.Read(w, r, &request); err != nil {
		return err
	}
	if (request.SenderID == "") == (request.GroupID == "") {
		return format.Refuse(`give either "senderId" or "groupId"`)
	}
	return replyWith(w)(c.RevokePairing(r.Context(), request))
}

// check goes by the settings that the channel runs on, and else by the files.
func (p pairing) check(root, name string) error {
	if err := checkName(name); err != nil {
		return err
	}
	if running, ok := p.fleet.Channel(name); ok && running.Cwd == root {
		return pairs(running)
	}
	for _, channel := range p.fleet.Snapshot().Channels() {
		switch {
		case channel.Name != name || channel.Owner.Root != root:
		case channel.Err != nil:
			return api.Errorf(api.CodeSettingsInvalidConfig, "%v", channel.Err)
		default:
			return pairs(channel.Channel)
		}
	}
	return noSuchChannel(root, name)
}

func usesPairing(channel config.Channel) bool {
	return channel.SenderPolicy == config.Pairing || channel.GroupPolicy == config.Pairing
}

func pairs(channel config.Channel) error {
	if !usesPairing(channel) {
		return api.Errorf(api.CodePairingNotEnabled, `channel %q does not use pairing; set its senderPolicy or groupPolicy to "pairing"`, channel.Name)
	}
	return nil
}
