// Package cli defines the commands of `channel`. Those with a job of their own
// leave it to a subpackage, and all print through package screen.
package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/chanfleet/chanfleet/internal/cli/local"
	"github.com/chanfleet/chanfleet/internal/cli/screen"
	"github.com/chanfleet/chanfleet/internal/version"
	"github.com/chanfleet/chanfleet/workspace/settings"
)

// Run runs the command that args name. It has printed the error that it returns,
// since only it knows which secrets to mask.
func Run(ctx context.Context, args []string) error {
	s := screen.New(os.Stdin, os.Stdout, os.Stderr)
	root := newRoot(s)
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if err != nil {
		s.Fail(err)
	}
	return err
}

func newRoot(s *screen.Screen) *cobra.Command {
	root := &cobra.Command{
		Use:   "channel",
		Short: "Put coding agents into chats: set bots up, run them and look after them",
		Example: `  channel add       # set up a bot, step by step
  serve             # run it
  channel status    # see how it is doing
  channel doctor    # find out why it does not answer`,
		Version: version.String(), SilenceErrors: true, SilenceUsage: true,
	}
	root.SetVersionTemplate("channel {{.Version}}\n")
	root.SetFlagErrorFunc(misuse)
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Set up:", []*cobra.Command{addCommand(s), listCommand(s), removeCommand(s), trustCommand(s), loginCommand(s), schemaCommand()}},
		{"Run:", []*cobra.Command{startCommand(s), setCommand(s), statusCommand(s), reloadCommand(s), stopCommand(s), consoleCommand(s)}},
		{"Keep running:", []*cobra.Command{serviceCommand(s), restartCommand(s), backupCommand(s), restoreCommand(s), moveCommand(s)}},
		{"People and messages:", []*cobra.Command{pairingCommand(s), sendCommand(s), attachCommand(s), contactsCommand(s), outboxCommand(s)}},
		{"The record:", []*cobra.Command{auditCommand(s), usageCommand(s)}},
		{"Find faults:", []*cobra.Command{doctorCommand(s), logsCommand(s)}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	return root
}

// misuse adds the usage to a mistake on the command line.
func misuse(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nUsage: %s\nRun `%s --help` for examples", err, cmd.UseLine(), cmd.CommandPath())
}

// many is a count of arguments with no limit.
const many = 1 << 30

// takes checks the count of arguments. It quotes none, since one may be a misplaced secret.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return misuse(cmd, errors.New("an argument is missing"))
		case len(args) > most && cmd.HasSubCommands():
			return misuse(cmd, errors.New("there is no such subcommand"))
		case len(args) > most:
			return misuse(cmd, errors.New("there are too many arguments"))
		}
		return nil
	}
}

func optional(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}

// open reads this machine's settings. With a folder, they are that workspace's first.
func open(s *screen.Screen, folder string) (*local.Setup, error) {
	o := local.Options{Secrets: s.Secrets, Log: s.Log(slog.LevelWarn)}
	if folder != "" {
		o.Folders = []string{folder}
	}
	return local.Open(o)
}

func workspaceFlag(cmd *cobra.Command, folder *string) {
	cmd.Flags().StringVar(folder, "workspace", "", "the workspace's `folder` (default: the current one)")
	cmd.Flags().StringVar(folder, "cwd", "", "the same as --workspace")
	_ = errors.Join(cmd.MarkFlagDirname("workspace"), cmd.Flags().MarkHidden("cwd")) // Both flags exist.
}

func jsonFlag(cmd *cobra.Command, on *bool) { cmd.Flags().BoolVar(on, "json", false, "print JSON") }

// channelNames completes the first most arguments with the names of channels.
func channelNames(s *screen.Screen, most int) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
		setup, err := open(s, "")
		if err != nil || len(args) >= most {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return slices.DeleteFunc(setup.Settings.Names(), func(name string) bool {
			return settings.CheckName(name) != nil || slices.Contains(args, name)
		}), cobra.ShellCompDirectiveNoFileComp
	}
}
