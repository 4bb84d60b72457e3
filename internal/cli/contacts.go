package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/chanfleet/chanfleet/internal/cli/remote"
	"github.com/chanfleet/chanfleet/internal/cli/screen"
	"github.com/chanfleet/chanfleet/routes/api"
)

const maxDays = 365

// contact is somewhere that `channel send` can write to.
type contact struct {
	api.DeliveryTarget
	Label string    `json:"label"`
	Seen  time.Time `json:"lastObservedAt"`
}

func contactsCommand(s *screen.Screen) *cobra.Command {
	var days int
	cmd := remoteCommand(s, &cobra.Command{
		Use: "contacts [NAME]", Short: "List the admitted users and groups that have written, with their IDs",
		Example: "  channel contacts\n  channel contacts ops --days 30",
		Args:    takes(0, 1), ValidArgsFunction: channelNames(s, 1),
	}, func(ctx context.Context, c *call, args []string) error {
		if days < 1 || days > maxDays {
			return fmt.Errorf("--days is %d: give 1 to %d", days, maxDays)
		}
		found, err := findContacts(ctx, c, time.Duration(days)*24*time.Hour)
		if err != nil {
			return err
		}
		found = slices.DeleteFunc(found, func(to contact) bool { return len(args) > 0 && to.ChannelName != args[0] })
		slices.SortStableFunc(found, func(a, b contact) int { return b.Seen.Compare(a.Seen) })
		return c.print(api.List[contact](found), func() { showContacts(s, found, days) })
	})
	cmd.Flags().IntVar(&days, "days", 7, "how far to look back")
	return cmd
}

func showContacts(s *screen.Screen, found []contact, days int) {
	rows := [][]string{{"CHANNEL", "SEND TO", "LAST SEEN", "NAME"}}
	for _, to := range found {
		flags := []string{"--user", to.ID}
		if to.Type == api.TargetChat {
			flags[0] = "--group"
		}
		if to.ThreadID != "" {
			flags = append(flags, "--thread", to.ThreadID)
		}
		rows = append(rows, []string{to.ChannelName, screen.Command(flags...), clock(to.Seen), to.Label})
	}
	showTable(s, rows, fmt.Sprintf("No admitted sender has written within --days %d.", days))
}

func findContacts(ctx context.Context, c *call, within time.Duration) (found []contact, err error) {

	add := func(who api.Contact, kind api.TargetType, thread string, seen time.Time) {
		found = append(found, contact{api.DeliveryTarget{ChannelName: who.ChannelName, Type: kind, ID: who.ID, ThreadID: thread}, who.Label, seen})
	}
	err = c.eachWorkspace(ctx, remote.Named, func(w workspaceRecords) error {
		all, err := w.Contacts(ctx, within)
		for _, user := range all.Users {
			add(user, api.TargetUser, "", user.LastObservedAt)
		}
		for _, group := range all.Groups {
			add(group.Contact, api.TargetChat, "", group.LastObservedAt)
			for _, topic := range group.Topics {
				add(group.Contact, api.TargetChat, topic.ID, topic.LastObservedAt)
			}
		}
		return err
	})
	return found, err
}
