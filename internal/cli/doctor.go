package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/chanfleet/chanfleet/internal/cli/doctor"
	"github.com/chanfleet/chanfleet/internal/cli/screen"
	"github.com/chanfleet/chanfleet/routes/api"
)

func doctorCommand(s *screen.Screen) *cobra.Command {
	var c doctor.Config
	var folder string
	var asJSON bool
	cmd := &cobra.Command{
		Use: "doctor [NAME]", Short: "Check the whole setup, and name the remedy for each fault",
		Long: `Checks settings, trust, ownership, access, proxy, credentials, the agent, the programs, the
lease and the stores. It takes no message, and asks the service about a bot that is running.`,
		Example: "  channel doctor\n  channel doctor ops",
		Args:    takes(0, 1), ValidArgsFunction: channelNames(s, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			s.Secrets.Add(c.Token)
			if c.Setup, err = open(s, folder); err != nil {
				return err
			}
			if c.Only, c.Secrets = optional(args), s.Secrets; c.Only != "" {
				if err := c.Setup.Know(c.Only); err != nil {
					return err
				}
			}
			return examine(cmd.Context(), s, c, asJSON)
		},
	}
	workspaceFlag(cmd, &folder)
	jsonFlag(cmd, &asJSON)
	cmd.Flags().StringVar(&c.Token, "token", "", "the running daemon's `token` (default: $CHANFLEET_TOKEN, or the home's)")
	return cmd
}

func examine(ctx context.Context, s *screen.Screen, c doctor.Config, asJSON bool) error {
	marks := map[api.Severity]string{api.SeverityOK: "ok", api.SeverityWarning: "warn", api.SeverityError: "FAIL"}
	var findings []doctor.Finding
	faults, section := 0, ""
	c.Report = func(f doctor.Finding) {
		if findings = append(findings, f); f.Severity == api.SeverityError {
			faults++
		}
		if asJSON {
			return
		}
		if f.Channel != section {
			section = f.Channel
			s.Say("")
			s.Say("Channel %s", section)
		}
		s.Explain(fmt.Sprintf("%-4s  %-11s  ", marks[f.Severity], f.Check), f.Message)
	}
	doctor.Run(ctx, c)
	if ctx.Err() != nil {
		return screen.ErrCancelled
	}
	if asJSON {
		if err := s.JSON(findings); err != nil {
			return err
		}
	}
	if faults > 0 {
		return fmt.Errorf("%d of %d checks failed", faults, len(findings))
	}
	return nil
}
