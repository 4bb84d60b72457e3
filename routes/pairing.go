package routes

import (
	"context"
	"net/http"
	"strings"

	"google.golang.org/grpc/codes"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/internal/body"
)

// pairing lets senders and groups in, and out again.
type pairing struct {
	stores   Stores
	fleet    Linker
	settings snapshots
}

func (p pairing) mount(r router) {
	r.scoped("GET /channels/{channel}/pairing-requests", p.requests)
	r.scoped("POST /channels/{channel}/pairing-requests/approve", p.approve)
	r.scoped("GET /channels/{channel}/pairing-approvals", p.approvals)
	r.scoped("DELETE /channels/{channel}/pairing-approvals", p.revoke)
}

func (p pairing) requests(w http.ResponseWriter, r *http.Request, root string) error {
	now, err := p.after(r, root, nil, nil)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, requestsOf(now))
}

func (p pairing) approvals(w http.ResponseWriter, r *http.Request, root string) error {
	now, err := p.after(r, root, nil, nil)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, approvalsOf(now))
}

func (p pairing) approve(w http.ResponseWriter, r *http.Request, root string) error {
	format := body.Format{Code: api.CodeInvalidManagement, Example: `{"code":"K7M2QX9D"}`}
	var request api.PairingCode
	if err := format.Read(w, r, &request); err != nil {
		return err
	}
	if blank(request.Code) {
		return format.Refuse(`"code" is missing`)
	}
	var approved *workerpb.PairingRequest
	errs := meanings{codes.NotFound: {api.CodePairingRequestNotFound, "no request has this code; it may have expired, so have the sender write again"}}
	now, err := p.after(r, root, errs, func(ctx context.Context, worker workerpb.WorkerClient, channel string) (err error) {
		approved, err = worker.ApprovePairing(ctx, &workerpb.PairingApproval{Channel: channel, Code: strings.TrimSpace(request.Code)})
		return err
	})
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, api.PairingApproved{Approved: requestOf(approved), PairingRequests: requestsOf(now)})
}

func (p pairing) revoke(w http.ResponseWriter, r *http.Request, root string) error {
	format := body.Format{Code: api.CodeInvalidManagement, Example: `{"senderId":"42"}`}
	var request api.PairingRevocation
	if err := format.Read(w, r, &request); err != nil {
		return err
	}
	if (request.SenderID == "") == (request.GroupID == "") {
		return format.Refuse(`give either "senderId" or "groupId"`)
	}
	subject := request.SenderID + request.GroupID
	errs := meanings{codes.NotFound: {api.CodePairingApprovalNotFound, "this ID was not let in by pairing; see `channel pairing list`"}}
	now, err := p.after(r, root, errs, func(ctx context.Context, worker workerpb.WorkerClient, channel string) error {
		_, err := worker.RevokePairing(ctx, &workerpb.PairingRevocation{Channel: channel, Subject: subject, Group: request.GroupID != ""})
		return err
	})
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, api.PairingRevoked{Revoked: subject, PairingApprovals: approvalsOf(now)})
}

type pairingChange func(ctx context.Context, worker workerpb.WorkerClient, channel string) error

// after makes a change, unless it is nil, and returns the channel's pairing then.
func (p pairing) after(r *http.Request, root string, errs meanings, change pairingChange) (*workerpb.Pairing, error) {
	name := param(r, "channel")
	if err := p.check(root, name); err != nil {
		return nil, err
	}
	return inStore(r.Context(), p.stores, root, errs, func(ctx context.Context, worker workerpb.WorkerClient) (*workerpb.Pairing, error) {
		if change != nil {
			if err := change(ctx, worker, name); err != nil {
				return nil, err
			}
		}
		return worker.GetPairing(ctx, &workerpb.ChannelName{Channel: name})
	})
}

// check goes by the settings that the channel runs on, and else by the files.
func (p pairing) check(root, name string) error {
	if err := checkName(name); err != nil {
		return err
	}
	if running, ok := p.fleet.Channel(name); ok && running.Cwd == root {
		return pairs(running)
	}
	for _, channel := range p.settings().Channels() {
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

func requestsOf(pairing *workerpb.Pairing) (list api.PairingRequests) {
	for _, request := range pairing.GetRequests() {
		list.Requests = append(list.Requests, requestOf(request))
	}
	return list
}

func requestOf(request *workerpb.PairingRequest) api.PairingRequest {
	subject := api.PairingSubject{Type: api.SubjectUser, ID: request.GetSubject(), Name: request.GetSubjectName()}
	if request.GetGroup() {
		subject.Type = api.SubjectGroup
	}
	return api.PairingRequest{
		SenderID: request.GetSender(), SenderName: request.GetSenderName(), Subject: subject,
		Code: request.GetCode(), CreatedAt: request.GetCreated().AsTime().UnixMilli(),
	}
}

func approvalsOf(pairing *workerpb.Pairing) api.PairingApprovals {
	return api.PairingApprovals{SenderIDs: pairing.GetSenders(), GroupIDs: pairing.GetGroups()}
}
