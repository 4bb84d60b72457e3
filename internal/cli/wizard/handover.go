package wizard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/chanfleet/chanfleet/internal/cli/local"
	"github.com/chanfleet/chanfleet/internal/cli/remote"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/ipc"
	"github.com/chanfleet/chanfleet/internal/lease"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/internal/version"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/store"
)

// replyTime is how long the reply to a command, such as /start, may take. After
// that it waits in the outbox.
const replyTime = 2 * time.Second

// handOver queues the owner's first messages for the service's next start, since not
// every platform sends them again. A worker does it, and starts no turn; so they pass
// the usual gates, and a redelivery is known as one.
func handOver(ctx context.Context, setup *local.Setup, secrets *redact.Set, connected *worker.Probe, ch *config.Channel, messages []chat.Envelope) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	log, channels := slog.New(slog.DiscardHandler), []config.Channel{*ch}
	agents := setup.Agents(log, secrets)
	defer agents.Close()

	var w *worker.Worker
	stored := errors.New("interrupted")
	recording := replay{Adapter: connected.Adapter, account: connected.Account, play: func(inbox chat.Inbox) {
		defer stop()
		patience, cancel := context.WithTimeout(ctx, replyTime)
		defer cancel()
		w.Drain(patience)
		stored = inbox.Accept(ctx, chat.Batch{Envelopes: messages})
		w.Drain(patience)
	}}
	access := store.Owner
	if _, running := lease.FindDaemon(setup.Home); running || setup.Service != nil {
		access = store.Guest // That may be an older version, which a migration would lock out.
		if _, err := os.Stat(filepath.Join(setup.Home.State(ch.Cwd), store.FileName)); err != nil && !sameVersion(ctx) {
			return errOlderStore
		}
	}
	err := local.WithStore(setup.Home.State(ch.Cwd), access, func(db *store.DB) error {
		if current, err := db.Current(); !current {
			return cmp.Or(err, errOlderStore)
		}
		conn, err := ipc.InProcess(agentpb.RegisterAgentsServer, agents.Bridge(channels))
		if err != nil {
			return err
		}
		defer conn.Close()
		w = worker.New(worker.Config{
			Home: setup.Home, Root: ch.Cwd, DB: db, Channels: channels, Log: log, Secrets: secrets, Host: worker.QuietHost{},
			Agents: agentpb.NewAgentsClient(conn), BootID: agents.BootID(),
			Adapters: func(*config.Channel) chat.Factory {
				return func(chat.Config) (chat.Adapter, error) { return recording, nil }
			},
		})
		if err := w.Run(ctx); err != nil {
			return err
		}
		return stored
	})
	if err != nil {
		return fmt.Errorf("keep your first message: %w", err)
	}
	return nil
}

var errOlderStore = errors.New("the store is that of an older version")

// sameVersion reports whether no daemon of another version runs, which might not open a new store.
func sameVersion(ctx context.Context) bool {
	daemon, err := remote.Own("")
	if err != nil {
		return true
	}
	can, err := daemon.Capabilities(ctx)
	return err != nil || can.Version == version.String()
}

// replay is a connected adapter that sends text, and receives from play alone.
type replay struct {
	chat.Adapter
	account chat.Account
	play    func(chat.Inbox)
}

func (r replay) Capabilities() chat.Capabilities {
	can := r.Adapter.Capabilities()
	can.EditEvery, can.TypingEvery, can.MaxDownload, can.MaxUpload = 0, 0, 0, 0
	return can
}

func (r replay) Connect(context.Context) (chat.Account, error) { return r.account, nil }

func (r replay) Receive(_ context.Context, inbox chat.Inbox) error {
	r.play(inbox)
	return nil
}
