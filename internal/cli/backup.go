package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/chanfleet/chanfleet/internal/cli/backup"
	"github.com/chanfleet/chanfleet/internal/cli/remote"
	"github.com/chanfleet/chanfleet/internal/cli/screen"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/internal/lease"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/client"
)

func backupCommand(s *screen.Screen) *cobra.Command {
	return &cobra.Command{
		Use: "backup FILE", Short: "Write settings, secrets and stores to an archive",
		Long: `Writes Chanfleet's home and each workspace's .chanfleet/settings.json and .env to a gzipped
tar file that only you can read. The bots go on meanwhile. It is not encrypted.`,
		Example: "  channel backup ~/chanfleet.tar.gz",
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			h, err := home.Locate()
			if err != nil {
				return err
			}
			wrote, err := backup.Write(cmd.Context(), h, args[0])
			if err != nil {
				return fmt.Errorf("no backup was written: %w", err)
			}
			s.Say("Wrote %s (%s; files: %d, stores: %d). It holds your bots' secrets.", args[0], humanize.Bytes(uint64(wrote.Bytes)), wrote.Files, wrote.Stores)
			return nil
		},
	}

}

// restoration is one run of `channel restore`.
type restoration struct {
	*screen.Screen
	home  home.Home
	token string
	now   bool
}

func restoreCommand(s *screen.Screen) *cobra.Command {
	r := restoration{Screen: s}
	cmd := &cobra.Command{
		Use: "restore FILE", Short: "Bring back the settings, secrets and stores of an archive",
		Long: `Checks the whole archive first: a damaged one changes nothing. What it replaces is kept in
the home's folder "replaced". If serve is running, its bots stop for a moment, once no turn runs.`,
		Example: "  channel restore ~/chanfleet.tar.gz",
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			s.Secrets.Add(r.token)
			if r.home, err = home.Locate(); err != nil {
				return err
			}
			staged, err := backup.Stage(cmd.Context(), r.home, args[0])
			if err != nil {
				return fmt.Errorf("%s was not restored, and nothing was changed: %w", args[0], err)
			}
			defer staged.Close()
			return r.run(cmd.Context(), staged)
		},
	}
	cmd.Flags().StringVar(&r.token, "token", "", "the running daemon's `token` (default: $CHANFLEET_TOKEN, or the home's)")
	cmd.Flags().BoolVar(&r.now, "now", false, "cancel running turns instead of waiting for them")
	return cmd
}

func (r restoration) run(ctx context.Context, staged *backup.Staged) error {
	daemon, err := remote.Own(r.token)
	if errors.Is(err, remote.ErrNoDaemon) {
		return r.replace(staged, false)
	} else if err != nil {
		return err
	}
	if !r.now {
		tell := func(turns int) { r.Say("Waiting for running turns: %d. --now would cancel them.", turns) }
		if err := remote.AwaitQuiet(ctx, daemon, tell); err != nil {
			return err
		}
	}
	before, err := daemon.State(ctx)
	if err != nil {
		return err
	}
	// From here on, Ctrl-C must not leave the bots off.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Minute)
	defer cancel()
	if _, err := daemon.Stop(ctx); err != nil {
		return err
	}
	err = r.replace(staged, true)
	return errors.Join(err, r.startAgain(ctx, daemon, before.Selection))
}

func (r restoration) replace(staged *backup.Staged, daemonRuns bool) error {
	held, err := lease.Acquire(r.home, lease.Record{})
	if err != nil {
		return err
	}
	defer held.Release()
	restored, err := staged.Restore(daemonRuns)
	if err != nil {
		return err
	}
	r.Say("Restored the backup of %s.", staged.Created.Local().Format(time.DateTime))
	if restored.Aside != "" {
		r.Say("What it replaced is in %s.", restored.Aside)
	}
	for _, root := range restored.Gone {
		r.Say("The workspace %s is not here. Once it is somewhere, run: %s NEW", root, screen.Command("channel", "move", root))
	}
	return nil
}

// startAgain selects the channels that ran and still exist, or else those of serve.channels.
func (r restoration) startAgain(ctx context.Context, daemon *client.Client, ran *api.Selection) error {
	setup, err := open(r.Screen, "")
	if err != nil {
		return err
	}
	stored, _ := setup.Settings.Startup() // The daemon reports what is skipped.
	selection := api.Selection{Mode: api.SelectNames, Names: stored.Names}
	if stored.All {
		selection = api.Selection{Mode: api.SelectAll}
	}
	if ran != nil {
		if _, err = daemon.Set(ctx, *ran); err == nil {
			return nil
		}
		known := setup.Settings.Names()
		if left := slices.DeleteFunc(ran.Names, func(name string) bool { return !slices.Contains(known, name) }); len(left) > 0 {
			selection = api.Selection{Mode: api.SelectNames, Names: left}
		}
	}
	if selection.Mode == api.SelectAll || len(selection.Names) > 0 {
		_, err = daemon.Set(ctx, selection)
	}
	if err != nil {
		return fmt.Errorf("serve runs no channel now: %w\nMend that, then run `channel set`", err)
	}
	return nil
}
