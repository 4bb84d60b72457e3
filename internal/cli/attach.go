package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/chanfleet/chanfleet/internal/attach"
	"github.com/chanfleet/chanfleet/internal/cli/local"
	"github.com/chanfleet/chanfleet/internal/cli/screen"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/store"
)

func attachCommand(s *screen.Screen) *cobra.Command {
	var folder, id string
	cmd := &cobra.Command{
		Use: "attach [NAME] [--session ID] [-- AGENT-ARGUMENTS...]", Short: "Go on with a chat's session in the agent's own terminal program",
		Long: "The chat's messages wait until you leave that program. The chat then goes on, and the agent knows what was said here.\n" +
			"If there are several sessions, they are listed, and --session chooses one.",
		Example:           "  channel attach\n  channel attach ops --session 3f9a",
		ValidArgsFunction: channelNames(s, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var extra []string
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				args, extra = args[:dash], args[dash:]
			}
			if err := takes(0, 1)(cmd, args); err != nil {
				return err
			}
			setup, err := open(s, folder)
			if err != nil {
				return err
			}
			chosen, err := chooseSession(setup, optional(args), id)
			if err != nil {
				return err
			}
			return runTerminal(cmd.Context(), s, setup, chosen, extra)
		},
	}
	workspaceFlag(cmd, &folder)
	cmd.Flags().StringVar(&id, "session", "", "the session's `ID`, or its beginning")
	return cmd
}

// chooseSession finds the one session of that channel whose ID begins so. Either may be empty.
func chooseSession(setup *local.Setup, channel, id string) (conversation.Current, error) {
	var sessions []conversation.Current
	dirs, err := local.States(setup.Home)
	for _, dir := range dirs {
		err = errors.Join(err, local.WithStore(dir, store.ReadOnly, func(db *store.DB) error {
			found, err := store.Query(db, conversation.AllCurrent)
			sessions = append(sessions, found...)
			return err
		}))
	}
	sessions = slices.DeleteFunc(sessions, func(c conversation.Current) bool {
		return channel != "" && c.Channel != channel || !strings.HasPrefix(c.Route.Session, id)
	})
	switch {
	case err != nil:
		return conversation.Current{}, err
	case len(sessions) == 1:
		return sessions[0], nil
	case len(sessions) > 1:
		return conversation.Current{}, fmt.Errorf("there are %d sessions: choose one with --session ID\n%s", len(sessions), listSessions(sessions))
	case channel+id != "":
		return conversation.Current{}, errors.New("no session matches: `channel attach` alone lists them")
	default:
		return conversation.Current{}, errors.New("no chat has a session yet: write to the bot first")
	}
}

func listSessions(sessions []conversation.Current) string {
	const maxListed = 20
	var lines []string
	for _, c := range sessions[:min(len(sessions), maxListed)] {
		start := c.Route.Start
		lines = append(lines, fmt.Sprintf("  %s  %s, %s, %s: %q", c.Route.Session,
			strings.TrimSpace(c.Channel+" "+start.Task), start.By, humanize.Time(time.UnixMilli(start.At)), start.Title))
	}
	if len(sessions) > maxListed {
		lines = append(lines, fmt.Sprintf("  and %d more", len(sessions)-maxListed))
	}
	return strings.Join(lines, "\n")
}

func runTerminal(ctx context.Context, s *screen.Screen, setup *local.Setup, c conversation.Current, extra []string) error {
	channel, err := setup.Find(c.Channel)
	if err := cmp.Or(err, channel.Err); err != nil {
		return err
	}
	root := cmp.Or(c.Route.Start.Root, channel.Cwd)
	if root != channel.Cwd && !slices.ContainsFunc(channel.Workspaces, func(w config.Workspace) bool { return w.Dir == root }) {
		return fmt.Errorf("the session works in %s, which is no longer among the workspaces of %s: list it there again", root, c.Channel)
	}
	command, err := setup.ResolveAgent(root, channel.Agent)
	if err != nil {
		return err
	}
	args, known := command.TerminalArgs(c.Route.Session)
	if !known {
		return fmt.Errorf("the agent %s has no terminal program that Chanfleet knows: only the agents with a preset have", command.Name)
	}
	dir := cmp.Or(c.Route.Start.Dir, root)
	if _, err := os.Stat(dir); err != nil {
		return fmt.Errorf("the session's folder is gone; if it is a closed task's, reopen that in the chat and write to it: %w", err)
	}
	release, err := attach.SlotOf(setup.Home, c.Channel, c.Conversation).Take(ctx, root, c.Route.Session, func() {
		s.Say("Waiting for the agent to finish its running turns. /cancel in a chat stops one.")
	})
	if err != nil {
		return err
	}
	defer release()
	defer command.Reopened(c.Route.Session)
	s.Say("Opening %q in %s. The chat's messages wait until you leave it.", c.Route.Start.Title, command.Name)
	terminal := exec.Command(command.Path, append(args, extra...)...)
	terminal.Dir, terminal.Env = dir, command.Env
	terminal.Stdin, terminal.Stdout, terminal.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := runInForeground(terminal); err != nil {
		return fmt.Errorf("%s: %w; the chat has the session again", command.Name, err)
	}
	s.Say("The chat has the session again.")
	return nil
}

// runInForeground outlasts the program, whatever is pressed. The keyboard's signals reach
// that by themselves, and the others are passed on.
func runInForeground(program *exec.Cmd) error {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(signals)
	if err := program.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- program.Wait() }()
	for {
		select {
		case err := <-ended:
			return err
		case received := <-signals:
			if received == syscall.SIGTERM || received == syscall.SIGHUP {
				_ = program.Process.Signal(received) // It may have just ended.
			}
		}
	}
}
