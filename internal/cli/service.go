package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/chanfleet/chanfleet/internal/cli/remote"
	"github.com/chanfleet/chanfleet/internal/cli/screen"
	"github.com/chanfleet/chanfleet/internal/cli/service"
)

func serviceCommand(s *screen.Screen) *cobra.Command {
	var o service.Options
	// withService runs a subcommand, and then shows the bots if it is meant to leave them running.
	withService := func(do func(service.Service, context.Context) error, showBots bool) func(*cobra.Command, []string) error {
		return func(cmd *cobra.Command, args []string) error {
			if o.Flags = args; len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
				return misuse(cmd, errors.New("serve's flags go after --"))
			}
			setup, err := open(s, "")
			if err != nil {
				return err
			}
			manager, err := service.Native(setup.Home)
			if err != nil {
				return err
			}
			if err := do(service.Service{Manager: manager, Setup: setup, Screen: s}, cmd.Context()); err != nil || !showBots {
				return err
			}
			if daemon, err := remote.Own(""); err == nil { // The bots only add to what is shown.
				if state, err := daemon.State(cmd.Context()); err == nil {
					showState(s, state)
				}
			}
			return nil
		}
	}
	install := &cobra.Command{
		Use: "install [-- SERVE FLAGS]", Short: "Define the service and start it, or bring it up to date",
		Long: `The service runs the channels in serve.channels, in every trusted workspace that has one. It gets
this shell's PATH, proxy and model keys, and the variables that the settings refer to. Nothing is
installed unless serve and each agent work with those alone.`,
		Example: `  channel service install
  channel service install --env AWS_PROFILE -- --port 4180`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              withService(func(sv service.Service, ctx context.Context) error { return sv.Install(ctx, o) }, true),
	}
	install.Flags().StringArrayVar(&o.Env, "env", nil, "a further variable of this shell, by `NAME`; repeatable")

	cmd := &cobra.Command{
		Use: "service", Short: "Keep serve running, under systemd or launchd",
		Example: "  channel service install\n  channel service status\n  channel service uninstall",
		Args:    takes(0, 0), RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(install, &cobra.Command{
		Use: "status", Short: "Show whether the service runs, and where its log is", Example: "  channel service status",
		Args: takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions, RunE: withService(service.Service.Status, true),
	}, &cobra.Command{
		Use: "uninstall", Short: "End the service once no turn runs, and remove it", Example: "  channel service uninstall",
		Args: takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions, RunE: withService(service.Service.Uninstall, false),
	})
	return cmd
}
