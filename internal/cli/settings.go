package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/chanfleet/chanfleet/internal/cli/local"
	"github.com/chanfleet/chanfleet/internal/cli/remote"
	"github.com/chanfleet/chanfleet/internal/cli/screen"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/workspace"
	"github.com/chanfleet/chanfleet/workspace/settings"
)

// listed is a configured channel.
type listed struct {
	Name      string `json:"name"`
	Type      string `json:"type,omitempty"`
	Workspace string `json:"workspaceCwd,omitempty"`
	File      string `json:"file,omitempty"`
	// State is "running", "stopped", "invalid" or "untrusted".
	State   string `json:"state"`
	Problem string `json:"problem,omitempty"`
}

func listCommand(s *screen.Screen) *cobra.Command {
	var folder string
	var asJSON bool
	cmd := &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List the configured channels",
		Example: "  channel list",
		Args:    takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			setup, err := open(s, folder)
			if err != nil {
				return err
			}
			if _, err := setup.Registry.UserEditor().View(); err != nil {
				return err
			}
			if asJSON {
				return s.JSON(configured(setup))
			}
			showChannels(s, configured(setup))
			for _, warning := range setup.Settings.Warnings() {
				s.Explain("Settings: ", warning)
			}
			return nil
		},
	}
	workspaceFlag(cmd, &folder)
	jsonFlag(cmd, &asJSON)
	return cmd
}

func configured(setup *local.Setup) (channels api.List[listed]) {
	for _, ch := range slices.Concat(setup.Channels(), setup.Unread()) {
		row := listed{Name: ch.Name, Type: ch.Type, Workspace: ch.Owner.Root, File: ch.File, State: "stopped"}
		switch _, untrusted := setup.Settings.Find(ch.Owner.Root); {
		case setup.Runs(ch):
			row.State = "running"
		case ch.Err != nil:
			row.State, row.Problem = "invalid", ch.Err.Error()
		case untrusted != nil:
			row.State, row.Problem = "untrusted", untrusted.Error()
		}
		channels = append(channels, row)
	}
	ownerless := setup.Ownerless()
	for _, name := range slices.Sorted(maps.Keys(ownerless)) {
		channels = append(channels, listed{Name: name, State: "invalid", Problem: ownerless[name].Error()})
	}
	return channels
}

func showChannels(s *screen.Screen, channels []listed) {
	rows := [][]string{{"CHANNEL", "TYPE", "STATE", "WORKSPACE", "FILE"}}
	for _, ch := range channels {
		rows = append(rows, []string{ch.Name, ch.Type, ch.State, ch.Workspace, ch.File})
	}
	showTable(s, rows, "No channel is configured: run `channel add`.")
	for _, ch := range channels {
		if ch.Problem != "" {
			s.Explain(ch.Name+": ", ch.Problem)
		}
	}
}

func removeCommand(s *screen.Screen) *cobra.Command {
	var folder string
	var sure bool
	cmd := &cobra.Command{
		Use: "remove NAME", Aliases: []string{"rm"}, Short: "Stop a channel, and remove its settings and secrets",
		Example: "  channel remove ops",
		Args:    takes(1, 1), ValidArgsFunction: channelNames(s, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			setup, err := open(s, folder)
			if err != nil {
				return err
			}
			return remove(cmd.Context(), s, setup, args[0], sure)
		},
	}
	workspaceFlag(cmd, &folder)
	cmd.Flags().BoolVarP(&sure, "yes", "y", false, "do not ask on a terminal")
	return cmd
}

func remove(ctx context.Context, s *screen.Screen, setup *local.Setup, name string, sure bool) error {
	editor := setup.Registry.UserEditor()
	ch, err := setup.Find(name)
	if err == nil {
		editor, err = setup.Registry.EditorOf(ch)
	} else if setup.Ownerless()[name] != nil {
		err = nil // Its folder may be gone, which is a reason to remove it.
	}
	if err != nil {
		return err
	}
	file := cmp.Or(ch.File, setup.Home.Settings())
	if !sure && s.Attended() {
		if yes, err := s.Confirm(ctx, fmt.Sprintf("Remove %s from %s, with its secrets?", name, file)); !yes {
			return cmp.Or(err, screen.ErrCancelled)
		}
	}
	if setup.Runs(ch) {
		if err := deselect(ctx, setup, name); err != nil {
			return fmt.Errorf("%q is running, and was not removed: %w", name, err)
		}
	}
	if _, err := editor.Delete(workspace.AnyRevision, name); err != nil {
		return err
	}
	s.Say("Removed %s from %s.", name, file)
	if setup.Settings = setup.Registry.Load(); slices.Contains(setup.Settings.Names(), name) {
		s.Say("Another file has a channel of that name: see `channel list`.")
		return nil
	}
	if err := os.Remove(filepath.Join(setup.Home.Logins(), filepath.Base(name)+".json")); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// deselect comes before a removal, since a daemon keeps a selected channel on its
// last good settings. A selection of all follows the file by itself.
func deselect(ctx context.Context, setup *local.Setup, name string) error {
	if setup.Standalone() {
		return errors.New("run `channel stop` first")
	}
	daemon, err := remote.Own("")
	if err != nil {
		return err
	}
	state, err := daemon.State(ctx)
	switch {
	case err != nil || state.Selection == nil:
	case len(setup.Service.Channels) == 1:
		_, err = daemon.Stop(ctx)
	case state.Selection.Mode == api.SelectNames:
		rest := slices.DeleteFunc(state.Selection.Names, func(other string) bool { return other == name })
		_, err = daemon.Set(ctx, api.Selection{Mode: api.SelectNames, Names: rest})
	}
	return err
}

func trustCommand(s *screen.Screen) *cobra.Command {
	return &cobra.Command{
		Use: "trust [FOLDER]", Short: "Let agents work in a folder, and read its settings",
		Long: "A trusted folder's settings and .env can run any program as you.\nTo take it back, remove the folder from trustedFolders in your settings.",
		Example: `  channel trust
  channel trust ~/src/shop`,
		Args: takes(0, 1), ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 1 && args[0] == "" {
				return errors.New("the folder's name is empty: give one, or none for the current folder")
			}
			setup, err := open(s, optional(args))
			if err != nil {
				return err
			}
			root, err := setup.Registry.Trust(setup.Settings.Primary().Root)
			if err == nil {
				s.Say("Trusted %s.", root)
			}
			return err
		},
	}
}

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use: "schema", Short: "Print the JSON Schema of the settings, for editors",
		Example: "  channel schema > ~/.chanfleet/settings.schema.json",
		Args:    takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := cmd.OutOrStdout().Write(settings.Schema())
			return err
		},
	}
}
