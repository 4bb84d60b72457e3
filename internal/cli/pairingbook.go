package cli

import (
	"context"
	"fmt"

	"github.com/chanfleet/chanfleet/internal/cli/local"
	"github.com/chanfleet/chanfleet/internal/cli/screen"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/worker/feature/pairing"
	"github.com/chanfleet/chanfleet/worker/store"
	"github.com/chanfleet/chanfleet/workspace"
)

// pairingBook is one channel's pairing: a client.Channel, or a storedBook.
type pairingBook interface {
	PairingRequests(context.Context) ([]api.PairingRequest, error)
	PairingApprovals(context.Context) (api.PairingApprovals, error)
	ApprovePairing(ctx context.Context, code string) (api.PairingApproved, error)
	RevokePairing(context.Context, api.PairingRevocation) (api.PairingRevoked, error)
}

// storedBook works directly on the store.
type storedBook struct {
	registry *workspace.Registry
	channel  workspace.Channel
	dir      string
	book     pairing.Store
}

// openBook overlooks faulty settings, since this shell may lack the service's variables.
func openBook(s *screen.Screen, folder, name string) (pairingBook, error) {
	setup, err := open(s, folder)
	if err != nil {
		return nil, err
	}
	ch, err := setup.Find(name)
	for _, running := range setup.Unread() {
		if err != nil && running.Name == name {
			ch, err = running, nil
		}
	}
	if err != nil {
		return nil, err
	}
	if ch.Err == nil && ch.SenderPolicy != config.Pairing && ch.GroupPolicy != config.Pairing {
		return nil, fmt.Errorf(`channel %q does not use pairing; set its senderPolicy or groupPolicy to "pairing" in %s`, name, ch.File)
	}
	return storedBook{setup.Registry, ch, setup.Home.State(ch.Owner.Root), pairing.Store(name)}, nil
}

func (b storedBook) PairingRequests(context.Context) (requests []api.PairingRequest, err error) {
	err = local.Read(b.dir, func(tx *store.Tx) error {
		pending, err := b.book.Pending(tx)
		for _, r := range pending {
			requests = append(requests, describeRequest(r))
		}
		return err
	})
	return requests, err
}

func (b storedBook) PairingApprovals(context.Context) (all api.PairingApprovals, err error) {
	err = local.Read(b.dir, func(tx *store.Tx) (err error) {
		if all.SenderIDs, err = b.book.Approved(tx, false); err == nil {
			all.GroupIDs, err = b.book.Approved(tx, true)
		}
		return err
	})
	return all, err
}

func (b storedBook) ApprovePairing(ctx context.Context, code string) (result api.PairingApproved, err error) {
	err = local.Write(b.dir, func(tx *store.Tx) error {
		approved, err := b.book.Approve(tx, code)
		result.Approved = describeRequest(approved)
		return err
	})
	if err == nil {
		result.Requests, err = b.PairingRequests(ctx)
	}
	return result, err
}

func (b storedBook) RevokePairing(ctx context.Context, whom api.PairingRevocation) (result api.PairingRevoked, err error) {
	result.Revoked = whom.SenderID + whom.GroupID
	err = local.Write(b.dir, func(tx *store.Tx) error { return b.book.Revoke(tx, result.Revoked, whom.GroupID != "") })
	if err == nil {
		result.PairingApprovals, err = b.PairingApprovals(ctx)
	}
	return result, err
}

func (b storedBook) promote(sender string) error {
	if b.channel.File == "" {
		return b.channel.Err
	}
	editor, err := b.registry.EditorOf(b.channel)
	if err != nil {
		return err
	}
	return editor.AddOperator(b.channel.Name, sender)
}

func describeRequest(r pairing.Request) api.PairingRequest {
	subject := api.PairingSubject{Type: api.SubjectUser, ID: r.Subject, Name: r.SubjectName}
	if r.Group {
		subject.Type = api.SubjectGroup
	}
	return api.PairingRequest{SenderID: r.Sender, SenderName: r.SenderName, Subject: subject, Code: r.Code, CreatedAt: r.Created}
}
