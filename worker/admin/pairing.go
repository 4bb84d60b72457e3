package admin

import (
	"context"
	"errors"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/worker/feature/pairing"
	"github.com/chanfleet/chanfleet/worker/flow/audit"
	"github.com/chanfleet/chanfleet/worker/store"
)

func wireRequest(r pairing.Request) *workerpb.PairingRequest {
	return &workerpb.PairingRequest{
		Code: r.Code, Sender: r.Sender, SenderName: r.SenderName,
		Subject: r.Subject, SubjectName: r.SubjectName, Group: r.Group, Created: r.Created,
	}
}

// GetPairing implements workerpb.AdminServer.
func (s Service) GetPairing(_ context.Context, in *workerpb.ChannelName) (*workerpb.Pairing, error) {
	out, paired := &workerpb.Pairing{Names: map[string]string{}}, pairing.Store(in.GetChannel())
	return query(s, func(tx *store.Tx) (*workerpb.Pairing, error) {
		pending, pendingErr := paired.Pending(tx)
		for _, r := range pending {
			out.Requests = append(out.Requests, wireRequest(r))
		}
		approved, err := paired.Approved(tx)
		for _, a := range approved {
			if a.Group {
				out.Groups = append(out.Groups, a.Subject)
			} else {
				out.Senders = append(out.Senders, a.Subject)
			}
			if a.Name != "" {
				out.Names[a.Subject] = a.Name
			}
		}
		return out, errors.Join(pendingErr, err)
	})
}

// ApprovePairing implements workerpb.AdminServer.
func (s Service) ApprovePairing(_ context.Context, in *workerpb.PairingApproval) (*workerpb.PairingRequest, error) {
	return s.decide(in, pairing.Allow)
}

// DenyPairing implements workerpb.AdminServer.
func (s Service) DenyPairing(_ context.Context, in *workerpb.PairingApproval) (*workerpb.PairingRequest, error) {
	return s.decide(in, pairing.Deny)
}

func (s Service) decide(in *workerpb.PairingApproval, decision pairing.Decision) (*workerpb.PairingRequest, error) {
	var decided pairing.Request
	err := s.write(func(tx *store.Tx) (err error) {
		decided, err = pairing.Store(in.GetChannel()).Decide(tx, in.GetCode(), decision, audit.Person{})
		return err
	})
	return wireRequest(decided), err
}

// RevokePairing implements workerpb.AdminServer.
func (s Service) RevokePairing(_ context.Context, in *workerpb.PairingRevocation) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, s.write(func(tx *store.Tx) error {
		return pairing.Store(in.GetChannel()).Revoke(tx, in.GetSubject(), in.GetGroup())
	})
}
