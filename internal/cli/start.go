package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/chanfleet/chanfleet/internal/catalog"
	"github.com/chanfleet/chanfleet/internal/cli/local"
	"github.com/chanfleet/chanfleet/internal/cli/screen"
	"github.com/chanfleet/chanfleet/internal/cli/standalone"
	"github.com/chanfleet/chanfleet/internal/cli/wizard"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/workspace"
	"github.com/chanfleet/chanfleet/workspace/settings"
)

func startCommand(s *screen.Screen) *cobra.Command {
	var o local.Options
	var level string
	cmd := &cobra.Command{
		Use: "start [NAME]", Short: "Run channels in this process, without a daemon",
		Long: "Runs one channel, or all of this workspace's, on the same store as serve. There is no API,\nso no console, webhooks or reload. Ctrl-C gives running turns 10 seconds.",
		Example: `  channel start
  channel start ops`,
		Args: takes(0, 1), ValidArgsFunction: channelNames(s, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var least slog.Level
			if least.UnmarshalText([]byte(level)) != nil {
				return fmt.Errorf("--log-level is %q: give debug, info, warn or error", level)
			}
			o.Secrets, o.Log = s.Secrets, s.Log(least)
			slog.SetDefault(o.Log)                                  // Libraries that log by themselves pass the mask too.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // A log reader that quits must not end the turns.
			return start(cmd.Context(), s, o, optional(args))
		},
	}
	cmd.Flags().StringArrayVar(&o.Folders, "workspace", nil, "a workspace's `folder`; repeatable, the first is primary (default: the current one)")
	cmd.Flags().BoolVar(&o.Trust, "trust", false, "trust those folders for this run")
	cmd.Flags().StringVar(&level, "log-level", "info", "debug, info, warn or error")
	return cmd
}

func start(ctx context.Context, s *screen.Screen, o local.Options, name string) error {
	setup, err := local.Open(o)
	if err != nil {
		return err
	}
	selection := workspace.Selection{All: true}
	if name != "" && name != settings.All {
		selection = workspace.Selection{Names: []string{name}}
		if setup, err = narrow(setup, o, name); err != nil {
			return err
		}
	}
	if err := offerTrust(ctx, s, setup); err != nil {
		return err
	}
	for _, warning := range setup.Settings.Warnings() {
		o.Log.Warn("check the settings", "problem", warning)
	}
	for _, file := range setup.Settings.Waiting() {
		o.Log.Warn("an edit was made while a turn ran, so it waits: check it, then run `channel reload`", "file", file)
	}
	groups, err := setup.Settings.Resolve(selection)
	if err != nil {
		return err
	}
	group := groups[0]
	group.Channels = slices.DeleteFunc(group.Channels, func(ch config.Channel) bool {
		typ, _ := catalog.Find(ch.Type)
		if typ.OwnerOnly || len(ch.Webhooks) > 0 {
			o.Log.Warn("the web chat and webhooks need the port of serve, and are left out", "channel", ch.Name)
		}
		return typ.OwnerOnly
	})
	if len(group.Channels) == 0 {
		return errors.New("a web channel lives on the daemon's port: run `serve` instead")
	}
	return standalone.Service{Setup: setup, Group: group, Log: o.Log, Secrets: s.Secrets}.Run(ctx)
}

// narrow registers only the workspaces that a channel uses, its owner first. If it
// is not found, that is for Resolve to say, once the folder had its chance of trust.
func narrow(setup *local.Setup, o local.Options, name string) (*local.Setup, error) {
	ch, err := setup.Find(name)
	if err != nil {
		return setup, nil
	}
	o.Folders, o.Only = nil, true
	for _, w := range ch.Workspaces {
		o.Folders = append(o.Folders, w.Dir)
	}
	if ch.Err != nil && ch.Owner.Trusted {
		return nil, ch.Err
	}
	return local.Open(o)
}

func offerTrust(ctx context.Context, s *screen.Screen, setup *local.Setup) error {
	w := setup.Settings.Primary()
	if w.Trusted || !s.Attended() {
		return nil
	}
	if yes, err := wizard.AskTrust(ctx, s, w.Root); !yes {
		return err
	}
	_, err := setup.Registry.Trust(w.Root)
	setup.Settings = setup.Registry.Load()
	s.Secrets.Add(setup.Settings.Secrets()...)
	return err
}
