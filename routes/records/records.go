// Package records puts a workspace's Admin service into the API's types, for the
// routes and the command line alike. Its methods are those of the Go client.
package records

import (
	"cmp"
	"context"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/routes/api"
)

// Workspace reaches one workspace's Admin service, and runs use on it.
type Workspace func(ctx context.Context, use func(context.Context, workerpb.AdminClient) error) error

// method is one of the service's, as a method expression.
type method[In, Out any] func(workerpb.AdminClient, context.Context, In, ...grpc.CallOption) (Out, error)

func call[In, Out any](ctx context.Context, w Workspace, m method[In, Out], in In) (out Out, err error) {
	err = w(ctx, func(ctx context.Context, admin workerpb.AdminClient) (err error) {
		out, err = m(admin, ctx, in)
		return err
	})
	return out, err
}

func utc(unixMilli int64) time.Time { return time.UnixMilli(unixMilli).UTC() }

// Status returns how the channels are doing.
func (w Workspace) Status(ctx context.Context) (*workerpb.WorkerStatus, error) {
	return call(ctx, w, workerpb.AdminClient.Status, &emptypb.Empty{})
}

// Queue is a channel's part of Status.
func Queue(c *workerpb.ChannelStatus) *api.Queue {
	return &api.Queue{Running: int(c.GetRunning()), Queued: int(c.GetQueued()), Outbox: int(c.GetOutbox()), Held: int(c.GetHeld())}
}

// Contacts lists who has been heard from within that time.
func (w Workspace) Contacts(ctx context.Context, within time.Duration) (api.Contacts, error) {
	list, err := call(ctx, w, workerpb.AdminClient.ListContacts, &workerpb.ContactQuery{Since: time.Now().Add(-within).UnixMilli()})
	return arrange(list.GetContacts()), err
}

// Outbox lists the undelivered replies.
func (w Workspace) Outbox(ctx context.Context) (replies []api.Reply, err error) {
	list, err := call(ctx, w, workerpb.AdminClient.ListOutbox, &emptypb.Empty{})
	for _, r := range list.GetReplies() {
		replies = append(replies, api.Reply{
			ID: r.GetId(), ChannelName: r.GetChannel(), ChatID: r.GetTarget().GetChat(), ThreadID: r.GetTarget().GetThread(),
			Text: r.GetText(), State: r.GetState(), Error: r.GetError(), Parts: int(r.GetParts()), Sent: int(r.GetSent()), CreatedAt: utc(r.GetCreated()),
		})
	}
	return replies, err
}

// RetryReply has a reply go out as soon as its channel can send.
func (w Workspace) RetryReply(ctx context.Context, id int64) error {
	_, err := call(ctx, w, workerpb.AdminClient.RetryReply, &workerpb.ReplyID{Id: id})
	return err
}

// DropReply gives a reply up.
func (w Workspace) DropReply(ctx context.Context, id int64) error {
	_, err := call(ctx, w, workerpb.AdminClient.DropReply, &workerpb.ReplyID{Id: id})
	return err
}

// Channel is the pairing of one of a workspace's channels.
type Channel struct {
	Workspace Workspace
	Name      string
}

// PairingRequests lists who waits.
func (c Channel) PairingRequests(ctx context.Context) (requests []api.PairingRequest, err error) {
	pairing, err := call(ctx, c.Workspace, workerpb.AdminClient.GetPairing, &workerpb.ChannelName{Channel: c.Name})
	for _, request := range pairing.GetRequests() {
		requests = append(requests, requestOf(request))
	}
	return requests, err
}

// PairingApprovals lists who is paired.
func (c Channel) PairingApprovals(ctx context.Context) (api.PairingApprovals, error) {
	pairing, err := call(ctx, c.Workspace, workerpb.AdminClient.GetPairing, &workerpb.ChannelName{Channel: c.Name})
	return api.PairingApprovals{SenderIDs: pairing.GetSenders(), GroupIDs: pairing.GetGroups(), Names: pairing.GetNames()}, err
}

// ApprovePairing lets in whoever was given the code.
func (c Channel) ApprovePairing(ctx context.Context, code string) (result api.PairingApproved, err error) {
	approved, err := call(ctx, c.Workspace, workerpb.AdminClient.ApprovePairing, &workerpb.PairingApproval{Channel: c.Name, Code: strings.TrimSpace(code)})
	if result.Approved = requestOf(approved); err == nil {
		result.Requests, err = c.PairingRequests(ctx)
	}
	return result, err
}

// DenyPairing turns away whoever was given the code.
func (c Channel) DenyPairing(ctx context.Context, code string) (result api.PairingDenied, err error) {
	denied, err := call(ctx, c.Workspace, workerpb.AdminClient.DenyPairing, &workerpb.PairingApproval{Channel: c.Name, Code: strings.TrimSpace(code)})
	if result.Denied = requestOf(denied); err == nil {
		result.Requests, err = c.PairingRequests(ctx)
	}
	return result, err
}

// RevokePairing takes an approval back.
func (c Channel) RevokePairing(ctx context.Context, whom api.PairingRevocation) (result api.PairingRevoked, err error) {
	result.Revoked = whom.SenderID + whom.GroupID
	_, err = call(ctx, c.Workspace, workerpb.AdminClient.RevokePairing,
		&workerpb.PairingRevocation{Channel: c.Name, Subject: result.Revoked, Group: whom.GroupID != ""})
	if err == nil {
		result.PairingApprovals, err = c.PairingApprovals(ctx)
	}
	return result, err
}

func requestOf(request *workerpb.PairingRequest) api.PairingRequest {
	subject := api.PairingSubject{Type: api.SubjectUser, ID: request.GetSubject(), Name: request.GetSubjectName()}
	if request.GetGroup() {
		subject.Type = api.SubjectGroup
	}
	return api.PairingRequest{
		SenderID: request.GetSender(), SenderName: request.GetSenderName(), Subject: subject,
		Code: request.GetCode(), CreatedAt: request.GetCreated(),
	}
}

// The defaults of a query.
const (
	DefaultAuditLimit = 100
	DefaultUsageDays  = 30
)

// Audit lists the newest entries of the record that match.
func (w Workspace) Audit(ctx context.Context, q api.AuditQuery) (entries []api.AuditEntry, err error) {
	list, err := call(ctx, w, workerpb.AdminClient.ListAudit, &workerpb.AuditQuery{
		Channel: q.Channel, Sender: q.Sender, Kind: q.Kind, Search: q.Search,
		Since: q.Since.UnixMilli(), Before: q.Before, Limit: int32(cmp.Or(q.Limit, DefaultAuditLimit)),
	})
	for _, e := range list.GetEntries() {
		entries = append(entries, api.AuditEntry{
			ID: e.GetId(), At: utc(e.GetAt()), ChannelName: e.GetChannel(), ChatID: e.GetChat(), SenderID: e.GetSender(), SenderName: e.GetSenderName(),
			TurnID: e.GetTurn(), Kind: e.GetKind(), What: e.GetWhat(), Decision: e.GetDecision(), By: e.GetBy(),
			DeciderID: e.GetDecider(), DeciderName: e.GetDeciderName(), Grant: e.GetGrant(),
		})
	}
	return entries, err
}

// Usage lists turns, tokens and cost by day, channel and person.
func (w Workspace) Usage(ctx context.Context, q api.UsageQuery) (rows []api.UsageRow, err error) {
	list, err := call(ctx, w, workerpb.AdminClient.ListUsage,
		&workerpb.UsageQuery{Channel: q.Channel, Sender: q.Sender, Days: int32(cmp.Or(q.Days, DefaultUsageDays))})
	for _, r := range list.GetRows() {
		rows = append(rows, api.UsageRow{
			Day: r.GetDay(), ChannelName: r.GetChannel(), SenderID: r.GetSender(), SenderName: r.GetSenderName(), Turns: r.GetTurns(),
			InputTokens: r.GetInputTokens(), OutputTokens: r.GetOutputTokens(), Cost: r.GetCost(), Currency: r.GetCurrency(),
		})
	}
	return rows, err
}
