package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chanfleet/chanfleet/internal/cli/remote"
	"github.com/chanfleet/chanfleet/internal/cli/screen"
	"github.com/chanfleet/chanfleet/routes/api"
)

const maxText = 1 << 20

func sendCommand(s *screen.Screen) *cobra.Command {
	var user, group, thread, text string
	cmd := remoteCommand(s, &cobra.Command{
		Use: "send NAME {--user ID | --group ID} [TEXT...]", Short: "Send Markdown to a chat, without the agent",
		Long: "The text comes from the arguments or, if there are none, from standard input.\n`channel contacts` shows the IDs. The channel must be running under serve.",
		Example: `  channel send ops --user 42 "The build is **green**."
  make test 2>&1 | tail | channel send ops --group -1001234 --thread 7`,
		Args: takes(1, many), ValidArgsFunction: channelNames(s, 1),
		// Standard input is read first, so that a slow pipe does not use up the timeout.
		PreRunE: func(cmd *cobra.Command, args []string) (err error) {
			if (user == "") == (group == "") {
				return misuse(cmd, errors.New("give either --user or --group; `channel contacts` shows the IDs"))
			}
			if text = strings.Join(args[1:], " "); len(args) == 1 && !s.Attended() {
				text, err = s.Input(cmd.Context(), maxText)
			}
			if err == nil && strings.TrimSpace(text) == "" {
				return misuse(cmd, errors.New("there is no text: give it as arguments, or pipe it in"))
			}
			return err
		},
	}, func(ctx context.Context, c *call, args []string) error {
		to := api.DeliveryTarget{ChannelName: args[0], Type: api.TargetUser, ID: user, ThreadID: thread}
		if group != "" {
			to.Type, to.ID = api.TargetChat, group
		}
		return send(ctx, c, to, text)
	})
	cmd.Flags().StringVar(&user, "user", "", "send to the user with this `ID`")
	cmd.Flags().StringVar(&group, "group", "", "send to the group with this `ID`")
	cmd.Flags().StringVar(&thread, "thread", "", "the `ID` of a topic or thread there")
	return cmd
}

func send(ctx context.Context, c *call, to api.DeliveryTarget, text string) error {
	daemon, err := c.needDaemon(remote.Anywhere)
	if err != nil {
		return err
	}
	w, err := workspaceOf(ctx, daemon, to.ChannelName)
	if err != nil {
		return err
	}
	result, err := w.Notify(ctx, to, text)
	if err != nil {
		return err
	}
	return c.print(result, func() {
		if result.Delivered {
			c.Say("Sent.")
		} else {
			c.Say("Stored as %s. It goes out when the platform takes it: see `channel outbox`.", result.DeliveryID)
		}
	})
}
