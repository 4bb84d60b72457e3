package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/chanfleet/chanfleet/internal/cli/remote"
	"github.com/chanfleet/chanfleet/internal/cli/screen"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
)

type undelivered struct {
	api.Reply
	records workspaceRecords
}

func outboxCommand(s *screen.Screen) *cobra.Command {
	lister := func(use, short string) *cobra.Command {
		return remoteCommand(s, &cobra.Command{
			Use: use, Short: short, Args: takes(0, 0),
			Long:    "A reply is waiting (being tried), held (until someone writes in its chat),\nor failed (the platform refused it, so it stays until you retry or drop it).",
			Example: "  channel outbox\n  channel outbox retry 1798877795000123\n  channel outbox drop 1798877795000123",
		}, listOutbox)
	}
	changer := func(verb, short, done string, change func(workspaceRecords, context.Context, int64) error) *cobra.Command {
		return remoteCommand(s, &cobra.Command{
			Use: verb + " ID...", Short: short, Example: "  channel outbox " + verb + " 1798877795000123",
			Args: takes(1, many), ValidArgsFunction: cobra.NoFileCompletions,
		}, func(ctx context.Context, c *call, ids []string) error {
			chosen, err := chooseReplies(ctx, c, ids)
			if err != nil {
				return err
			}
			for _, reply := range chosen {
				if err := change(reply.records, ctx, reply.ID); err != nil {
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
		changer("retry", "Try replies again", "%d goes out as soon as its channel can send.", workspaceRecords.RetryReply),
		changer("drop", "Give replies up", "Dropped %d.", workspaceRecords.DropReply),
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
	err = c.eachWorkspace(ctx, remote.LeaseFirst, func(w workspaceRecords) error {
		replies, err := w.Outbox(ctx)
		for _, reply := range replies {
			found = append(found, undelivered{reply, w})
		}
		return err
	})
	return found, err
}
