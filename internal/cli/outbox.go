package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/chanfleet/chanfleet/internal/cli/local"
	"github.com/chanfleet/chanfleet/internal/cli/remote"
	"github.com/chanfleet/chanfleet/internal/cli/screen"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/client"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/store"
)

// outboxKeeper changes one workspace's outbox: a client.Workspace, or a storedOutbox.
type outboxKeeper interface {
	RetryReply(ctx context.Context, id int64) error
	DropReply(ctx context.Context, id int64) error
}

type undelivered struct {
	api.Reply
	keeper outboxKeeper
}

func outboxCommand(s *screen.Screen) *cobra.Command {
	lister := func(use, short string) *cobra.Command {
		return remoteCommand(s, &cobra.Command{
			Use: use, Short: short, Args: takes(0, 0),
			Long:    "A reply is waiting (being tried), held (until someone writes in its chat),\nor failed (the platform refused it, so it stays until you retry or drop it).",
			Example: "  channel outbox\n  channel outbox retry 1798877795000123\n  channel outbox drop 1798877795000123",
		}, listOutbox)
	}
	changer := func(verb, short, done string, change func(outboxKeeper, context.Context, int64) error) *cobra.Command {
		return remoteCommand(s, &cobra.Command{
			Use: verb + " ID...", Short: short, Example: "  channel outbox " + verb + " 1798877795000123",
			Args: takes(1, many), ValidArgsFunction: cobra.NoFileCompletions,
		}, func(ctx context.Context, c *call, ids []string) error {
			chosen, err := chooseReplies(ctx, c, ids)
			if err != nil {
				return err
			}
			for _, reply := range chosen {
				if err := change(reply.keeper, ctx, reply.ID); err != nil {
					return err
				}
				if err := c.print(reply.Reply, func() { c.Say(done, reply.ID) }); err != nil {
					return err
				}
			}
			return nil
		})
	}
	cmd := lister("outbox", "List, retry and drop undelivered replies")
	cmd.AddCommand(
		lister("list", "List undelivered replies"),
		changer("retry", "Try replies again", "%d goes out as soon as its channel can send.", outboxKeeper.RetryReply),
		changer("drop", "Give replies up", "Dropped %d.", outboxKeeper.DropReply),
	)
	return cmd
}

func listOutbox(ctx context.Context, c *call, _ []string) error {
	replies, err := findReplies(ctx, c)
	if err != nil {
		return err
	}
	var all api.Outbox
	rows := [][]string{{"ID", "CHANNEL", "CHAT", "STATE", "SENT", "SINCE", "ERROR"}}
	for _, r := range replies {
		all.Replies = append(all.Replies, r.Reply)
		place := r.ChatID
		if r.ThreadID != "" {
			place += "/" + r.ThreadID
		}
		rows = append(rows, []string{
			strconv.FormatInt(r.ID, 10), r.ChannelName, place, r.State, fmt.Sprintf("%d/%d", r.Sent, r.Parts), clock(r.CreatedAt), r.Error,
		})
	}
	return c.print(all, func() { showTable(c.Screen, rows, "Every reply has been delivered.") })
}

// chooseReplies checks all IDs before anything changes.
func chooseReplies(ctx context.Context, c *call, ids []string) ([]undelivered, error) {
	replies, err := findReplies(ctx, c)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		if !slices.ContainsFunc(replies, func(r undelivered) bool { return strconv.FormatInt(r.ID, 10) == id }) {
			return nil, fmt.Errorf("%q: %w", id, outbox.ErrUnknownReply)
		}
	}
	return slices.DeleteFunc(replies, func(r undelivered) bool { return !slices.Contains(ids, strconv.FormatInt(r.ID, 10)) }), nil
}

func findReplies(ctx context.Context, c *call) (found []undelivered, err error) {
	daemon, err := c.daemon(remote.LeaseFirst)
	if errors.Is(err, remote.ErrNoDaemon) {
		return storedReplies(c.Screen)
	} else if err != nil {
		return nil, err
	}
	err = eachWorkspace(ctx, daemon, func(w client.Workspace) error {
		replies, err := w.Outbox(ctx)
		for _, reply := range replies {
			found = append(found, undelivered{reply, w})
		}
		return err
	})
	return found, err
}

func storedReplies(s *screen.Screen) (found []undelivered, err error) {
	setup, err := open(s, "")
	if err != nil {
		return nil, err
	}
	err = local.ReadAll(setup.Home, func(dir string, tx *store.Tx) error {
		entries, err := outbox.List(tx)
		for _, e := range entries {
			found = append(found, undelivered{keeper: storedOutbox{setup, dir}, Reply: api.Reply{
				ID: e.ID, ChannelName: e.Channel, ChatID: string(e.To.Chat), ThreadID: string(e.To.Thread),
				State: string(e.State), Error: e.Error, Parts: e.Parts, Sent: e.Sent, CreatedAt: e.Created.UTC(),
			}})
		}
		return err
	})
	return found, err
}

// storedOutbox works directly on a store.
type storedOutbox struct {
	setup *local.Setup
	dir   string
}

func (o storedOutbox) RetryReply(_ context.Context, id int64) error {
	return o.change(id, outbox.Retry)
}
func (o storedOutbox) DropReply(_ context.Context, id int64) error { return o.change(id, outbox.Drop) }

// change is refused beside a service, which keeps its replies in memory too.
func (o storedOutbox) change(id int64, apply func(*store.Tx, int64, outbox.Running) error) error {
	if service := o.setup.Service; service != nil {
		return fmt.Errorf("`channel start` (pid %d) has this outbox and would not see the change: run `channel stop`, repeat this, and start it again", service.PID)
	}
	return local.Write(o.dir, func(tx *store.Tx) error { return apply(tx, id, func(string) *outbox.Outbox { return nil }) })
}
