package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/chanfleet/chanfleet/internal/cli/relocate"
	"github.com/chanfleet/chanfleet/internal/cli/screen"
	"github.com/chanfleet/chanfleet/internal/cli/service"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/internal/lease"
)

func moveCommand(s *screen.Screen) *cobra.Command {
	return &cobra.Command{
		Use: "move OLD NEW", Short: "Follow a workspace to the path that you have moved it to",
		Long: `Has notes, schedules, tasks, pairings, trust and settings follow a folder that you have moved
or copied, with every workspace in it. It moves none of your files. Stop serve first.`,
		Example:           "  mv ~/ops ~/src/ops && channel move ~/ops ~/src/ops",
		Args:              takes(2, 2),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE:              func(_ *cobra.Command, args []string) error { return move(s, args[0], args[1]) },
	}
}

func move(s *screen.Screen, from, to string) error {
	h, err := home.Locate()
	if err != nil {
		return err
	}
	if _, running := lease.FindDaemon(h); running {
		return errors.New("serve is running, and keeps its workspaces for as long as it does: end it first, with Ctrl-C or `channel service uninstall`")
	}
	held, err := lease.Acquire(h, lease.Record{})
	if err != nil {
		return err
	}
	defer held.Release()
	moved, err := relocate.Move(h, from, to)
	for _, root := range moved.Workspaces {
		s.Say("The records now belong to %s.", root)
	}
	for _, file := range moved.Files {
		s.Say("Changed the paths in %s.", file)
	}
	for _, dir := range moved.Aside {
		s.Say("The new path had records of its own. They are now in %s.", dir)
	}
	for _, file := range moved.Unchanged {
		s.Say("%s still names the old path. Chanfleet never writes Qwen Code's files, so edit it there.", file)
	}
	if err != nil {
		return err
	}
	s.Say("An agent that files its history by folder will not find earlier sessions; each chat is told if so.")
	if manager, err := service.Native(h); err == nil && (service.Service{Manager: manager}).Installed() {
		s.Say("The service still has the old path: run `channel service install`.")
	}
	return nil
}
