package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/chanfleet/chanfleet/internal/cli/remote"
	"github.com/chanfleet/chanfleet/internal/cli/screen"
	"github.com/chanfleet/chanfleet/routes/api"
)

func pairingCommand(s *screen.Screen) *cobra.Command {
	cmd := &cobra.Command{
		Use: "pairing", Short: "Let senders and groups in, or out again",
		Long: "Works on the channel's store, with or without a running service, and takes effect at once.\nWith --daemon-url it asks that daemon instead.",
		Example: `  channel pairing list ops
  channel pairing approve ops K7M2QX9D
  channel pairing revoke ops 42`,
		Args: takes(0, 0), RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	var operator bool
	approve := pairingSubcommand(s, &cobra.Command{
		Use: "approve NAME CODE", Short: "Let in whoever was given a code", Args: takes(2, 2),
		Example: "  channel pairing approve ops K7M2QX9D\n  channel pairing approve ops K7M2QX9D --operator",
	}, func(ctx context.Context, c *call, pairing channelPairing, args []string) error {
		return approvePairing(ctx, c, pairing, args[0], operator)
	})
	approve.Flags().BoolVar(&operator, "operator", false, "also make the sender an operator, in the settings")

	var group string
	revoke := pairingSubcommand(s, &cobra.Command{
		Use: "revoke NAME {SENDER | --group ID}", Short: "Take an approval back", Args: takes(1, 2),
		Example: "  channel pairing revoke ops 42\n  channel pairing revoke ops --group -1001234",
	}, func(ctx context.Context, c *call, pairing channelPairing, args []string) error {
		return revokePairing(ctx, c, pairing, api.PairingRevocation{SenderID: optional(args), GroupID: group})
	})
	revoke.Flags().StringVar(&group, "group", "", "the group's `ID`")

	deny := pairingSubcommand(s, &cobra.Command{
		Use: "deny NAME CODE", Short: "Turn away whoever was given a code", Args: takes(2, 2), Example: "  channel pairing deny ops K7M2QX9D",
	}, denyPairing)

	cmd.AddCommand(approve, deny, revoke, pairingSubcommand(s, &cobra.Command{
		Use: "list NAME", Short: "Show who waits, and who is paired", Args: takes(1, 1),
		Example: "  channel pairing list ops",
	}, listPairing))
	return cmd
}

// pairingSubcommand passes on the arguments after the channel's name.
func pairingSubcommand(s *screen.Screen, cmd *cobra.Command, run func(context.Context, *call, channelPairing, []string) error) *cobra.Command {
	var folder string
	workspaceFlag(cmd, &folder)
	cmd.ValidArgsFunction = channelNames(s, 1)
	return remoteCommand(s, cmd, func(ctx context.Context, c *call, args []string) error {
		pairing, err := findPairing(ctx, c, folder, args[0])
		if err != nil {
			return err
		}
		return run(ctx, c, pairing, args[1:])
	})
}

func findPairing(ctx context.Context, c *call, folder, name string) (channelPairing, error) {
	if c.url == "" {
		return openPairing(c.Screen, folder, name)
	}
	daemon, err := c.daemon(remote.Named)
	if err != nil {
		return nil, err
	}
	w := daemon.Workspace(folder)
	if folder == "" {
		w, err = workspaceOf(ctx, daemon, name)
	}
	return w.Channel(name), err
}

func listPairing(ctx context.Context, c *call, pairing channelPairing, _ []string) (err error) {
	var all struct {
		api.PairingRequests
		api.PairingApprovals
	}
	if all.Requests, err = pairing.PairingRequests(ctx); err != nil {
		return err
	}
	if all.PairingApprovals, err = pairing.PairingApprovals(ctx); err != nil {
		return err
	}
	return c.print(all, func() {
		rows := [][]string{{"STATE", "CODE", "KIND", "ID", "ASKED", "NAME"}}
		for _, r := range all.Requests {
			name := r.Subject.Name
			if r.Subject.Type == api.SubjectGroup {
				name = fmt.Sprintf("%s (asked by %s, ID %s)", name, r.SenderName, r.SenderID)
			}
			rows = append(rows, []string{"waiting", r.Code, r.Subject.Type, r.Subject.ID, clock(time.UnixMilli(r.CreatedAt)), name})
		}
		for _, id := range all.SenderIDs {
			rows = append(rows, []string{"paired", "", api.SubjectUser, id, "", all.Names[id]})
		}
		for _, id := range all.GroupIDs {
			rows = append(rows, []string{"paired", "", api.SubjectGroup, id, "", all.Names[id]})
		}
		showTable(c.Screen, rows, "Nobody waits, and nobody is paired. Whoever writes to the bot gets a code.")
	})
}

func approvePairing(ctx context.Context, c *call, pairing channelPairing, code string, operator bool) error {
	stored, onStore := pairing.(localPairing)
	if operator && !onStore {
		return errors.New("--operator edits the settings, so it works only on the daemon's machine, without --daemon-url")
	}
	result, err := pairing.ApprovePairing(ctx, code)
	if err != nil {
		return err
	}
	who := result.Approved
	if operator {
		if err := stored.promote(who.SenderID); err != nil {
			return fmt.Errorf("%s is let in, but is not an operator: %w", who.Subject.ID, err)
		}
	}
	return c.print(result, func() {
		c.Say("Let in the %s %s (ID %s). They can write now.", who.Subject.Type, who.Subject.Name, who.Subject.ID)
		if operator {
			c.Say("%s is an operator. A daemon takes that up by itself, and `channel start` at its next start.", who.SenderName)
		}
	})
}

func denyPairing(ctx context.Context, c *call, pairing channelPairing, args []string) error {
	result, err := pairing.DenyPairing(ctx, args[0])
	if err != nil {
		return err
	}
	who := result.Denied.Subject
	return c.print(result, func() {
		c.Say("Turned away the %s %s (ID %s). They cannot ask again for an hour.", who.Type, who.Name, who.ID)
	})
}

func revokePairing(ctx context.Context, c *call, pairing channelPairing, whom api.PairingRevocation) error {
	if (whom.SenderID == "") == (whom.GroupID == "") {
		return errors.New("give either a sender's ID or --group; `channel pairing list` shows them")
	}
	result, err := pairing.RevokePairing(ctx, whom)
	if err != nil {
		return err
	}
	return c.print(result, func() {
		c.Say("%s is no longer paired. An entry in allowedUsers, operators or groups would still let them in.", result.Revoked)
	})
}

func clock(t time.Time) string { return t.Local().Format(time.DateTime) }

// showTable prints rows, or the sentence if there is only the heading.
func showTable(s *screen.Screen, rows [][]string, none string) {
	if len(rows) == 1 {
		s.Say("%s", none)
	} else {
		s.Table(rows)
	}
}
