package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/chanfleet/chanfleet/internal/cli/remote"
	"github.com/chanfleet/chanfleet/internal/cli/screen"
	"github.com/chanfleet/chanfleet/internal/cli/standalone"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/client"
	"github.com/chanfleet/chanfleet/workspace"
)

func setCommand(s *screen.Screen) *cobra.Command {
	return remoteCommand(s, &cobra.Command{
		Use: "set NAME...", Short: "Choose the channels that the daemon runs",
		Long: "Replaces the daemon's selection until it ends. Workers that do not change keep running,\nand a failure restores the earlier ones.",
		Example: `  channel set ops docs
  channel set all          # the primary workspace's channels
  channel set -- -odd      # a name that starts with a minus`,
		Args: takes(1, many), ValidArgsFunction: channelNames(s, many),
	}, set)
}

func set(ctx context.Context, c *call, names []string) error {
	chosen, err := workspace.Select(names)
	if err != nil {
		return err
	}
	selection := api.Selection{Mode: api.SelectNames, Names: chosen.Names}
	if chosen.All {
		selection.Mode = api.SelectAll
	}
	daemon, err := c.needDaemon(remote.Anywhere)
	if err != nil {
		return err
	}
	result, err := daemon.Set(ctx, selection)
	if err != nil {
		return err
	}
	return c.print(result, func() {
		switch {
		case result.Partial:
			c.Say("Selected, but some channels are not connected.")
		case result.Changed:
			c.Say("Selected.")
		default:
			c.Say("That is the selection already.")
		}
		showState(c.Screen, result.State)
	})
}

func reloadCommand(s *screen.Screen) *cobra.Command {
	var folder string
	cmd := remoteCommand(s, &cobra.Command{
		Use: "reload", Short: "Read the settings again and replace the workers",
		Long:    "Running turns go on. This also lets in the edits that were made while a turn ran,\nand does that much without a daemon.",
		Example: "  channel reload",
		Args:    takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
	}, func(ctx context.Context, c *call, _ []string) error { return reload(ctx, c, folder) })
	workspaceFlag(cmd, &folder)
	return cmd
}

func reload(ctx context.Context, c *call, folder string) error {
	var result api.ReloadResult
	daemon, err := c.daemon(remote.Anywhere)
	if err == nil {
		result, err = daemon.Reload(ctx)
	}
	switch {
	case errors.Is(err, remote.ErrNoDaemon), c.address.Guessed && errors.Is(err, client.ErrUnreachable) && ctx.Err() == nil:
		return acceptEdits(c, folder)
	case err != nil:
		return err
	}
	return c.print(result, func() {
		c.Say("Reloaded.")
		if state, err := daemon.State(ctx); err == nil { // The reload has worked either way.
			showState(c.Screen, state)
		}
	})
}

func acceptEdits(c *call, folder string) error {
	setup, err := open(c.Screen, folder)
	if err != nil {
		return err
	}
	if _, err := setup.Registry.Reload(); err != nil {
		return err
	}
	result := struct {
		Reloaded bool             `json:"reloaded"`
		Accepted api.List[string] `json:"accepted"`
	}{Accepted: setup.Settings.Waiting()}
	err = c.print(result, func() {
		for _, file := range result.Accepted {
			c.Say("Let in the edit to %s.", file)
		}
		if !setup.Standalone() {
			c.Say("No daemon is running. The settings count from the next start.")
		}
	})
	if setup.Standalone() {
		return fmt.Errorf("`channel start` (pid %d) keeps the settings that it started with: run `channel stop`, and start it again", setup.Service.PID)
	}
	return err
}

func stopCommand(s *screen.Screen) *cobra.Command {
	return remoteCommand(s, &cobra.Command{
		Use: "stop", Short: "Stop all channels",
		Long:    "A daemon stays up, ready for `channel set`. `channel start` ends, after at most 10 seconds\nfor its running turns. Queued messages wait for the next start.",
		Example: "  channel stop",
		Args:    takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
	}, func(ctx context.Context, c *call, _ []string) error {
		result, err := stop(ctx, c)
		if err != nil {
			return err
		}
		return c.print(result, func() {
			if result.Changed {
				c.Say("Stopped.")
			} else {
				c.Say("No channel was running.")
			}
		})
	})
}

func stop(ctx context.Context, c *call) (api.StopResult, error) {
	result := api.StopResult{State: api.State{Transition: api.Idle}}
	if daemon, err := c.daemon(remote.LeaseFirst); err == nil {
		return daemon.Stop(ctx)
	} else if !errors.Is(err, remote.ErrNoDaemon) {
		return result, err
	}
	setup, err := open(c.Screen, "")
	if err != nil || !setup.Standalone() {
		return result, err
	}
	result.Changed = true
	return result, standalone.Stop(ctx, setup.Home, setup.Service.PID)
}

func consoleCommand(s *screen.Screen) *cobra.Command {
	return remoteCommand(s, &cobra.Command{
		Use: "console", Short: "Print a link that logs a browser in to the console, once",
		Example: `  channel console
  open "$(channel console)"`,
		Args: takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
	}, func(ctx context.Context, c *call, _ []string) error {
		daemon, err := c.needDaemon(remote.Anywhere)
		if err != nil {
			return err
		}
		var link struct {
			URL string `json:"url"`
		}
		if link.URL, err = daemon.LoginLink(ctx); err != nil {
			return fmt.Errorf("get a link to the console, which --no-web leaves out: %w", err)
		}
		return c.print(link, func() { c.Say("%s", link.URL) })
	})
}
