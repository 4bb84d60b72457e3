package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chanfleet/chanfleet/internal/cli/local"
	"github.com/chanfleet/chanfleet/internal/cli/remote"
	"github.com/chanfleet/chanfleet/internal/cli/screen"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/records"
	"github.com/chanfleet/chanfleet/workspace"
)

// workspaceRecords is a client.Workspace or, with no daemon, a records.Workspace.
type workspaceRecords interface {
	Contacts(context.Context, time.Duration) (api.Contacts, error)
	Outbox(context.Context) ([]api.Reply, error)
	RetryReply(ctx context.Context, id int64) error
	DropReply(ctx context.Context, id int64) error
	Audit(context.Context, api.AuditQuery) ([]api.AuditEntry, error)
	Usage(context.Context, api.UsageQuery) ([]api.UsageRow, error)
}

// eachWorkspace visits a daemon's trusted workspaces or, with none, each store of the home.
func (c *call) eachWorkspace(ctx context.Context, search remote.Search, visit func(workspaceRecords) error) error {
	daemon, err := c.daemon(search)
	if errors.Is(err, remote.ErrNoDaemon) {
		setup, err := open(c.Screen, "")
		if err != nil {
			return err
		}
		dirs, err := local.States(setup.Home)
		for _, dir := range dirs {
			err = errors.Join(err, visit(setup.Records(dir)))
		}
		return err
	} else if err != nil {
		return err
	}
	can, err := daemon.Capabilities(ctx)
	for _, w := range can.Workspaces {
		if w.Trusted && err == nil {
			err = visit(daemon.Workspace(w.ID))
		}
	}
	return err
}

// channelPairing is a client.Channel, or a localPairing.
type channelPairing interface {
	PairingRequests(context.Context) ([]api.PairingRequest, error)
	PairingApprovals(context.Context) (api.PairingApprovals, error)
	ApprovePairing(ctx context.Context, code string) (api.PairingApproved, error)
	DenyPairing(ctx context.Context, code string) (api.PairingDenied, error)
	RevokePairing(context.Context, api.PairingRevocation) (api.PairingRevoked, error)
}

// localPairing needs no daemon, and can also edit the settings.
type localPairing struct {
	records.Channel
	registry *workspace.Registry
	settings workspace.Channel
}

// openPairing overlooks faulty settings, since this shell may lack the service's variables.
func openPairing(s *screen.Screen, folder, name string) (channelPairing, error) {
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
	return localPairing{records.Channel{Workspace: setup.Records(setup.Home.State(ch.Owner.Root)), Name: name}, setup.Registry, ch}, nil
}

func (p localPairing) promote(sender string) error {
	if p.settings.File == "" {
		return p.settings.Err
	}
	editor, err := p.registry.EditorOf(p.settings)
	if err != nil {
		return err
	}
	return editor.AddOperator(p.Name, sender)
}
